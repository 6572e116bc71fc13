// Finds the segment of a rank, by a database's summary and index. docs/format.md gives the format.

import { HostedFile, readRecordFile } from "./host.js";
import { formatBoard } from "./notation.js";
import { crc32c, decodeRecord, fieldsOf, lastAtOrBelow } from "./record.js";
import { Damage, once, Refusal } from "./refusal.js";
import { Segment } from "./segment.js";

/**
 * @import {Board, Opening, Run} from "./api.js"
 * @import {Whole} from "./record.js"
 * @import {Entry} from "./segment.js"
 *
 * @typedef {object} Summary
 * @property {string} renewal differs in each one
 * @property {number} [rows]
 * @property {number} [cols]
 * @property {number[]} [sides]
 * @property {number} [cells]
 * @property {number[]} [shape]
 * @property {Board} [cut_from]
 * @property {string} [dispute]
 * @property {boolean} [copying]
 * @property {Run[] | null} runs
 * @property {{name: string, entries: number, root_bytes: number} | null} index
 * @property {string} [openings] the file that lists them
 * @property {Whole} ranks that are solved
 * @property {Whole} solved_to the first rank that is not
 * @property {Whole} count
 * @property {string} digest
 * @property {number} lost
 *
 * @typedef {{file: HostedFile, entriesEnd: number, shards: HostedFile[], pages: {lo: Whole, crc32c: number}[]}} Root
 */

const indexEntry = { lo: 0, hi: 8, digest: 16, offset: 24, count: 32, bytes: 36, shard: 40, length: 48 };
const pageBytes = 256 * indexEntry.length;

/**
 * A name from a record must not lead out of the folder.
 * @param {string} name
 */
function checked(name) {
  if (/^[a-z]+[-/][0-9a-f]{16}(\.[a-z]+)?$/.test(name)) return name;
  throw new Damage(JSON.stringify(name), "a record names this impossible file");
}

export class Catalog {
  #summary;
  /** @type {Map<"root", Promise<Root>>} */
  #root = new Map();
  /** @type {Map<number, Promise<Entry[]>>} */
  #pages = new Map();
  /** @type {Map<Entry, Promise<Segment>>} */
  #segments = new Map();
  /** @type {Map<"openings", Promise<Opening[]>>} */
  #openings = new Map();

  /** @param {Summary} summary */
  constructor(summary) {
    this.#summary = summary;
  }

  openings() {
    return once(this.#openings, "openings", () => readOpenings(this.#summary));
  }

  /**
   * Fails unless a checked segment covers every rank: what is missing is never taken for N.
   * @param {bigint[]} ranks rising
   * @returns {Promise<bigint[]>} those that are P
   */
  async pAmong(ranks) {
    const entries = await Promise.all(ranks.map((rank) => this.#entryAt(rank)));
    const found = await Promise.all([...new Set(entries)].map(async (entry) => {
      const segment = await once(this.#segments, entry, () => Segment.open(entry));
      return segment.pAmong(ranks.filter((_, i) => entries[i] === entry));
    }));
    return found.flat();
  }

  /** @param {bigint} rank */
  async #entryAt(rank) {
    const { index, solved_to, lost } = this.#summary;
    if (index) {
      const root = await once(this.#root, "root", () => readRoot(index));
      const page = lastAtOrBelow(root.pages.length, (i) => BigInt(root.pages[i].lo), rank);
      const entries = await once(this.#pages, page, () => readPage(root, page));
      const entry = entries[lastAtOrBelow(entries.length, (i) => entries[i].lo, rank)];
      if (entry.lo <= rank && rank < entry.hi) return entry;
      if (rank < BigInt(solved_to)) throw new Damage(index.name, "it lacks ranks that the summary calls solved");
    }
    if (lost > 0) throw new Damage("summary", "results were lost, and chomp repair has yet to compute them again");
    throw new Refusal("not_solved", "the search has not reached it yet");
  }
}

/**
 * @param {Summary} summary
 * @returns {Promise<Opening[]>}
 */
async function readOpenings(summary) {
  const name = summary.openings;
  if (!name) throw new Refusal("unreadable", "this copy has no list of openings; choose a board to look it up");
  const list = decodeRecord(name, await readRecordFile(checked(name)));
  const isOurs = list.digest === summary.digest && formatBoard(list) === formatBoard(summary);
  if (!isOurs) throw new Damage(name, "it lists the openings of another database");
  return list.openings;
}

/**
 * @param {NonNullable<Summary["index"]>} index
 * @returns {Promise<Root>}
 */
async function readRoot({ name, entries, root_bytes }) {
  const entriesEnd = entries * indexEntry.length;
  const file = new HostedFile(checked(name), entriesEnd + root_bytes);
  /** @type {{name: string, shards: {name: string, bytes: number}[], pages: Root["pages"]}} */
  const root = decodeRecord(name, await file.read(entriesEnd, file.size));
  if (root.name !== name || root.pages.length !== Math.ceil(entriesEnd / pageBytes)) throw new Damage(name, "its root is impossible");
  const shards = root.shards.map((shard) => new HostedFile(checked(shard.name), shard.bytes));
  return { file, entriesEnd, shards, pages: root.pages };
}

/**
 * @param {Root} root
 * @param {number} page
 * @returns {Promise<Entry[]>}
 */
async function readPage({ file, entriesEnd, shards, pages }, page) {
  const listed = await file.read(page * pageBytes, Math.min((page + 1) * pageBytes, entriesEnd));
  if (crc32c(listed) !== pages[page].crc32c) throw new Damage(file.name, "a page fails its checksum");
  return Array.from({ length: listed.length / indexEntry.length }, (_, i) => {
    const { u32, u64 } = fieldsOf(listed.subarray(i * indexEntry.length));
    const entry = {
      lo: u64(indexEntry.lo),
      hi: u64(indexEntry.hi),
      count: u32(indexEntry.count),
      digest: u64(indexEntry.digest),
      file: shards[u32(indexEntry.shard)],
      offset: Number(u64(indexEntry.offset)),
      bytes: u32(indexEntry.bytes),
    };
    if (!entry.file || entry.offset + entry.bytes > entry.file.size) throw new Damage(file.name, "an entry is impossible");
    return entry;
  });
}
