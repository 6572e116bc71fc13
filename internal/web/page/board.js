// Draws a game: the board, the verdict and the winning bites. Nothing here changes
// size from one turn to the next, so no control comes to lie where another was.

import { element, find, say, showList } from "./dom.js";
import { isRepeat } from "./gesture.js";
import { Grid } from "./grid.js";
import { bite, formatMove, formatPosition, has, onlyPoison, plural, typeset } from "./notation.js";
import { parsePosition } from "./parse.js";

/**
 * @import {Answer, Move} from "./api.js"
 * @import {Game, Turn} from "./game.js"
 *
 * @typedef {object} Scene
 * @property {Game} game
 * @property {Answer} answer a position is only ever shown with the server's answer for it
 * @property {boolean} playing
 * @property {boolean} hints
 * @property {string} [refused] a later question, which has no answer
 */

const meanings = {
  P: "A P-position: with best play, the previous player wins.",
  N: "An N-position: with best play, the next player wins.",
};

/** A longer name would crowd out the verdict. */
const longestName = 24;

export class Board {
  #grid;
  #choose;
  /** @type {number[]} */
  #position = [];
  /**
   * The position a turn ago, to show what has been eaten.
   * @type {number[]}
   */
  #before = [];
  /** @type {Move[]} */
  #marked = [];

  /** @param {(at: Move) => void} choose */
  constructor(choose) {
    this.#choose = choose;
    this.#grid = new Grid(find("board", HTMLElement), {
      label: "Board",
      square: (at) => this.#square(at),
      choose,
      point: (at) => this.#preview(at),
    });
  }

  /**
   * @param {Scene} scene
   * @param {Move} [cursor] a square to bring into view
   */
  draw(scene, cursor) {
    const { game: { turns, frame }, answer, playing, hints, refused } = scene;
    const turn = turns[turns.length - 1];
    this.#position = answer.position;
    this.#before = parsePosition((turns.at(-2) ?? turn).position);
    this.#marked = hints && !refused ? answer.winning_moves : [];
    this.#grid.draw(frame, cursor);
    if (refused) return this.#tell(undefined, `No answer for ${refused}.`, "");
    this.#tell(hints ? answer.outcome : undefined, verdict(scene, turn), story(turn, playing && !onlyPoison(answer.position)));
  }

  /**
   * Holds the place of a board that has no answer.
   * @param {Move} frame
   * @param {string} reason
   */
  drawUnsolved(frame, reason) {
    this.#position = [];
    this.#marked = [];
    this.#grid.draw(frame);
    this.#tell(undefined, reason, "");
  }

  reveal() {
    this.#grid.reveal();
  }

  focus() {
    this.#grid.focus();
  }

  /**
   * @param {Answer["outcome"] | undefined} outcome
   * @param {string} verdict
   * @param {string} story
   */
  #tell(outcome, verdict, story) {
    say("outcome", outcome ?? "");
    say("verdict", verdict);
    say("story", story || (outcome ? meanings[outcome] : ""));
    showList("bites", this.#marked.map((at) => this.#biteButton(at)));
  }

  /** @param {Move} at */
  #biteButton(at) {
    const title = ` leaves ${formatPosition(bite(this.#position, at))}`;
    const button = element("button", { title }, element("b", {}, formatMove(at)), title);
    button.onclick = (event) => {
      if (isRepeat(event)) return;
      this.focus(); // the button is about to go
      this.#choose(at);
    };
    button.onpointerenter = button.onfocus = () => this.#preview(at);
    button.onpointerleave = button.onblur = () => this.#preview(undefined);
    return button;
  }

  /** @param {Move} at */
  #square(at) {
    const name = `row ${at.row}, column ${at.col}`;
    if (this.#position.length === 0) return { className: "unsolved", label: `${name}, no answer` };
    if (!has(this.#position, at)) return { className: has(this.#before, at) ? "crumbs" : "eaten", label: `${name}, eaten` };
    if (at.row === 1 && at.col === 1) return { className: "poison", label: `${name}, poison`, text: "×" };
    const wins = this.#marked.some(({ row, col }) => row === at.row && col === at.col);
    if (wins) return { className: "chocolate wins", label: `${name}, winning bite` };
    return { className: "chocolate", label: name };
  }

  /** @param {Move | undefined} from */
  #preview(from) {
    const bites = from !== undefined && from.row + from.col > 2;
    for (const [square, at] of this.#grid.squares) square.classList.toggle("doomed", bites && at.row >= from.row && at.col >= from.col);
  }
}

/** @param {Turn} turn */
const unanswered = ({ yours, reply }) => yours !== undefined && reply === undefined;

/**
 * @param {Scene} scene
 * @param {Turn} turn
 */
function verdict({ answer, playing, hints }, turn) {
  if (onlyPoison(answer.position)) {
    if (!playing || !turn.played) return "Only the poison is left. The player to move loses.";
    return unanswered(turn) ? "You win: the database must eat the poison." : "You lose: only the poison is left.";
  }
  if (!hints) return "Your move.";
  const bites = plural(answer.winning_moves.length, "winning bite");
  if (playing) return answer.outcome === "N" ? `Your move. You have ${bites}.` : "Your move. Every bite loses.";
  const where = turn.position.length <= longestName ? `On ${typeset(turn.position)}` : "Here";
  return answer.outcome === "N" ? `${where} the player to move wins, with ${bites}.` : `${where} the player to move loses.`;
}

/**
 * @param {Turn} turn
 * @param {boolean} inPlay
 */
function story(turn, inPlay) {
  const sentences = [];
  if (turn.yours) sentences.push(`You bit ${formatMove(turn.yours)}.`);
  if (turn.reply) sentences.push(`The database bit ${formatMove(turn.reply)}.`);
  if (inPlay && unanswered(turn)) sentences.push("You have now changed sides. To keep yours, let the database move.");
  return sentences.join(" ");
}
