// The game on the table: exploring a position, and playing it against the database.

import { home, linkedPosition, record, recorded } from "./address.js";
import { isSolid } from "./api.js";
import { Board } from "./board.js";
import { find, say } from "./dom.js";
import { isHeld, isRepeat } from "./gesture.js";
import { pageLength } from "./grid.js";
import { bite, formatBoard, formatPosition, formatRows, has, onlyPoison } from "./notation.js";
import { quote } from "./parse.js";
import { edition, follow, mayPass, reach, redraw, server } from "./server.js";
import { getAnswer, getOpenings } from "./source.js";

/**
 * @import {Answer, Move, Problem, Status} from "./api.js"
 *
 * @typedef {object} Turn
 * @property {string} position that its bites left
 * @property {Move} [yours]
 * @property {Move} [reply]
 * @property {boolean} [played] against the database, and not while exploring
 *
 * @typedef {object} Game It holds no answers: those are the server's to give, each time.
 * @property {Turn[]} turns the present one last
 * @property {Move} frame the board's size, which stays as squares are eaten
 * @property {boolean} [begun] it has had a bite, and so has its own entry in the history
 *
 * @typedef {object} Wish What the user has asked to see.
 * @property {string} position as people write it
 * @property {Game} [game] that has led to it; with none, a game starts there
 * @property {"pushState" | "replaceState"} history
 * @property {boolean} [firstView]
 */

const input = find("position", HTMLInputElement);
const hints = find("hints", HTMLInputElement);
const play = find("play", HTMLInputElement);
const explore = find("explore", HTMLInputElement);
const section = find("game", HTMLElement);
const link = find("link", HTMLAnchorElement);
const board = new Board(move);
const poison = { row: 1, col: 1 };
const narrowScreen = matchMedia("(max-width: 640px)");

/** @type {{game: Game, answer: Answer} | undefined} */
let shown;
/**
 * Stands until the server grants it, or the user asks for something else.
 * @type {Wish | undefined}
 */
let wish;
/** Until the user chooses a position, the board is the widest that is solved. */
let chosen = false;
/** Counts the user's actions, so that a late reply to an earlier one is dropped. */
let actions = 0;
/**
 * The text of a wish that has been refused. The verdict of the board in view must not be taken for its.
 * @type {string | undefined}
 */
let refused;
/** Its error lasts only until the server is back, or has changed. */
let moveFailed = false;
/** What the field held at the last action. Anything else has been typed since, and is left alone. */
let settledText = "";

const busy = () => section.ariaBusy === "true";
/** @param {Game} game */
const presentTurn = ({ turns }) => turns[turns.length - 1];

/**
 * A position keeps its name: 2x3 is not respelt as 3,3, nor 3,3 as 2x3.
 * @param {Answer} answer
 * @param {string} text that asked for it
 * @returns {Game}
 */
function gameFrom({ position }, text, frame = { row: position.length, col: position[0] }) {
  const name = /x|×|by/i.test(text) ? `${position.length}x${position[0]}` : formatRows(position);
  return { turns: [{ position: name }], frame };
}

/** @param {Answer} answer */
const isShown = (answer) => answer.position.join() === shown?.answer.position.join();

/** @param {(superseded: () => boolean) => Promise<unknown>} action */
async function act(action) {
  const mine = ++actions;
  chosen = true;
  settledText = input.value;
  section.ariaBusy = "true";
  await action(() => mine !== actions);
  if (mine === actions) section.ariaBusy = "false";
}

/** @param {Wish} asked */
function request(asked) {
  wish = asked;
  return act((superseded) => grant(asked, superseded));
}

/**
 * @param {Wish} asked
 * @param {() => boolean} superseded
 * @returns {Promise<Problem | undefined>}
 */
async function grant(asked, superseded) {
  const { value: answer, problem } = await getAnswer(asked.position);
  if (superseded()) return;
  if (problem) {
    refused = quote(asked.position);
    complain(problem);
    draw();
    return problem;
  }
  if (isSolid(answer)) return; // solid.js shows it
  const underWay = asked.history === "pushState" && isShown(answer) && shown?.game.turns[1] ? shown.game : undefined;
  const game = asked.game ?? underWay ?? gameFrom(answer, asked.position);
  wish = undefined;
  show(game, answer, sight(game, answer, asked.firstView));
  remember(asked.history);
}

/**
 * The square to show: a winning bite, if those are marked, or else the last bite.
 * A phone, which has room for few columns, begins at the poison.
 * @param {Game} game
 * @param {Answer} answer
 */
