// Checksums, and the JSON records that they guard. docs/format.md gives the format.

import { Damage, Refusal } from "./refusal.js";

const newestFormat = 4;

const castagnoli = Uint32Array.from({ length: 256 }, (_, byte) => {
  let sum = byte;
  for (let bit = 0; bit < 8; bit++) sum = sum & 1 ? (sum >>> 1) ^ 0x82f63b78 : sum >>> 1;
  return sum;
});

/** @param {Uint8Array} bytes */
export function crc32c(bytes) {
  let sum = -1;
  for (const byte of bytes) sum = castagnoli[(sum ^ byte) & 0xff] ^ (sum >>> 8);
  return ~sum >>> 0;
}

/** @param {Uint8Array} bytes */
export const decodeText = (bytes) => new TextDecoder().decode(bytes);

/**
 * Reads little-endian numbers.
 * @param {Uint8Array} bytes
 */
export function fieldsOf(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  return {
    u16: (/** @type {number} */ at) => view.getUint16(at, true),
    u32: (/** @type {number} */ at) => view.getUint32(at, true),
    u64: (/** @type {number} */ at) => view.getBigUint64(at, true),
  };
}

/** @typedef {number | string} Whole a 64-bit number of a record, for BigInt to read */

const stringOrNumber = /"(?:[^"\\]|\\.)*"|[-\d][-+.\deE]*/g;

/**
 * JSON.parse would round a number past 2^53, so long ones come as strings.
 * @param {string} text
 */
const parseExactly = (text) => JSON.parse(text.replace(stringOrNumber, (token) => (/^\d{16,}$/.test(token) ? `"${token}"` : token)));

/**
 * @param {string} file
 * @param {Uint8Array} bytes a line of JSON, and a line with its checksum
 * @returns {any}
 */
export function decodeRecord(file, bytes) {
  const end = bytes.indexOf("\n".charCodeAt(0));
  const text = bytes.subarray(0, end);
  const sum = crc32c(text).toString(16).padStart(8, "0");
  if (end < 0 || decodeText(bytes.subarray(end + 1)) !== `${sum}\n`) throw new Damage(file, "a record fails its checksum");
  const value = parseExactly(decodeText(text));
  if (value.format > newestFormat) {
    throw new Refusal("unreadable", `${file} has format ${value.format}, and this page reads up to format ${newestFormat}`);
  }
  return value;
}

/**
 * The last of some rising items that starts at or below a rank, or else the first.
 * @param {number} length
 * @param {(i: number) => bigint} start
 * @param {bigint} rank
 */
export function lastAtOrBelow(length, start, rank) {
  let [low, high] = [0, length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (start(middle) <= rank) low = middle;
    else high = middle - 1;
  }
  return low;
}
