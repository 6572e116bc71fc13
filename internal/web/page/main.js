// Starts the explorer. Each part watches the server for itself.

import "./citation.js";
import { find, say } from "./dom.js";
import "./game.js";
import "./headline.js";
import { watchPauses } from "./host.js";
import "./openings.js";
import "./progress.js";
import "./solid.js";
import { poll } from "./server.js";

watchPauses((note) => say("pause", note));

if (location.protocol === "file:") find("how-to-serve", HTMLElement).hidden = false;
else poll();
