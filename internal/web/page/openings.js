// The map of openings: how many winning first moves each full board has.

import { getOpenings } from "./api.js";
import { element, find, say } from "./dom.js";
import { visit } from "./game.js";
import { Grid } from "./grid.js";
import { formatMove, plural } from "./notation.js";

/** @import {Move} from "./api.js" */

const again = find("map-again", HTMLButtonElement);
const map = new Grid(find("map", HTMLElement), {
  label: "Map of openings",
  square,
  choose: ({ row, col }) => visit(`${row}x${col}`),
  point: (at) => say("map-reading", at ? square(at).label : ""),
  turned: fetchPage,
});

/** @type {Move} */
let size = { row: 0, col: 0 };
/**
 * The winning openings of the boards on one page, by ROWSxCOLS.
 * @type {Map<string, Move[]>}
 */
let known = new Map();
/** The first column of that page, or 0 if it could not be read. */
let knownFrom = 0;

/**
 * Fills the map, and returns the boards on its page that are solved.
 * @param {{rows: number, cols: number}} box
 */
export async function showOpenings({ rows, cols }) {
  size = { row: rows, col: cols };
  map.draw(size);
  const [openings] = await Promise.all([fetchPage(), fetchMultiWinners()]);
  return openings;
}

async function fetchPage() {
  const { first, last } = map.page;
  const { openings, problem } = await getOpenings(`min_cols=${first.col}&max_cols=${last.col}`);
  if (map.page.first.col !== first.col) return openings;
  known = new Map(openings.map((opening) => [`${opening.rows}x${opening.cols}`, opening.winning_moves]));
  knownFrom = !problem || problem.kind === "not_solved" ? first.col : 0;
  say("map-problem", problem?.error ?? "");
  again.hidden = !problem;
  map.draw(size);
  return openings;
}

async function fetchMultiWinners() {
  const { openings, problem } = await getOpenings("min=2");
  if (problem && problem.kind !== "not_solved") say("many-title", `Boards with two or more cannot be listed: ${problem.error}`);
  else say("many-title", `${plural(openings.length, "board")} with two or more${problem ? ", so far" : ""}`);
  find("many", HTMLElement).replaceChildren(...openings.map(({ rows, cols, winning_moves }) => {
    const onclick = () => visit(`${rows}x${cols}`);
    return element("li", {}, element("button", { onclick }, element("b", {}, `${rows}×${cols}`), ` ${winning_moves.map(formatMove).join(" ")}`));
  }));
}

/** @param {Move} at */
function square({ row, col }) {
  const name = `${row}×${col}`;
  const moves = known.get(`${row}x${col}`);
  if (row > col) return { className: "mirror", label: `${name} is ${col}×${row} turned` };
  if (!moves && knownFrom !== map.page.first.col) return { className: "unknown", label: name };
  if (!moves) return { className: "unsolved", label: `${name} is not solved` };
  if (moves.length === 0) return { className: "none", label: `${name} has no winning opening`, text: "0" };
  const label = `${name} is won by ${moves.map(formatMove).join(" or ")}`;
  return moves.length > 1 ? { className: "many", label, text: String(moves.length) } : { className: "one", label };
}

again.onclick = () => showOpenings({ rows: size.row, cols: size.col });
