// The HTML report: the same views, on data that lies in the document.

import { unpack } from "./backend/offline.js";
import { start } from "./model/start.js";
import { state } from "./model/state.js";
import "./views/app.js";

/** @type {import("./backend.js").Bundle} */
const bundle = JSON.parse(document.getElementById("bundle")?.textContent ?? "");
state.connection = { kind: "offline" };
state.overview = bundle.snapshot;
state.screen = "session";
start(unpack(bundle));