function sight(game, { winning_moves }, firstView = false) {
  const { yours, reply } = presentTurn(game);
  const hint = hints.checked && !(firstView && narrowScreen.matches) ? winning_moves[0] : undefined;
  return hint ?? reply ?? yours ?? poison;
}

/**
 * Loads a board that was chosen elsewhere on the page.
 * @param {string} position
 */
export async function visit(position) {
  await request({ position, history: "pushState" });
  board.focus();
  section.scrollIntoView({ block: "nearest" });
}

/**
 * Makes the user's bite, if there is one, and in play the database's. A move that fails
 * is not kept as a wish: made later, it would come unasked.
 * @param {Move} [yours]
 */
function move(yours) {
  if (!shown || busy()) return;
  const { game, answer: before } = shown;
  if (onlyPoison(before.position) || (yours && !has(before.position, yours))) return;
  if (yours?.row === 1 && yours.col === 1) return say("problem", "That is the poison. Bite anything else.");

  wish = undefined;
  act(async (superseded) => {
    /** @type {(from: Answer, at: Move) => ReturnType<typeof getAnswer>} */
    const after = (from, at) => getAnswer(formatPosition(bite(from.position, at)));
    const replies = play.checked || !yours;
    let outcome = yours ? await after(before, yours) : { value: before };
    let reply;
    if (replies && outcome.value && !onlyPoison(outcome.value.position)) {
      reply = bestBite(outcome.value);
      outcome = await after(outcome.value, reply);
    }
    if (superseded()) return;
    moveFailed = outcome.problem !== undefined;
    if (outcome.problem) return complain(outcome.problem);
    const turn = { position: formatPosition(outcome.value.position), yours, reply, played: play.checked };
    const next = { ...game, turns: [...game.turns, turn], begun: true };
    show(next, outcome.value, sight(next, outcome.value));
    board.reveal();
    remember(game.begun ? "replaceState" : "pushState");
  });
}

/**
 * With no winning bite, it takes one square, and waits for a mistake.
 * @param {Answer} answer
 * @returns {Move}
 */
const bestBite = ({ position, winning_moves }) => winning_moves[0] ?? { row: position.length, col: position[position.length - 1] };

/** @param {number} end of the turns that stay: -1 undoes one, and 1 keeps only the start */
function takeBack(end) {
  const current = wish?.game ?? shown?.game;
  if (!current || current.turns.length < 2 || isHeld()) return;
  const game = { ...current, turns: current.turns.slice(0, end) };
  request({ position: presentTurn(game).position, game, history: "replaceState" });
}

/**
 * @param {Game} game
 * @param {Answer} answer
 * @param {Move} [cursor]
 */
function show(game, answer, cursor) {
  shown = { game, answer };
  refused = undefined;
  const { position } = presentTurn(game);
  if (input.value === settledText) {
    input.setRangeText(position, 0, settledText.length); // which keeps a selection
    settledText = position;
  }
  link.href = `${home}#${position}`;
  document.title = `${position} · Chomp`;
  say("problem", "");
  draw(cursor);
}

/** @param {Move} [cursor] */
function draw(cursor) {
  if (shown) board.draw({ ...shown, playing: play.checked, hints: hints.checked, refused }, cursor);
  for (const id of ["undo", "new-game"]) find(id, HTMLElement).ariaDisabled = String(!shown || shown.game.turns.length < 2);
  find("pass", HTMLElement).ariaDisabled = String(!shown || onlyPoison(shown.answer.position));
}

/**
 * @param {Move} frame
 * @param {string} reason
 */
function showNothing(frame, reason) {
  shown = undefined;
  say("problem", "");
  board.drawUnsolved(frame, reason);
  draw();
}

/** @param {Problem} problem */
const complain = ({ error }) => say("problem", error + (shown ? `\nThe board below is still ${presentTurn(shown.game).position}.` : ""));

/** @param {Wish["history"]} how */
function remember(how) {
  if (shown) record(how, presentTurn(shown.game).position, { game: shown.game, playing: play.checked, hints: hints.checked });
}

/** Shows what the address and its entry in the history stand for. */
function arrive(firstView = false) {
  if (server.status?.sides) return;
  const saved = recorded();
  if (saved) {
    (saved.playing ? play : explore).checked = true;
    hints.checked = saved.hints;
    redraw();
  }
  const position = linkedPosition();
  if (position) return request({ position, game: saved?.game, history: "replaceState", firstView });
  actions++;
  wish = undefined;
  chosen = false;
  settledText = input.value;
  section.ariaBusy = "false";
  catchUp();
}

