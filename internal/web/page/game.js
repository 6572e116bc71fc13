// The position on the table: exploring it, and playing it against the database.

import { getAnswer, home } from "./api.js";
import { element, find, say } from "./dom.js";
import { Grid } from "./grid.js";
import { bite, formatMove, formatPosition, plural } from "./notation.js";

/**
 * @import {Answer, Move} from "./api.js"
 *
 * @typedef {object} Turn
 * @property {Answer} answer a position is only ever shown with the server's answer for it
 * @property {number[]} before the position a turn ago, to show what has been eaten
 * @property {string} story
 * @property {boolean} [databaseToMove] it has nothing but the poison
 */

const input = find("position", HTMLInputElement);
const hints = find("hints", HTMLInputElement);
const playing = find("play", HTMLInputElement);
const undoButton = find("undo", HTMLButtonElement);
const passButton = find("pass", HTMLButtonElement);
const section = find("game", HTMLElement);
const board = new Grid(find("board", HTMLElement), { label: "Board", square, choose: move, point: preview });

/**
 * The game so far, the present turn last.
 * @type {Turn[]}
 */
let turns = [];
/** Counts the user's actions, so that a late reply to an earlier one is dropped. */
let actions = 0;

/** @type {(position: number[], at: Move) => boolean} */
const has = (position, { row, col }) => col <= (position[row - 1] ?? 0);
/** @param {number[]} position */
const onlyPoison = (position) => position.length === 1 && position[0] === 1;
/** @param {Answer} answer */
const marked = (answer) => (hints.checked ? answer.winning_moves : []);

export const hasPosition = () => turns.length > 0;

/**
 * Starts afresh from a position as people write it.
 * @param {string} text
 * @param {"pushState" | "replaceState"} record how the browser's history takes it
 */
export async function load(text, record) {
  await act(async (ask) => {
    const answer = await ask(text);
    if (!answer) return;
    turns = [{ answer, before: [], story: "" }];
    show(record, answer.winning_moves[0] ?? { row: 1, col: 1 });
  });
}

/**
 * Loads a board that was chosen elsewhere on the page.
 * @param {string} text
 */
export async function visit(text) {
  await load(text, "pushState");
  board.focus();
  section.scrollIntoView({ block: "nearest" });
}

/** @param {(ask: (text: string) => Promise<Answer | undefined>) => Promise<void>} action */
async function act(action) {
  const mine = ++actions;
  section.ariaBusy = "true";
  await action(async (text) => {
    const { value, problem } = await getAnswer(text);
    if (mine !== actions) return undefined;
    // The verdict on show must not be taken for that of the text that failed.
    const shown = turns.at(-1)?.answer.position;
    say("problem", problem ? problem.error + (shown ? `\nThe board below is still ${formatPosition(shown)}.` : "") : "");
    return value;
  });
  if (mine === actions) section.ariaBusy = "false";
}

/**
 * Makes the user's bite, if there is one, and in play the database's.
 * @param {Move} [at]
 */
async function move(at) {
  const turn = turns.at(-1);
  if (!turn || section.ariaBusy === "true") return;
  const before = turn.answer.position;
  if (onlyPoison(before) || (at && !has(before, at))) return;
  if (at?.row === 1 && at.col === 1) return say("problem", "That is the poison. Bite anything else.");

  await act(async (ask) => {
    let answer = at ? await ask(formatPosition(bite(before, at))) : turn.answer;
    let story = at ? `You bit ${formatMove(at)}. ` : "";
    if (!answer) return;
    const databaseToMove = playing.checked && onlyPoison(answer.position);
    let reply;
    if ((playing.checked || !at) && !databaseToMove) {
      reply = bestBite(answer);
      story += `The database bit ${formatMove(reply)}.`;
      answer = await ask(formatPosition(bite(answer.position, reply)));
      if (!answer) return;
    }
    turns.push({ answer, before, story, databaseToMove });
    show("replaceState", reply);
  });
}

