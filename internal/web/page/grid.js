// A grid of squares for mouse, finger and keyboard. It holds one page of rows and
// columns at a time, so a board may be a million squares long.

import { element } from "./dom.js";
import { isRepeat } from "./gesture.js";
import { count } from "./notation.js";

/**
 * @import {Move} from "./api.js"
 * @typedef {"row" | "col"} Axis
 * @typedef {{className: string, label: string, text?: string}} Square
 *
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {(at: Move) => Square} square
 * @property {(at: Move) => void} choose
 * @property {(at: Move | undefined) => void} point the square under the pointer or the focus
 * @property {() => void} [turned] another page has been drawn
 */

export const pageLength = 50;

/** @type {Record<string, Partial<Move> | undefined>} */
const keySteps = {
  ArrowUp: { row: -1 }, ArrowDown: { row: 1 }, ArrowLeft: { col: -1 }, ArrowRight: { col: 1 },
  Home: { col: -Infinity }, End: { col: Infinity },
};

/** @param {number} n */
const pageStart = (n) => n - ((n - 1) % pageLength);

/** @type {(n: number, first: number) => boolean} */
const isOnPage = (n, first) => first <= n && n < first + pageLength;

/**
 * Where a page starts that shows a row or a column, and a margin before it. It stays if it can.
 * @type {(n: number, first: number, size: number, margin: number) => number}
 */
function firstAround(n, first, size, margin) {
  if (size > pageLength && isOnPage(n, first) && isOnPage(Math.max(1, n - margin), first)) return first;
  return Math.max(1, Math.min(n - pageLength / 2, size - pageLength + 1));
}

export class Grid {
  #options;
  #table;
  #scroller;
  #pagers;
  /** @type {Move} */
  #size = { row: 0, col: 0 };
  /**
   * The one square that Tab stops at. It is always on the page.
   * @type {Move}
   */
  #cursor = { row: 1, col: 1 };
  /**
   * The first square of the page.
   * @type {Move}
   */
  #first = { row: 1, col: 1 };
  /** @type {Map<HTMLElement, Move>} */
  #squares = new Map();
  /** The page that those squares were made for. */
  #laidOut = "";

