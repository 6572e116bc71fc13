// Starts the explorer, and keeps it abreast of a running search.

import { getStatus } from "./api.js";
import { say } from "./dom.js";
import { hasPosition, load } from "./game.js";
import { pageLength } from "./grid.js";
import { plural } from "./notation.js";
import { showOpenings } from "./openings.js";
import { percentDone, showProgress } from "./progress.js";

/** @import {Status} from "./api.js" */

const pollMs = 1000;

/**
 * The last status that the server gave.
 * @type {Status | undefined}
 */
let latest;

function linkedPosition() {
  const text = location.hash.slice(1);
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // the server will say what is wrong with it
  }
}

/**
 * With no position asked for, it shows the largest solved board that fits a page.
 * @param {Status} status
 */
async function fill(status) {
  const solved = showOpenings(status);
  if (hasPosition()) return;
  if (linkedPosition()) return load(linkedPosition(), "replaceState");
  const board = status.state === "done" ? { rows: status.rows, cols: Math.min(status.cols, pageLength) } : (await solved).at(-1);
  if (hasPosition()) return;
  if (board) await load(`${board.rows}x${board.cols}`, "replaceState");
  else say("verdict", "No board is solved yet.");
}

/** @param {Status} status */
function showStatus(status) {
  const solved = status.state === "done" ? "all solved" : `${percentDone(status)} solved`;
  say("summary", `${status.rows}×${status.cols} · ${plural(status.positions, "position")} · ${status.damaged ? "damaged" : solved}`);
  say("trouble", status.damaged ? `The database is damaged, and nothing is answered from the damaged part: ${status.damaged.join("; ")}` : "");
  showProgress(status);
  const begun = latest?.blocks_done === 0 && status.blocks_done > 0;
  if (begun || status.state !== latest?.state) fill(status);
  latest = status;
}

async function poll() {
  if (!document.hidden || !latest) {
    const { value, problem } = await getStatus();
    if (value) showStatus(value);
    else say("trouble", `This page may be out of date: ${problem.error}. A coordinator exits when it is done, unless it has --stay.`);
  }
  if (!latest || latest.state === "running") setTimeout(poll, pollMs);
}

addEventListener("hashchange", () => linkedPosition() && load(linkedPosition(), "replaceState"));
poll();
