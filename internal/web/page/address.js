// The address names the position. Its entry in the browser's history holds the rest
// of the game, for Back, Forward and a reload.

/**
 * @import {Game} from "./game.js"
 * @typedef {{game: Game, playing: boolean, hints: boolean}} Saved
 */

/** The page's address, less any password: fetch refuses one, and a link must not pass it on. */
export const home = location.origin + location.pathname;

export function linkedPosition() {
  const text = location.hash.slice(1);
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // the server will say what is wrong with it
  }
}

/** @returns {Saved | null} */
export const recorded = () => history.state;

/**
 * @param {"pushState" | "replaceState"} how
 * @param {string} position
 * @param {Saved} saved
 */
export function record(how, position, saved) {
  history[position === linkedPosition() ? "replaceState" : how](saved, "", `#${position}`);
}
