// Reads a position as people write it, in the forms that the command line takes.

import { count, formatRows } from "./notation.js";
import { Refusal } from "./refusal.js";

const longestSide = 1_000_000;
const longestQuote = 40;
const superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const wrappers = ['""', "''", "“”", "()", "[]", "{}"];

/** @param {string} text */
export const quote = (text) => JSON.stringify(text.length > longestQuote ? `${text.slice(0, longestQuote)}...` : text);

/** @param {string} text */
function unwrap(text) {
  let inner = text.trim();
  for (const [open, close] of wrappers) {
    if (inner.length > 1 && inner.startsWith(open) && inner.endsWith(close)) inner = inner.slice(1, -1).trim();
  }
  return inner;
}

/**
 * @param {string} text such as 8x10, "8 by 10", 5,5,3, (5 5 3), 5^2,3 or 5²,3
 * @returns {number[]} row lengths
 */
export function parsePosition(text) {
  /** @param {string} fault */
  const refuse = (fault) => new Refusal("bad_input", `position ${quote(text)}: ${fault}`);
  const inner = unwrap(text);
  const board = inner.match(/^(\d+)\s*(?:x|×|by)\s*(\d+)$/i);
  const runs = board ? [{ length: Number(board[2]), repeats: Number(board[1]) }] : parseRuns(inner, refuse);
  const height = runs.reduce((sum, { repeats }) => sum + repeats, 0);
  const isTooWide = runs.some(({ length }) => length > longestSide);
  if (height > longestSide || isTooWide) throw refuse(`it is too large: the limit is ${count(longestSide)}`);

  const rows = runs.flatMap(({ length, repeats }) => Array(repeats).fill(length));
  while (rows.at(-1) === 0) rows.pop();
  if (rows.length === 0) throw refuse("it is empty, and a position has at least the poison; write row lengths, such as 5,5,3");
  const rise = firstRise(rows);
  if (rise < 0) return rows;
  const reversed = rows.toReversed();
  if (firstRise(reversed) >= 0) throw refuse(`row lengths rise in row ${rise + 1}; no row may be longer than the one before`);
  throw refuse(`row lengths rise, but the poison's row comes first; did you mean ${formatRows(reversed.filter(Boolean))}?`);
}

/** @param {number[]} rows */
const firstRise = (rows) => rows.findIndex((length, row) => row > 0 && length > rows[row - 1]);

/**
 * @param {string} text
 * @param {(fault: string) => Refusal} refuse
 */
function parseRuns(text, refuse) {
  const plain = text
    .replace(/[,;\s]+$/, "") // spreadsheets pad short rows with empty cells
    .replace(/[⁰¹²³⁴-⁹]+/g, (raised) => `^${[...raised].map((digit) => superscripts.indexOf(digit)).join("")} `)
    .replace(/\s*\^\s*/g, "^")
    .trim();
  if (new Set(plain.match(/[,;+]/g)).size > 1) throw refuse("it mixes separators");
  const isPadded = /^0\d\d\b/.test(plain);
  return plain.split(/\s*[,;+]\s*|\s+/).map((term) => {
    const [, digits, repeats = "1"] = term.match(/^(\d+)(?:\^(\d+))?$/) ?? [];
    if (!digits) throw refuse("write row lengths, such as 5,5,3, or a board as ROWSxCOLS, such as 8x10");
    if (/^0\d\d$/.test(digits) && !isPadded) throw refuse("write numbers with no thousands separators");
    return { length: Number(digits), repeats: Number(repeats) };
  });
}
