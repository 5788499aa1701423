// The HTML report: the same views, on data that lies in the document.

import { unpack } from "www/backend/offline.js";
import { start } from "www/model/start.js";
import { state } from "www/model/state.js";
import "www/views/app.js";

/** @type {import("./backend.js").Bundle} */
const bundle = JSON.parse(document.getElementById("bundle")?.textContent ?? "");
state.connection = { kind: "offline" };
state.overview = bundle.overview;
state.screen = "session";
start(unpack(bundle));
