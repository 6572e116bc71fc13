// What to cite: all that identifies a result, and says where it came from.

import { find, say } from "./dom.js";
import { boardName, count, plural } from "./notation.js";
import { server, watch } from "./server.js";

/** @import {Run, Status} from "./api.js" */

/** @param {Run[]} runs in order of time */
function provenance(runs) {
  if (runs.length === 0) return "The version of chomp that computed it, and the date, are not on record.";
  const spans = [...Map.groupBy(runs, (run) => run.version)].map(([version, ofVersion]) => {
    const [first, last] = [ofVersion[0], ofVersion[ofVersion.length - 1]].map((run) => new Date(run.started).toISOString().slice(0, 10));
    return `chomp ${version} ${first === last ? `on ${first}` : `from ${first} to ${last}`}`;
  });
  return `Computed by ${spans.join(", and by ")}, in ${plural(runs.length, "run")}.`;
}

/** @param {Status} status */
function citation(status) {
  const { positions, p_positions = 0, digest, cut_from, runs = [] } = status;
  const result = `${plural(positions, "position")}, ${count(p_positions)} of them P, digest ${digest}.`;
  const origin = cut_from ? ` Cut from the board ${boardName(cut_from)}.` : "";
  return `Chomp on the board ${boardName(status)}: ${result}${origin} ${provenance(runs)}`;
}

watch(() => {
  const { status } = server;
  find("cite", HTMLElement).hidden = !status?.digest;
  if (status?.digest) say("citation", citation(status));
});
