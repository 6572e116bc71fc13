// The JSON API. The types follow openapi.json.

import { home } from "./address.js";

/**
 * @typedef {{row: number, col: number}} Move
 * @typedef {{position: number[], outcome: "P" | "N", winning_moves: Move[]}} Answer
 * @typedef {{rows: number, cols: number, winning_moves: Move[]}} Opening
 * @typedef {{cell: number[]}} SolidMove the row and column of the base, and the height
 * @typedef {{position: number[][], outcome: "P" | "N", winning_moves: SolidMove[]}} SolidAnswer
 * @typedef {{sides: number[], winning_moves: SolidMove[]}} SolidOpening
 * @typedef {{layer: number, leased: number, ready: number}} Layer
 * @typedef {{rows?: number, cols?: number, shape?: number[], sides?: number[], cells?: number}} Board
 * @typedef {{version: string, started: string}} Run
 * @typedef {{min?: number, min_cols?: number, max_cols?: number}} Filter of openings
 *
 * @typedef {object} Worker
 * @property {string} name
 * @property {number} blocks_computed
 * @property {string} [state]
 * @property {number} [threads]
 * @property {number} [leases]
 *
 * @typedef {object} Status
 * @property {"running" | "stopped" | "done" | "unknown"} state
 * @property {number} [rows]
 * @property {number} [cols]
 * @property {number[]} [sides] in their place, of a box of three dimensions
 * @property {number} [cells] in their place, of all positions with at most so many
 * @property {number[]} [shape] of a board that is no rectangle; rows and cols are then its bounds
 * @property {number} positions
 * @property {number} positions_done
 * @property {number} positions_uncollected
 * @property {number} [blocks] this and the next three are not known of published files
 * @property {number} [blocks_done]
 * @property {number} [layers]
 * @property {number} [layers_done]
 * @property {number} [positions_per_second]
 * @property {number} [seconds_left]
 * @property {Worker[]} workers
 * @property {Layer[]} [open_layers]
 * @property {string[]} [damaged]
 * @property {string} [disputed]
 * @property {string} [waiting] such as "waiting for workers"
 * @property {number} [p_positions]
 * @property {string} [digest]
 * @property {Run[]} [runs]
 * @property {Board} [cut_from]
 *
 * @typedef {{error: string, kind: string, openings?: Opening[]}} Problem
 */

/**
 * @template T
 * @typedef {{value: T, problem?: undefined} | {value?: undefined, problem: Problem}} Reply
 */

/** A little more than the server allows itself. */
const patienceMs = 50_000;

/**
 * @param {string} path
 * @returns {Promise<Reply<any>>}
 */
async function get(path) {
  try {
    const response = await fetch(new URL(path, home), { signal: AbortSignal.timeout(patienceMs) });
    const body = await response.json().catch(() => undefined);
    if (response.ok && body) return { value: body };
    return { problem: body?.kind ? body : { error: `the server's reply cannot be read (HTTP ${response.status})`, kind: "failed" } };
  } catch {
    return { problem: { error: "the server does not answer", kind: "unavailable" } };
  }
}

/** @returns {Promise<Reply<Status>>} */
export const getStatus = () => get("v1/status");

/**
 * The server reads the text, so the page takes every form that the command line does.
 * Dots alone would be steps in the path, but for a space after them.
 * @param {string} text
 * @returns {Promise<Reply<Answer>>}
 */
export const getAnswer = (text) => get(`v1/positions/${encodeURIComponent(text.toWellFormed().replace(/^\.+$/, "$& "))}`);

/**
 * @param {Filter} filter
 * @returns {Promise<{openings: Opening[], problem?: Problem}>} of an unfinished search, both
 */
export async function getOpenings(filter) {
  const parameters = Object.entries(filter).map(([name, n]) => `${name}=${n}`);
  const { value, problem } = await get(`v1/openings?${parameters.join("&")}`);
  return { openings: value ?? problem?.openings ?? [], problem };
}

/** @type {(text: string) => Promise<Reply<Answer | SolidAnswer>>} */
export const getEitherAnswer = getAnswer;

/**
 * @param {Answer | SolidAnswer} answer
 * @returns {answer is SolidAnswer}
 */
export const isSolid = (answer) => Array.isArray(answer.position[0]);

/** @returns {Promise<{openings: SolidOpening[], problem?: Problem}>} */
export async function getSolidOpenings() {
  const { value, problem } = await get("v1/openings");
  return { openings: value ?? problem?.openings ?? [], problem };
}
