// A database of three dimensions: the answer to a position, and the openings of each box.

import { linkedPosition } from "./address.js";
import { getEitherAnswer, getSolidOpenings, isSolid } from "./api.js";
import { element, find, say, showList } from "./dom.js";
import { formatBoard, formatMove, plural } from "./notation.js";
import { follow, mayPass, reach, server, watch } from "./server.js";

/** @import {Answer, SolidAnswer, SolidMove} from "./api.js" */

const input = find("heights", HTMLInputElement);
const section = find("solid", HTMLElement);

/** The position that was last put in the field. Anything else there has been typed since. */
let settledText = "";

watch(() => {
  if (!server.status) return;
  const solid = server.status.sides !== undefined;
  for (const id of ["solid", "boxes"]) find(id, HTMLElement).hidden = !solid;
  for (const id of ["game", "openings"]) find(id, HTMLElement).hidden = solid;
});

const catchUp = follow(() => `${reach()} ${linkedPosition()}`, async (status) => {
  if (!status.sides) return true;
  const linked = linkedPosition();
  const text = linked || formatBoard(status);
  const { value, problem } = await getEitherAnswer(text);
  if (linked !== linkedPosition()) return false;
  if (input.value === settledText) input.value = settledText = text;
  say("solid-problem", problem?.error ?? "");
  draw(value && asSolid(value));
  return !mayPass(problem);
});

follow(reach, async ({ sides }) => {
  if (!sides) return true;
  const { openings, problem } = await getSolidOpenings();
  if (problem?.kind === "unavailable") return false;
  const several = openings.filter((opening) => opening.winning_moves.length > 1).length;
  const summary = `${several} of ${openings.length} have two or more${problem ? ", so far" : ""}. Choose one to explore it.`;
  say("boxes-note", problem && problem.kind !== "not_solved" ? `The boxes cannot be listed: ${problem.error}` : summary);
  showList("box-list", openings.map(({ sides, winning_moves }) => {
    const properties = { className: winning_moves.length > 1 ? "" : "single", onclick: () => visit(sides.join("x")) };
    return element("button", properties, element("b", {}, sides.join("×")), ` ${winning_moves.map(formatMove).join(" ") || "none"}`);
  }));
  return !mayPass(problem);
});

/**
 * The address names the position, so Back takes a bite back.
 * @param {string} text
 */
function visit(text) {
  input.value = settledText = text;
  location.hash = text;
  section.scrollIntoView({ block: "nearest" });
}

/**
 * Row lengths are the heights of one row.
 * @param {Answer | SolidAnswer} answer
 * @returns {SolidAnswer}
 */
function asSolid(answer) {
  if (isSolid(answer)) return answer;
  const winning_moves = answer.winning_moves.map(({ row, col }) => ({ cell: [1, row, col] }));
  return { position: [answer.position], outcome: answer.outcome, winning_moves };
}

/** @param {SolidAnswer | undefined} answer */
function draw(answer) {
  const { position = [], outcome = "", winning_moves = [] } = answer ?? {};
  const bites = plural(winning_moves.length, "winning bite");
  const verdicts = { N: `The player to move wins, with ${bites}.`, P: "The player to move loses.", "": "" };
  say("solid-outcome", outcome);
  say("solid-verdict", verdicts[outcome]);
  find("columns", HTMLElement).replaceChildren(...position.map((heights, row) => element("tr", {}, ...heights.map((height, col) => {
    const bitten = winning_moves.some(({ cell }) => cell[0] === row + 1 && cell[1] === col + 1);
    return element("td", { className: bitten ? "many" : height > 0 ? "chocolate" : "eaten" }, String(height));
  }))));
  showList("solid-bites", winning_moves.map((move) => {
    const left = formatHeights(bite(position, move));
    return element("button", { onclick: () => visit(left) }, element("b", {}, formatMove(move)), ` leaves ${left}`);
  }));
}

/** @type {(position: number[][], move: SolidMove) => number[][]} */
const bite = (position, { cell: [row, col, height] }) =>
  position.map((heights, r) => heights.map((old, c) => (r + 1 >= row && c + 1 >= col ? Math.min(old, height - 1) : old)));

/** @param {number[][]} position */
const formatHeights = (position) => position.join("/") + (position.length === 1 ? "/" : "");

find("ask-solid", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  visit(input.value);
};
addEventListener("hashchange", () => catchUp());
