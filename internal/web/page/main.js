// Starts the explorer. Each part watches the server for itself.

import "./game.js";
import "./headline.js";
import "./openings.js";
import "./progress.js";
import "./solid.js";
import { poll } from "./server.js";

poll();
