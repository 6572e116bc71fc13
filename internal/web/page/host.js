// Reads the files beside the page, from a static host as hosts are: busy, or deaf to Range,
// or apt to send a page in place of a file that is missing.

import { home } from "./address.js";
import { duration } from "./notation.js";
import { decodeText } from "./record.js";
import { Damage, Missing, once, Refusal } from "./refusal.js";

/** A busy host is outwaited for so long, by one request. */
const patienceMs = 10 * 60_000;
const longestBackoffMs = 30_000;
/** The page asks again each second after a failure, which must not become a flood. */
const restAfterFailureMs = 3000;
const requestMs = 120_000;
/** The largest file that is taken whole where Range is ignored. On this machine that costs little. */
const wholeFileBytes = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname) ? 256e6 : 8e6;

/** No more than the browser sends at once: one in its queue could not be held back for a pause. */
const navigation = /** @type {PerformanceNavigationTiming | undefined} */ (performance.getEntriesByType("navigation")[0]);
let freeTurns = /^h[23]/.test(navigation?.nextHopProtocol ?? "") ? 32 : 6;
/** @type {((value?: unknown) => void)[]} */
const waitingForTurn = [];

/** No request is sent before this time. */
let pausedUntil = 0;
/** @type {(note: string) => void} */
let tellPause = () => {};

/** @param {typeof tellPause} watcher hears why the page waits for the host, and "" when that ends */
export const watchPauses = (watcher) => (tellPause = watcher);

/**
 * @template T
 * @param {() => Promise<T>} request
 */
async function inTurn(request) {
  if (freeTurns > 0) freeTurns--;
  else await new Promise((resolve) => waitingForTurn.push(resolve));
  try {
    return await request();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal("unavailable", "the host does not answer");
  } finally {
    const next = waitingForTurn.shift();
    if (next) next();
    else freeTurns++;
  }
}

/** @param {number} ms */
const pauseFor = (ms) => (pausedUntil = Math.max(pausedUntil, Date.now() + ms));

async function outwaitPause() {
  while (Date.now() < pausedUntil) await new Promise((resolve) => setTimeout(resolve, Math.min(pausedUntil - Date.now(), 1000)));
  tellPause("");
}

/**
 * A date is held against the host's clock, which ours may not match.
 * @param {Headers} headers
 * @returns {number} NaN if the host does not say
 */
function retryAfterMs(headers) {
  const value = headers.get("Retry-After") ?? "";
  if (/^\d+$/.test(value)) return 1000 * Number(value);
  return Date.parse(value) - (Date.parse(headers.get("Date") ?? "") || Date.now());
}

/**
 * @param {string} url
 * @param {HeadersInit} headers
 */
async function fetchPatiently(url, headers) {
  const giveUpAt = Date.now() + patienceMs;
  for (let backoffMs = 1000; ; backoffMs = Math.min(2 * backoffMs, longestBackoffMs)) {
    await outwaitPause();
    // A browser's cache would let only one range of a file be fetched at a time.
    const response = await fetch(url, { headers, cache: "no-store", signal: AbortSignal.timeout(requestMs) });
    if (response.status !== 429 && response.status !== 503) return response;
    response.body?.cancel();
    pauseFor(Math.max(1000, retryAfterMs(response.headers) || backoffMs));
    const busy = `is busy (HTTP ${response.status})`;
    tellPause(`The host ${busy}. The page waits ${duration((pausedUntil - Date.now()) / 1000)}, and then goes on.`);
    if (pausedUntil > giveUpAt) throw new Refusal("unavailable", `the host ${busy}`);
  }
}

/**
 * @param {string} name
 * @param {Response} response that is no success
 */