/**
 * With no winning bite, it takes one square, and waits for a mistake.
 * @param {Answer} answer
 * @returns {Move}
 */
const bestBite = ({ position, winning_moves }) => winning_moves[0] ?? { row: position.length, col: position[position.length - 1] };

function undo() {
  if (turns.length < 2) return;
  act(async () => {
    turns.pop();
    say("problem", "");
    show("replaceState");
  });
}

/**
 * @param {"pushState" | "replaceState"} record
 * @param {Move} [cursor]
 */
function show(record, cursor) {
  const { answer, story } = turns[turns.length - 1];
  const text = formatPosition(answer.position);
  const link = find("link", HTMLAnchorElement);
  link.href = `${home}#${text}`;
  history[link.hash === location.hash ? "replaceState" : record](null, "", link.hash);
  document.title = `${text} · Chomp`;
  input.value = text;
  say("story", story);
  undoButton.ariaDisabled = String(turns.length < 2);
  passButton.ariaDisabled = String(onlyPoison(answer.position));
  // In play, the cursor must not give a winning bite away.
  draw(hints.checked || turns.length > 1 ? cursor : { row: 1, col: 1 });
}

/** @param {Move} [cursor] */
function draw(cursor) {
  const turn = turns.at(-1);
  if (!turn) return;
  // The frame stays that of the first position, so squares do not jump under the pointer.
  const frame = turns[0].answer.position;
  board.draw({ row: frame.length, col: frame[0] }, cursor);
  say("outcome", hints.checked ? turn.answer.outcome : "");
  say("verdict", verdict(turn));
  find("bites", HTMLElement).replaceChildren(...marked(turn.answer).map((at) => {
    const button = element("button", {}, element("b", {}, formatMove(at)), ` leaves ${formatPosition(bite(turn.answer.position, at))}`);
    button.onclick = () => move(at).then(() => board.focus());
    button.onpointerenter = button.onfocus = () => preview(at);
    button.onpointerleave = button.onblur = () => preview(undefined);
    return element("li", {}, button);
  }));
}

/** @param {Turn} turn */
function verdict({ answer, databaseToMove }) {
  if (databaseToMove) return "You win: the database must eat the poison.";
  if (onlyPoison(answer.position)) return playing.checked ? "You lose: only the poison is left." : "Only the poison is left. The player to move loses.";
  if (!hints.checked) return "Your move.";
  const bites = plural(answer.winning_moves.length, "winning bite");
  if (playing.checked) return answer.outcome === "N" ? `Your move. You have ${bites}.` : "Your move. Every bite loses.";
  return answer.outcome === "N" ? `The player to move wins, with ${bites}.` : "The player to move loses.";
}

/** @param {Move} at */
function square(at) {
  const { answer, before } = turns[turns.length - 1];
  const name = `row ${at.row}, column ${at.col}`;
  if (!has(answer.position, at)) return { className: has(before, at) ? "crumbs" : "eaten", label: `${name}, eaten` };
  if (at.row === 1 && at.col === 1) return { className: "poison", label: `${name}, poison`, text: "×" };
  if (marked(answer).some(({ row, col }) => row === at.row && col === at.col)) return { className: "chocolate wins", label: `${name}, winning bite` };
  return { className: "chocolate", label: name };
}

/** @param {Move | undefined} from */
function preview(from) {
  const bites = from !== undefined && from.row + from.col > 2;
  for (const [square, at] of board.squares) square.classList.toggle("doomed", bites && at.row >= from.row && at.col >= from.col);
}

find("ask", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  load(input.value, "pushState");
};
playing.onchange = find("explore", HTMLInputElement).onchange = () => {
  hints.checked = !playing.checked;
  draw({ row: 1, col: 1 });
};
hints.onchange = () => draw();
undoButton.onclick = undo;
passButton.onclick = () => move();
section.onkeydown = (event) => {
  if (event.key.toLowerCase() === "u" && event.target !== input && !event.ctrlKey && !event.metaKey && !event.altKey) undo();
};
