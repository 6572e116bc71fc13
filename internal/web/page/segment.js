// Reads the P ranks of one range from a shard. docs/format.md gives the format.
// No byte is used before its checksum has been tested.

import { crc32c, fieldsOf, lastAtOrBelow } from "./record.js";
import { Damage, once, Refusal } from "./refusal.js";

/**
 * @import {HostedFile} from "./host.js"
 * @typedef {{lo: bigint, hi: bigint, count: number, digest: bigint, file: HostedFile, offset: number, bytes: number}} Entry
 */

const header = { sum: 0, codec: 4, producerLength: 6, lo: 8, hi: 16, count: 24, digest: 32, bytes: 40, indexSum: 44, length: 48 };
const chunkEntry = { first: 0, end: 8, sum: 12, length: 16 };
const eliasFano = 1;
const longestProducer = 255;
const chunkRanks = 512;
const widestLowBytes = 7;

/** A segment this small comes whole with its header, which saves a round trip. */
const smallSegmentBytes = 16 << 10;
/** Chunks this close come in one request. More means fewer requests, and more bytes. */
const nearbyChunks = 12;

export class Segment {
  #entry;
  #head;
  #chunkCount;
  #index;
  #dataAt;
  /** @type {Map<number, Promise<Uint8Array>>} */
  #chunks = new Map();

  /** @param {Entry} entry */
  static async open(entry) {
    const { file, offset, bytes, count } = entry;
    const longestHead = header.length + longestProducer + Math.ceil(count / chunkRanks) * chunkEntry.length;
    const length = bytes <= smallSegmentBytes ? bytes : Math.min(bytes, longestHead);
    return new Segment(entry, await file.read(offset, offset + length));
  }

  /**
   * @param {Entry} entry
   * @param {Uint8Array} head the segment's first bytes, to the end of its index at least
   */
  constructor(entry, head) {
    this.#entry = entry;
    this.#head = head;
    if (head.length < header.length) throw this.#damage("is cut short");
    const { u16, u32, u64 } = fieldsOf(head);
    const indexAt = header.length + u16(header.producerLength);
    if (crc32c(head.subarray(header.codec, indexAt)) !== u32(header.sum)) throw this.#damage("has a header that fails its checksum");
    if (u16(header.codec) !== eliasFano) throw new Refusal("unreadable", `${entry.file.name} has unknown codec ${u16(header.codec)}`);
    const sameRange = u64(header.lo) === entry.lo && u64(header.hi) === entry.hi;
    const sameRanks = u64(header.count) === BigInt(entry.count) && u64(header.digest) === entry.digest;
    if (!sameRange || !sameRanks || u32(header.bytes) !== entry.bytes) throw this.#damage("is not the one on record");

    this.#chunkCount = Math.ceil(entry.count / chunkRanks);
    this.#dataAt = indexAt + this.#chunkCount * chunkEntry.length;
    const index = head.subarray(indexAt, this.#dataAt);
    if (this.#dataAt > head.length || crc32c(index) !== u32(header.indexSum)) throw this.#damage("has an index that fails its checksum");
    this.#index = fieldsOf(index);
  }

  /**
   * @param {bigint[]} ranks of the segment's range, rising
   * @returns {Promise<bigint[]>} those that are P
   */
  async pAmong(ranks) {
    if (this.#chunkCount === 0) return [];
    const numbers = ranks.map((rank) => lastAtOrBelow(this.#chunkCount, (chunk) => this.#first(chunk), rank));
    for (const run of nearbyRuns(numbers.filter((chunk) => !this.#chunks.has(chunk)))) this.#request(run.first, run.last);
    const chunks = await Promise.all(numbers.map((chunk) => this.#chunks.get(chunk)));
    return ranks.filter((rank, i) => this.#holds(numbers[i], /** @type {Uint8Array} */ (chunks[i]), rank));
  }

  /** @param {number} chunk */
  #first(chunk) {
    return this.#index.u64(chunk * chunkEntry.length + chunkEntry.first);
  }

  /** @param {number} chunk which starts where the one before ends */
  #start(chunk) {
    return this.#dataAt + (chunk === 0 ? 0 : this.#index.u32((chunk - 1) * chunkEntry.length + chunkEntry.end));
  }

  /**
   * @param {number} first
   * @param {number} last
   */
  #request(first, last) {
    const { file, offset, bytes } = this.#entry;
    const [start, end] = [this.#start(first), this.#start(last + 1)];
    if (start >= end || end > bytes) throw this.#damage("has a malformed index");
    const data = end <= this.#head.length ? Promise.resolve(this.#head.subarray(start, end)) : file.read(offset + start, offset + end);
    for (let chunk = first; chunk <= last; chunk++) {
      const [from, to] = [this.#start(chunk) - start, this.#start(chunk + 1) - start];
      once(this.#chunks, chunk, async () => (await data).subarray(from, to));
    }
  }

  /**
   * Each rank, less the first, is a low part of whole bytes and a high part. That of the
   * i-th rank sets bit high+i of the bits that follow the low parts.
   * @param {number} chunk
   * @param {Uint8Array} encoded
   * @param {bigint} rank
   */
  #holds(chunk, encoded, rank) {
    const sum = this.#index.u32(chunk * chunkEntry.length + chunkEntry.sum);
    if (crc32c(encoded) !== sum) throw this.#damage("has a chunk that fails its checksum");
    const count = Math.min(chunkRanks, this.#entry.count - chunk * chunkRanks);
    const width = encoded[0];
    const highs = encoded.subarray(1 + count * width);
    const setBits = [];
    for (let bit = 0; bit < 8 * highs.length; bit++) if ((highs[bit >> 3] >> (bit & 7)) & 1) setBits.push(bit);
    if (width < 1 || width > widestLowBytes || setBits.length !== count) throw this.#damage("has a malformed chunk");
    const offset = rank - this.#first(chunk);
    const high = Number(offset >> BigInt(8 * width)); // negative before the first rank
    const low = Array.from({ length: width }, (_, byte) => Number((offset >> BigInt(8 * byte)) & 0xffn));
    return setBits.some((bit, i) => bit - i === high && low.every((value, byte) => encoded[1 + i * width + byte] === value));
  }

  /** @param {string} fault */
  #damage(fault) {
    const { file, lo, hi } = this.#entry;
    return new Damage(file.name, `segment [${lo}, ${hi}) ${fault}`);
  }
}

/** @param {number[]} chunks which never fall */
function nearbyRuns(chunks) {
  /** @type {{first: number, last: number}[]} */
  const runs = [];
  for (const chunk of chunks) {
    const run = runs.at(-1);
    if (run && chunk - run.last <= nearbyChunks) run.last = chunk;
    else runs.push({ first: chunk, last: chunk });
  }
  return runs;
}