function refusalOf(name, { status }) {
  if ([403, 404, 410].includes(status)) return new Missing(name, `the file is missing (HTTP ${status})`);
  if (status === 416) return new Missing(name, "the file is cut short, or another came in its place (HTTP 416)");
  if (status < 500) return new Refusal("unreadable", `${name}: the host refuses it (HTTP ${status})`);
  pauseFor(restAfterFailureMs);
  return new Refusal("unavailable", `${name}: the host has failed (HTTP ${status})`);
}

/** @param {Response} response */
const bytesOf = async (response) => new Uint8Array(await response.arrayBuffer());

/** @param {Response} response */
const isPage = (response) => response.headers.get("Content-Type")?.startsWith("text/html");

/** @param {string} name */
const addressOf = (name) => new URL(name, home).href;

/**
 * Reads all of a file that holds one record.
 * @param {string} name
 */
export const readRecordFile = (name) => inTurn(async () => {
  const response = await fetchPatiently(addressOf(name), {});
  if (!response.ok) throw refusalOf(name, response);
  const bytes = await bytesOf(response);
  const start = decodeText(bytes.subarray(0, 40));
  if (start.startsWith("{") || bytes.length === 0) return bytes;
  const what = start.trimStart().startsWith("<") ? "a web page" : "something else";
  throw new Missing(name, `the host sent ${what} in its place, which begins ${JSON.stringify(start)}`);
});

/** A file of known size that never changes. */
export class HostedFile {
  /** Where the host last redirected it. */
  #redirect = "";
  /** @type {Map<"whole", Promise<Uint8Array>>} */
  #kept = new Map();

  /**
   * @param {string} name
   * @param {number} size
   */
  constructor(name, size) {
    this.name = name;
    this.size = size;
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  read(start, end) {
    return inTurn(async () => {
      // A cold cache sends the whole file once, and honours Range from then on.
      const bytes = (await this.#attempt(start, end)) ?? (await this.#attempt(start, end));
      if (bytes?.length === end - start) return bytes;
      if (bytes) throw new Damage(this.name, `the host sent ${bytes.length} bytes for a range of ${end - start}`);
      const advice = "use a host that honours Range, or download the folder and run chomp serve on it";
      throw new Refusal("unreadable", `the host ignores Range requests, and ${this.name} is too large to take whole: ${advice}`);
    });
  }

  /**
   * @param {number} start
   * @param {number} end
   * @returns {Promise<Uint8Array | undefined>} nothing if the host offers only the whole, and that is large
   */
  async #attempt(start, end) {
    const whole = this.#kept.get("whole");
    if (whole) return (await whole).subarray(start, end);
    const response = await this.#request({ Range: `bytes=${start}-${end - 1}` });
    try {
      if (!response.ok) throw refusalOf(this.name, response);
      if (response.status === 206) {
        this.#checkSize(response, Number(response.headers.get("Content-Range")?.split("/")[1]) || this.size);
        return await bytesOf(response);
      }
      if (this.size > wholeFileBytes && !isPage(response)) return undefined;
      return (await once(this.#kept, "whole", () => this.#takeWhole(response))).subarray(start, end);
    } finally {
      if (!response.bodyUsed) response.body?.cancel();
    }
  }

  /** @param {HeadersInit} headers */
  async #request(headers) {
    if (this.#redirect) {
      const response = await fetchPatiently(this.#redirect, headers).catch(() => undefined);
      if (response?.ok) return response;
      this.#redirect = ""; // a signed address expires
    }
    const response = await fetchPatiently(addressOf(this.name), headers);
    if (response.redirected && response.status === 206) this.#redirect = response.url;
    return response;
  }

  /** @param {Response} response */
  async #takeWhole(response) {
    const bytes = await bytesOf(response);
    this.#checkSize(response, bytes.length);
    return bytes;
  }

  /**
   * @param {Response} response
   * @param {number} size
   */
  #checkSize(response, size) {
    if (size === this.size) return;
    if (isPage(response)) throw new Missing(this.name, "the host sent a web page in its place");
    throw new Damage(this.name, `the file has ${size} bytes, and should have ${this.size}`);
  }
}
