// The map of openings: how many winning first moves each full board has.

import { element, find, say, showList } from "./dom.js";
import { visit } from "./game.js";
import { Grid } from "./grid.js";
import { formatChoice, formatMove, has, plural } from "./notation.js";
import { edition, follow, mayPass, reach, server, watch } from "./server.js";
import { getAnswer, getOpenings } from "./source.js";

/** @import {Move, Problem} from "./api.js" */

const map = new Grid(find("map", HTMLElement), {
  label: "Map of openings",
  square,
  choose: ({ row, col }) => visit(`${row}x${col}`),
  point: (at) => say("map-reading", at ? square(at).label : ""),
  turned: () => catchUp(),
});

/**
 * The winning openings of the boards seen so far, by ROWSxCOLS.
 * @type {Map<string, Move[]>}
 */
let known = new Map();
/** The first column of the page that was read last, or 0 if it could not be read. */
let knownFrom = 0;
/** The edition of the database that they are from. */
let knownIn = "";
/** @type {Problem | undefined} */
let mapProblem;

const catchUp = follow(() => `${reach()} ${JSON.stringify(map.page.first)}`, async ({ rows = 0, cols = 0, sides, cells }) => {
  if (sides) return true;
  const size = cells ? { row: Math.floor(Math.sqrt(cells)), col: cells } : { row: rows, col: cols };
  map.draw(size);
  const { first, last } = map.page;
  const { openings, problem } = await getOpenings({ min_cols: first.col, max_cols: last.col });
  mapProblem = problem?.kind === "not_solved" ? undefined : problem;
  if (problem?.kind === "unavailable") return false;
  const listed = new Map(openings.map((opening) => [`${opening.rows}x${opening.cols}`, opening.winning_moves]));
  if (knownIn === edition()) for (const [name, moves] of known) listed.set(name, moves);
  knownIn = edition();
  if (problem?.kind === "not_solved") await addUnlisted(listed, first, last);
  known = listed;
  knownFrom = mapProblem ? 0 : first.col;
  map.draw(size);
  showProblem();
  return !mayPass(problem);
});

/**
 * An unfinished search lists only the widths that it has ended, and may have solved wider
 * boards of few rows. A board that is not solved has no solved board around it.
 * @param {Map<string, Move[]>} boards
 * @param {Move} first
 * @param {Move} last
 */
async function addUnlisted(boards, first, last) {
  let widest = last.col;
  for (let row = first.row; row <= last.row; row++) {
    for (let col = Math.max(row, first.col); col <= widest; col++) {
      const name = `${row}x${col}`;
      const moves = boards.get(name) ?? (await getAnswer(name)).value?.winning_moves;
      if (moves) boards.set(name, moves);
      else widest = col - 1;
    }
  }
}

follow(reach, async ({ sides }) => {
  if (sides) return true;
  const { openings, problem } = await getOpenings({ min: 2 });
  if (problem?.kind === "unavailable") return false;
  if (problem && problem.kind !== "not_solved") say("many-title", `Boards with two or more cannot be listed: ${problem.error}`);
  else say("many-title", `${plural(openings.length, "board")} with two or more${problem ? ", so far" : ""}`);
  showList("many", openings.map(({ rows, cols, winning_moves }) => {
    const onclick = () => visit(`${rows}x${cols}`);
    const bites = element("span", { className: "spoiler" }, ` ${winning_moves.map(formatMove).join(" ")}`);
    return element("button", { onclick }, element("b", {}, `${rows}×${cols}`), bites);
  }));
  return !mayPass(problem);
});

/** A silent server has a notice of its own. */
const showProblem = () => say("map-problem", mapProblem && !server.silence ? mapProblem.error : "");
watch(showProblem);

/** @param {Move} at */
function square({ row, col }) {
  const name = `${row}×${col}`;
  const moves = known.get(`${row}x${col}`);
  if (row > col) return { className: "mirror", label: `${name} is ${col}×${row} turned` };
  const { shape, cells = Infinity } = server.status ?? {};
  if (row * col > cells) return { className: "mirror", label: `${name} has more than ${plural(cells, "cell")}` };
  const isOutside = shape && !has(shape, { row, col }) && !has(shape, { row: col, col: row });
  if (isOutside) return { className: "mirror", label: `${name} does not lie under the shape` };
  if (!moves && knownFrom !== map.page.first.col) return { className: "unknown", label: name };
  const absent = server.status?.positions_uncollected ? "is not solved, or is only on the search's workers" : "is not solved";
  if (!moves) return { className: "unsolved", label: `${name} ${absent}` };
  if (moves.length === 0) return { className: "none", label: `${name} has no winning opening`, text: "0" };
  const label = `${name} is won by ${formatChoice(moves)}`;
  return moves.length > 1 ? { className: "many", label, text: String(moves.length) } : { className: "one", label };
}