  /**
   * @param {HTMLElement} container
   * @param {GridOptions} options
   */
  constructor(container, options) {
    this.#options = options;
    const table = (this.#table = element("table", { role: "grid", ariaLabel: options.label }));
    this.#pagers = [this.#newPager("row", "Rows"), this.#newPager("col", "Columns")];
    this.#scroller = element("div", { className: "scroller", onscroll: () => this.#fadeEdge() }, table);
    container.append(...this.#pagers.map((pager) => pager.bar), this.#scroller);
    addEventListener("resize", () => this.#fadeEdge());

    /** @param {Event} event */
    const squareOf = (event) => this.#squares.get(/** @type {HTMLElement} */ (event.target));
    table.addEventListener("click", (event) => {
      const at = squareOf(event);
      if (!at || isRepeat(event)) return;
      this.#cursor = at;
      options.choose(at);
    });
    table.addEventListener("keydown", (event) => this.#press(event));
    table.addEventListener("pointerover", (event) => options.point(squareOf(event)));
    table.addEventListener("pointerleave", () => options.point(undefined));
    table.addEventListener("focusout", () => options.point(undefined));
  }

  /** The first and last squares of the page. */
  get page() {
    const first = this.#first;
    return { first, last: this.#within({ row: first.row + pageLength - 1, col: first.col + pageLength - 1 }) };
  }

  /** @returns {ReadonlyMap<HTMLElement, Move>} */
  get squares() {
    return this.#squares;
  }

  /**
   * @param {Move} size the last row and column
   * @param {Move} [cursor] a square to bring into view, with those before it: a bite leaves them
   */
  draw(size, cursor) {
    this.#size = size;
    this.#cursor = this.#within(cursor ?? this.#cursor);
    const margin = cursor ? 1 : 0;
    /** @param {Axis} axis */
    const first = (axis) => firstAround(this.#cursor[axis], this.#first[axis], size[axis], margin);
    this.#first = { row: first("row"), col: first("col") };
    this.#paint(cursor !== undefined);
  }

  /** Scrolls the window, if the cursor is outside it. */
  reveal() {
    const square = this.#table.querySelector('[tabindex="0"]');
    const { top = 0, bottom = 0 } = square?.getBoundingClientRect() ?? {};
    if (top < 0 || bottom > innerHeight) square?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {boolean} scroll to the cursor */
  #paint(scroll) {
    const focused = this.#table.contains(document.activeElement);
    const size = this.#size;
    if (this.#laidOut !== JSON.stringify(this.page)) this.#layOut();
    for (const [square, at] of this.#squares) {
      const { className, label, text = "" } = this.#options.square(at);
      Object.assign(square, { className, ariaLabel: label });
      if (square.textContent !== text) square.textContent = text;
    }
    // A short last page takes the room of a full one.
    this.#table.style.setProperty("--cols", String(Math.min(size.col, pageLength)));
    this.#table.style.setProperty("--rows", String(Math.min(size.row, pageLength)));
    this.#table.style.setProperty("--digits", String(String(size.row).length));
    for (const pager of this.#pagers) pager.update();
    this.#showCursor(focused, scroll);
    this.#fadeEdge();
  }

  focus() {
    this.#showCursor(true, false);
  }

  /** Squares last as long as their page: one replaced under the pointer would lose its click. */
  #layOut() {
    const { first, last } = this.page;
    this.#laidOut = JSON.stringify(this.page);
    this.#squares.clear();
    const cols = range(first.col, last.col);
    const header = element("tr", {}, element("th", {}), ...cols.map((col) => element("th", { scope: "col" }, columnLabel(col, last.col))));
    const rows = range(first.row, last.row).map((row) =>
      element("tr", {}, element("th", { scope: "row" }, String(row)), ...cols.map((col) => this.#newSquare({ row, col }))));
    this.#table.replaceChildren(header, ...rows);
  }

  /** @param {Move} at */
  #newSquare(at) {
    const square = element("td", { tabIndex: -1 });
    this.#squares.set(square, at);
    return square;
  }

  /** @param {Move} at */
  #within({ row, col }) {
    return { row: Math.max(1, Math.min(row, this.#size.row)), col: Math.max(1, Math.min(col, this.#size.col)) };
  }

  /**
   * @param {boolean} focus
   * @param {boolean} scroll within the grid: the window stays still
   */
  #showCursor(focus, scroll) {
    for (const [square, { row, col }] of this.#squares) {
      square.tabIndex = row === this.#cursor.row && col === this.#cursor.col ? 0 : -1;
      if (square.tabIndex < 0) continue;
      if (focus) square.focus({ preventScroll: true });
      if (scroll) this.#scrollTo(square);
    }
  }

  /** @param {HTMLElement} square to be in sight, with those above it and to its left */
  #scrollTo(square) {
    const scroller = this.#scroller;
    const [inner, outer] = [square.getBoundingClientRect(), scroller.getBoundingClientRect()];
    const labels = this.#table.rows[0].cells[0];
    const [left, top] = [inner.left - outer.left, inner.top - outer.top];
    const isAside = left - inner.width < labels.offsetWidth - 1 || left + inner.width > scroller.clientWidth;
    const isAboveOrBelow = top - inner.height < labels.offsetHeight - 1 || top + inner.height > scroller.clientHeight;
    if (isAside) scroller.scrollLeft += left - outer.width / 2;
    if (isAboveOrBelow) scroller.scrollTop += top - outer.height / 2;
  }

  /** A phone has no scroll bar to show that the grid goes on. */
  #fadeEdge() {
    const { scrollLeft, clientWidth, scrollWidth, classList } = this.#scroller;
    classList.toggle("goes-on", scrollLeft + clientWidth < scrollWidth - 4);
  }

  /** @param {Move} to */
  #moveCursor(to) {
    const before = this.#first;
    this.#cursor = this.#within(to);
    /** @param {Axis} axis */
    const first = (axis) => (isOnPage(this.#cursor[axis], before[axis]) ? before[axis] : pageStart(this.#cursor[axis]));
    this.#first = { row: first("row"), col: first("col") };
    if (before.row === this.#first.row && before.col === this.#first.col) {
      this.#showCursor(this.#table.contains(document.activeElement), true);
    } else {
      this.#paint(true);
      this.#options.turned?.();
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = keySteps[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (step) {
      this.#moveCursor({ row: this.#cursor.row + (step.row ?? 0), col: this.#cursor.col + (step.col ?? 0) });
      this.#options.point(this.#cursor);
      document.activeElement?.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (event.key === "Enter" || event.key === " ") {
      if (!isRepeat(event)) this.#options.choose(this.#cursor);
    } else {
      return;
    }
    event.preventDefault();
  }

  /**
   * @param {Axis} axis
   * @param {string} name
   */
  #newPager(axis, name) {
    /** @param {number} n */
    const go = (n) => this.#moveCursor({ ...this.#cursor, [axis]: n });
    /** @type {(text: string, word: string, to: (first: number) => number) => HTMLButtonElement} */
    const turner = (text, word, to) =>
      element("button", { ariaLabel: `${word} ${name.toLowerCase()}`, onclick: () => go(to(this.#first[axis])) }, text);
    const previous = turner("‹", "Previous", (first) => pageStart(Math.max(1, first - 1)));
    const next = turner("›", "Next", (first) => first + pageLength);
    const reading = element("span", { className: "quiet" });
    const jump = element("input", { type: "number", min: "1", placeholder: "Go to", ariaLabel: `${name}: go to` });
    const goThere = () => jump.value && go(Math.floor(jump.valueAsNumber));
    jump.onchange = goThere;
    jump.onkeyup = (event) => void (event.key === "Enter" && goThere()); // the same number again is no change
    const bar = element("div", { className: "pager", hidden: true }, previous, next, jump, reading);
    const update = () => {
      const { first, last } = this.page;
      bar.hidden = this.#size[axis] <= pageLength;
      reading.textContent = `${name} ${count(first[axis])}–${count(last[axis])} of ${count(this.#size[axis])}`;
    };
    return { bar, update };
  }
}

/** @type {(first: number, last: number) => number[]} */
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

/**
 * Long numbers would run together, so only every fifth is written.
 * @type {(col: number, last: number) => HTMLSpanElement}
 */
const columnLabel = (col, last) => element("span", { className: last < 100 || col % 5 === 1 ? "" : "unseen" }, String(col));
