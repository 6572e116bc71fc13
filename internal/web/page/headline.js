// What every reader must see: how the search stands, its result, and any reason for doubt.

import { find, say } from "./dom.js";
import { boardName, duration, formatChoice, plural } from "./notation.js";
import { percentDone } from "./progress.js";
import { server, watch } from "./server.js";
import { isPublished } from "./source.js";

/** @import {Status} from "./api.js" */

const hints = find("hints", HTMLInputElement);

/** @param {Status} status */
function extent(status) {
  if (status.disputed) return "disputed";
  if (status.damaged) return "damaged";
  if (status.state !== "done") return `${percentDone(status)} solved`;
  return status.positions_uncollected > 0 ? "computed, but not collected" : "all solved";
}

/**
 * It names its board, which need not be the one in view.
 * @param {Status} status
 */
function headline(status) {
  const { state, waiting, seconds_left, positions_uncollected } = status;
  const own = `The database's whole board, ${boardName(status)},`;
  if (server.result && !hints.checked) return `${own} is solved. Its openings are hidden while you play.`;
  if (server.result?.length === 0) return `${own} has no winning opening.`;
  if (server.result) return `${own} is won by ${formatChoice(server.result)}.`;
  if (state === "done" && positions_uncollected > 0) return "The search is done. To gather it, run it again without --no-collect.";
  if (state === "done") return "The search is done.";
  if (server.silence || state === "unknown") return "How the search stands is not known.";
  if (state === "stopped") return "The search is stopped.";
  if (waiting) return `The search is ${waiting}.`;
  return seconds_left ? `The search is running, with about ${duration(seconds_left)} left.` : "The search is running.";
}

function silenceWarning() {
  if (!server.status) return `Nothing can be shown: ${server.silence}.${isPublished ? "" : " The page keeps trying."}`;
  const warning = `This page is as of ${server.heardAt.toLocaleTimeString()}: ${server.silence}. It keeps trying.`;
  if (server.status.state !== "running") return warning;
  return `${warning} The search may have ended: without --stay, a coordinator exits when it is done.`;
}

watch(() => {
  const { status, silence, finished } = server;
  if (status) say("summary", `${boardName(status)} · ${extent(status)} · ${plural(status.positions, "position")}`);
  if (status) say("headline", headline(status));
  const warnings = [];
  if (silence && !finished) warnings.push(silenceWarning());
  if (status?.state === "unknown" && !silence) warnings.push(`This may be out of date: ${status.waiting}.`);
  if (status?.disputed) warnings.push(`The database has a dispute, so any answer may be wrong: ${status.disputed}`);
  const faults = status?.damaged?.join("; ");
  if (faults) warnings.push(`The database is damaged, and nothing is answered from the damaged part: ${faults}`);
  say("trouble", warnings.join("\n"));
  const farewell = "The search is done, and its server has gone. To explore further, run chomp serve on its database.";
  say("farewell", silence && finished ? farewell : "");
});
