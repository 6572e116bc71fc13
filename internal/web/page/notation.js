// Positions, moves and numbers as the command line writes them.

/** @import {Board, Move, SolidMove} from "./api.js" */

const longestPlainRun = 10;

/** @param {number[]} position */
export function formatRows(position) {
  const terms = [];
  for (let start = 0, end = 0; start < position.length; start = end) {
    while (position[end] === position[start]) end++;
    terms.push(end - start > longestPlainRun ? `${position[start]}^${end - start}` : position.slice(start, end).join());
  }
  return terms.join();
}

/**
 * A rectangle of several rows goes by its sides.
 * @param {number[]} position
 */
export const formatPosition = (position) =>
  position.length > 1 && position[0] === position.at(-1) ? `${position.length}x${position[0]}` : formatRows(position);

/**
 * A search's board, or its first columns, as the server reads it.
 * @param {Board} board
 */
export function formatBoard({ rows, cols = 0, shape, sides, cells }, width = cols) {
  if (sides) return sides.join("x");
  if (cells) return `cells:${cells}`;
  return shape ? formatRows(shape.map((length) => Math.min(length, width))) : `${rows}x${width}`;
}

/** @param {string} position */
export const typeset = (position) => position.replaceAll("x", "×");

/** @param {Board} board */
export const boardName = (board) => typeset(formatBoard(board));

/** @param {Move | SolidMove} move */
export const formatMove = (move) => ("cell" in move ? `(${move.cell})` : `(${move.row},${move.col})`);

/** @param {(Move | SolidMove)[]} moves */
export const formatChoice = (moves) => moves.map(formatMove).join(" or ");

/** @type {(position: number[], at: Move) => boolean} */
export const has = (position, { row, col }) => col <= (position[row - 1] ?? 0);

/** @param {number[]} position */
export const onlyPoison = (position) => position.length === 1 && position[0] === 1;

/**
 * What is left when a cell and every cell beyond it are eaten.
 * @param {number[]} position
 * @param {Move} move
 */
export const bite = (position, { row, col }) =>
  position.map((length, i) => (i + 1 >= row ? Math.min(length, col - 1) : length)).filter((length) => length > 0);

/** @param {number} n */
export const roughly = (n) => n.toLocaleString("en", { notation: "compact", compactDisplay: "long", maximumSignificantDigits: 3 });

/**
 * JSON has rounded a number past 2^53, so its last digits are not shown.
 * @param {number} n
 */
export const count = (n) => (Number.isSafeInteger(n) ? n.toLocaleString("en") : `about ${n.toExponential(3)}`);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.ceil(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return plural(Math.round(seconds / 86400), "day");
}
