// Answers from the published files beside the page, as the JSON API would.

import { Box, transpose } from "./box.js";
import { Catalog } from "./catalog.js";
import { readRecordFile } from "./host.js";
import { bite, formatBoard, formatPosition } from "./notation.js";
import { parsePosition, quote } from "./parse.js";
import { decodeRecord } from "./record.js";
import { Damage, Missing, Refusal } from "./refusal.js";

/**
 * @import {Answer, Filter, Move, Opening, Problem, Reply, Status} from "./api.js"
 * @import {Summary} from "./catalog.js"
 * @typedef {{summary: Summary, box: Box, catalog: Catalog, faults: Set<string>}} Database
 */

/** A copy may be mended, widened or disputed while the page is open. */
const summaryLastsMs = 60_000;
/** The page asks for the status every second, and a host should not feel that. */
const failureLastsMs = 10_000;
/** The most children that are looked up at once. Fewer means more round trips, and more ruled out by each. */
const batchLength = 64;

/** @type {Database | undefined} */
let latest;
/** @type {Promise<Database> | undefined} */
let opening;
let renewAt = 0;

async function readSummary() {
  /** @type {Summary} */
  const summary = decodeRecord("summary", await readRecordFile("summary"));
  if (summary.copying) throw new Refusal("unavailable", "nothing has been published here yet");
  const { rows, cols, shape, sides, cells } = summary;
  if (sides || cells || !rows || !cols) {
    const advice = "download the folder and run chomp serve on it, or give its address to chomp query --db";
    throw new Refusal("unreadable", `this page reads only a rectangle or a shape, and this is another kind of board; ${advice}`);
  }
  if (latest?.summary.renewal !== summary.renewal || latest.summary.dispute !== summary.dispute) {
    latest = { summary, box: new Box(shape ?? Array(rows).fill(cols)), catalog: new Catalog(summary), faults: new Set() };
  }
  return latest;
}

function renew() {
  renewAt = Infinity;
  opening = readSummary();
  opening.then(() => (renewAt = Date.now() + summaryLastsMs), () => (renewAt = Date.now() + failureLastsMs));
  return opening;
}

const current = () => (opening && Date.now() < renewAt ? opening : renew());

/**
 * @template T
 * @param {() => Promise<T>} attempt
 * @returns {Promise<Reply<T>>}
 */
async function replyOf(attempt) {
  try {
    return { value: await attempt() };
  } catch (error) {
    if (error instanceof Refusal) return { problem: { error: error.message, kind: error.kind } };
    return { problem: { error: `the database cannot be read: ${error}`, kind: "unreadable" } };
  }
}

/**
 * Every question goes through here, so that none misses a dispute.
 * @template T
 * @param {(database: Database) => Promise<T>} question
 * @param {Database} [database]
 * @returns {Promise<T>}
 */
async function ask(question, database) {
  database ??= await current();
  const { dispute } = database.summary;
  if (dispute) throw new Refusal("damaged", `the database has a dispute, so any answer may be wrong until it is repaired: ${dispute}`);
  try {
    return await question(database);
  } catch (error) {
    const renewed = error instanceof Missing ? await renew() : database; // a writer deletes the files that it has replaced
    if (renewed !== database) return ask(question, renewed);
    if (error instanceof Damage) database.faults.add(error.message);
    throw error;
  }
}

/** @returns {Promise<Reply<Status>>} */
export const getStatus = () => replyOf(async () => {
  const { summary, box, faults } = latest ?? (await current());
  const { rows, cols, shape, cut_from, runs, dispute, count, digest } = summary;
  const isWhole = BigInt(summary.solved_to) === box.ranks;
  return {
    state: isWhole ? "done" : "stopped",
    rows,
    cols,
    shape,
    cut_from,
    runs: runs ?? undefined,
    positions: Number(box.ranks - 1n),
    positions_done: Math.max(0, Number(BigInt(summary.ranks) - 1n)),
    positions_uncollected: 0,
    workers: [],
    damaged: faults.size > 0 ? [...faults] : undefined,
    disputed: dispute,
    ...(isWhole && !dispute && { p_positions: Number(count), digest }),
  };
});

