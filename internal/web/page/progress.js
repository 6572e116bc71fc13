// How far the search has come, by layer and by worker.

import { element, find } from "./dom.js";
import { count, duration, roughly } from "./notation.js";
import { server, watch } from "./server.js";
import { isPublished } from "./source.js";

/** @import {Status, Worker} from "./api.js" */

/**
 * Rounds down, so that 100% means finished.
 * @param {Status} status
 */
export function percentDone({ state, positions, positions_done }) {
  return `${Math.min(Math.floor((1000 * positions_done) / positions) / 10, state === "done" ? 100 : 99.9)}%`;
}

/** @param {Status} status */
function showProgress(status) {
  const live = status.workers.some((worker) => worker.state);
  const section = find("progress", HTMLElement);
  // Once shown, it stays at its size, so that the page does not jump as the search ends.
  if (!isPublished && (status.state !== "done" || live)) section.hidden = false;
  if (status.state === "running") section.classList.add("followed");
  showFigures(status);
  showBar(status);
  const openLayers = server.silence ? [] : (status.open_layers ?? []);
  showTable("layers", ["Layer", "In work", "Ready"], openLayers.map(({ layer, leased, ready }) => [layer, leased, ready].map(count)));
  const headings = live ? ["Worker", "Blocks done", "State", "Threads", "In work"] : ["Worker", "Blocks done"];
  showTable("workers", headings, status.workers.map((worker) => workerRow(worker).slice(0, headings.length)));
}

/**
 * What a worker was doing when the server was last heard is not what it is doing.
 * @param {Worker} worker
 */
function workerRow({ name, blocks_computed, state = "away", threads = 0, leases = 0 }) {
  const present = server.silence ? [server.finished ? "finished" : "not known", "–", "–"] : [state, count(threads), count(leases)];
  return [name, count(blocks_computed), ...present];
}

/** @param {Status} status */
function showFigures(status) {
  const { state, waiting, positions_per_second: rate, seconds_left: left } = status;
  const { blocks = 0, blocks_done = 0, layers = 0, layers_done = 0 } = status;
  const unknown = state === "unknown" || (server.silence && state !== "done");
  const advancing = state === "running" && !waiting && !unknown;
  const figures = [
    ["State", unknown ? "not known" : waiting ? "waiting" : state],
    ["Positions solved", percentDone(status)],
    ["Blocks done", `${count(blocks_done)} of ${count(blocks)}`],
    ["Layers done", `${count(layers_done)} of ${count(layers)}`],
    ["Positions a second", advancing && rate ? roughly(rate) : "–"],
    ["Time left", advancing && left ? duration(left) : "–"],
  ];
  const terms = figures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  find("figures", HTMLElement).replaceChildren(...terms);
}

/** @param {Status} status */
function showBar(status) {
  const bar = find("solved-bar", HTMLElement);
  bar.style.setProperty("--done", percentDone(status));
  bar.ariaLabel = `${percentDone(status)} of the positions are solved`;
}

/**
 * @param {string} id
 * @param {string[]} headings
 * @param {string[][]} rows
 */
function showTable(id, headings, rows) {
  find(id, HTMLElement).replaceChildren(element("table", {},
    element("thead", {}, element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map((text) => element("td", {}, text)))))));
}

watch(() => server.status && showProgress(server.status));
