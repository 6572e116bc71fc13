// What the server, or the reader of published files, last said. Every part of the page is drawn from this one state.

import { formatBoard } from "./notation.js";
import { getAnswer, getStatus, isPublished } from "./source.js";

/** @import {Move, Problem, Status} from "./api.js" */

const pollMs = 1000;
/** A frozen server gives no error, so a reply this late counts as none until it comes. */
const lateMs = 2500;

export const server = {
  /** @type {Status | undefined} */
  status: undefined,
  /**
   * Why the status is no longer current.
   * @type {string | undefined}
   */
  silence: undefined,
  heardAt: new Date(),
  /** Counts the silences that have ended: after one, anything may be different. */
  returns: 0,
  /** The page has seen this server's search come to its end. */
  finished: false,
  /**
   * The winning openings of the search's own board, once it is done.
   * @type {Move[] | undefined}
   */
  result: undefined,
};

/** @type {(() => void)[]} */
const watchers = [];

/** @param {() => void} watcher is called after each poll, whether or not anything is new */
export const watch = (watcher) => watchers.push(watcher);

export function redraw() {
  for (const watcher of watchers) watcher();
}

/** Changes whenever an answer that was given might no longer be. */
export function edition() {
  const { state, digest, damaged, disputed } = server.status ?? {};
  return JSON.stringify([server.returns, server.status && formatBoard(server.status), state, digest, damaged, disputed]);
}

/** Changes also whenever more might be solved. */
export const reach = () => `${edition()} ${server.status?.positions_done} ${server.status?.positions_uncollected}`;

/**
 * Whether the same question might fare better a moment later.
 * @param {Problem | undefined} problem
 */
export const mayPass = (problem) => problem?.kind === "unavailable" || problem?.kind === "failed";

/**
 * Keeps something up with the server, one request at a time.
 * @param {() => string} version of all that it depends on
 * @param {(status: Status) => Promise<boolean>} renew gives false to be tried again at the next poll
 * @returns {() => Promise<void>} catches up without waiting for a poll
 */
export function follow(version, renew) {
  let held = "";
  let busy = false;
  async function catchUp() {
    if (busy) return;
    busy = true;
    while (server.status && !server.silence && held !== version()) {
      const sought = version();
      const renewed = await renew(server.status);
      held = renewed ? sought : "";
      if (!renewed && sought === version()) break;
    }
    busy = false;
  }
  watch(catchUp);
  return catchUp;
}

/** @param {Status} status */
function hear(status) {
  const before = server.status;
  const sameSearchDone = status.state === "done" && before !== undefined && formatBoard(status) === formatBoard(before);
  if (server.silence) server.returns++;
  server.finished = sameSearchDone && (before.state === "running" || (server.finished && !server.silence));
  if (!sameSearchDone) server.result = undefined;
  server.status = status;
  server.silence = undefined;
  server.heardAt = new Date();
  redraw();
}

/** @param {string} reason */
function miss(reason) {
  server.silence = reason;
  redraw();
}

/** Polls for as long as the page is open: a search may end, or begin, while its tab is hidden. */
export async function poll() {
  const late = setTimeout(miss, lateMs, isPublished ? "the host has yet to send the summary" : "the server does not answer");
  const { value, problem } = await getStatus();
  clearTimeout(late);
  setTimeout(poll, pollMs);
  if (problem) miss(problem.error);
  else hear(value);
}

follow(edition, async (status) => {
  if (status.state !== "done" || status.cells) return true;
  const asked = edition();
  const { value, problem } = await getAnswer(formatBoard(status));
  if (mayPass(problem) || asked !== edition()) return false;
  server.result = value?.winning_moves;
  redraw();
  return true;
});