/**
 * The board to begin with. By cells, that is the largest one that is nearly square.
 * @param {Status} status
 * @returns {Status & {rows: number, cols: number}}
 */
function firstBoard({ cells, rows = 0, cols = 0, ...status }) {
  if (!cells) return { ...status, rows, cols };
  const side = Math.floor(Math.sqrt(cells));
  return { ...status, rows: side, cols: Math.floor(cells / side) };
}

/**
 * @param {Status} search
 * @param {() => boolean} superseded
 * @returns {Promise<Problem | undefined>}
 */
async function showWidest(search, superseded) {
  const status = firstBoard(search);
  const { state, rows, cols } = status;
  // The frame is the search's own, so that squares stay put as the board grows.
  const frame = { row: rows, col: state === "done" ? cols : Math.min(cols, pageLength) };
  /** @type {{openings: {cols: number}[], problem?: Problem}} */
  const solved = state === "done" ? { openings: [{ cols }] } : await getOpenings({ max_cols: frame.col });
  const widest = Math.max(0, ...solved.openings.map((board) => board.cols));
  const text = formatBoard(status, widest);
  const { value: answer, problem } = widest ? await getAnswer(text) : { problem: solved.problem };
  if (superseded() || mayPass(problem)) return problem;
  if (answer) {
    const game = gameFrom(answer, text, frame);
    show(game, answer, !isShown(answer) && state === "done" ? sight(game, answer, true) : undefined);
  } else {
    showNothing(frame, whyNoBoard(status, problem));
    if (problem?.kind === "unreadable") complain(problem);
  }
}

/**
 * @param {Status} status
 * @param {Problem | undefined} problem
 */
function whyNoBoard({ disputed, damaged, positions_uncollected }, problem) {
  if (disputed) return "The database has a dispute, so it gives no answers.";
  if (damaged || problem?.kind === "damaged") return "The database is damaged. Type a position to try.";
  if (problem?.kind === "unreadable") return "No board can be shown. Type a position to try.";
  return positions_uncollected > 0 ? "The results are on the search's workers, and not here." : "No board is solved yet.";
}

/**
 * Asks again about the position on show, which another database may not hold.
 * @param {Game} game
 * @param {() => boolean} superseded
 * @returns {Promise<Problem | undefined>}
 */
async function confirmShown(game, superseded) {
  const { position } = presentTurn(game);
  const { value: answer, problem } = await getAnswer(position);
  if (superseded() || mayPass(problem)) return problem;
  if (problem) {
    wish ??= { position, game, history: "replaceState" };
    showNothing(game.frame, "This database has no answer for the position.");
  } else {
    shown = { game, answer };
    if (moveFailed && !wish) say("problem", "");
    draw();
  }
}

/** The edition of the database in which the position on show was last confirmed. */
let confirmed = "";

const catchUp = follow(() => `${actions} ${wish || !chosen ? reach() : edition()}`, async (status) => {
  if (status.sides) return true;
  if (busy()) return false;
  const [mine, now] = [actions, edition()];
  const superseded = () => mine !== actions;
  if (!chosen) return !mayPass(await showWidest(status, superseded));
  if (shown && confirmed !== now && mayPass(await confirmShown(shown.game, superseded))) return false;
  if (superseded()) return false;
  confirmed = now;
  return !wish || !mayPass(await grant(wish, superseded));
});

/** @param {Move} [cursor] */
function changeOptions(cursor) {
  if (shown && !chosen) {
    chosen = true;
    actions++;
  }
  draw(cursor);
  remember("replaceState");
  redraw();
}

find("ask", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  request({ position: input.value, history: "pushState" });
};
play.onchange = explore.onchange = () => {
  hints.checked = !play.checked;
  changeOptions(poison);
};
hints.onchange = () => changeOptions(hints.checked ? shown?.answer.winning_moves[0] : undefined);
find("undo", HTMLElement).onclick = () => takeBack(-1);
find("new-game", HTMLElement).onclick = () => takeBack(1);
find("pass", HTMLElement).onclick = (event) => isRepeat(event) || move();
addEventListener("keydown", (event) => {
  const typing = event.target === input && input.value !== settledText;
  if (event.key?.toLowerCase() !== "u" || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault(); // no position is written with a U
  takeBack(-1);
});
addEventListener("popstate", () => arrive());
draw();
arrive(true);