/**
 * @param {string} text
 * @returns {Promise<Reply<Answer>>}
 */
export const getAnswer = (text) => replyOf(async () => {
  const position = parsePosition(text);
  try {
    const winning_moves = await ask((database) => winningMovesEitherWay(database, position));
    return { position, outcome: winning_moves.length > 0 ? "N" : "P", winning_moves };
  } catch (error) {
    if (!(error instanceof Refusal) || error.kind !== "not_solved") throw error;
    throw new Refusal("not_solved", `${quote(formatPosition(position))} is not solved: ${error.message}`);
  }
});

/**
 * @param {Database} database
 * @param {number[]} position
 */
async function winningMovesEitherWay(database, position) {
  const { box, summary } = database;
  if (box.fits(position)) return winningMoves(database, position);
  const turned = transpose(position);
  if (box.fits(turned)) return (await winningMoves(database, turned)).map(({ row, col }) => ({ row: col, col: row })).reverse();
  const board = formatBoard(summary);
  if (summary.shape) throw new Refusal("not_solved", `neither it nor its transpose lies under the database's shape, ${board}`);
  throw new Refusal("not_solved", `it needs a box of ${position.length}x${position[0]}, and the database is ${board}`);
}

/**
 * @param {Database} database
 * @param {number[]} position which fits
 * @returns {Promise<Move[]>} by row
 */
async function winningMoves(database, position) {
  const [isP, listed] = await Promise.all([
    database.catalog.pAmong([database.box.rank(position)]).then((found) => found.length > 0),
    listedMoves(database, position),
  ]);
  const moves = listed ?? (isP ? [] : await lookUpMoves(database, position));
  if (isP === (moves.length === 0)) return moves;
  throw new Damage("the database", `the stored outcome of ${quote(formatPosition(position))} contradicts those of its children`);
}

/**
 * The list of openings spares a long rectangle thousands of requests. If it cannot be read,
 * the map says why.
 * @param {Database} database
 * @param {number[]} position
 */
async function listedMoves({ catalog }, position) {
  if (position[0] !== position.at(-1)) return undefined;
  const openings = await catalog.openings().catch(() => []);
  return openings.find(({ rows, cols }) => rows === position.length && cols === position[0])?.winning_moves;
}

/**
 * The last rows go first: their children lie close together, and cost few requests.
 * @param {Database} database
 * @param {number[]} position
 */
async function lookUpMoves({ box, catalog }, position) {
  /** @type {Move[]} */
  const moves = [];
  const candidates = bitesStillOpen(position, moves);
  for (;;) {
    const batch = Array.from({ length: batchLength }, () => candidates.next().value ?? []).flat().reverse();
    if (batch.length === 0) return moves;
    const children = batch.map((move) => box.rank(bite(position, move)));
    const lost = await catalog.pAmong(children);
    moves.unshift(...batch.filter((_, i) => lost.includes(children[i])));
  }
}

/**
 * Yields bites from the last to the first. A bite loses if a winning one lies at or beyond it
 * in both directions, since no move joins two P-positions. So a winning bite rules out
 * all that are above it or level with it, and no further right.
 * @param {number[]} position
 * @param {Move[]} won by row; it grows meanwhile
 * @returns {Generator<Move, undefined>}
 */
function* bitesStillOpen(position, won) {
  for (let row = position.length; row >= 1; row--) {
    for (let col = position[row - 1]; col > (won[0]?.col ?? 0); col--) yield { row, col };
  }
}

/**
 * @param {Filter} filter
 * @returns {Promise<{openings: Opening[], problem?: Problem}>}
 */
export async function getOpenings({ min = 0, min_cols = 0, max_cols = Infinity }) {
  const { value = [], problem } = await replyOf(() => ask(({ catalog }) => catalog.openings()));
  const openings = value.filter(({ cols, winning_moves }) => min_cols <= cols && cols <= max_cols && winning_moves.length >= min);
  return { openings, problem };
}
