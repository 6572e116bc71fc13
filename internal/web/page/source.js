// Where answers come from: chomp's JSON API, or the published files beside the page.

import * as api from "./api.js";
import * as published from "./published.js";

export const isPublished = document.documentElement.dataset.source === "published";

export const { getStatus, getAnswer, getOpenings } = isPublished ? published : api;
