// The live page.

import { connect } from "./backend/live.js";
import { recall, remember } from "./lib/storage.js";
import { readAddress } from "./model/address.js";
import { receive } from "./model/session.js";
import { start } from "./model/start.js";
import { state } from "./model/state.js";
import "./views/app.js";

// The token leaves the address at once, so that it is not copied along with a selection.
const linked = readAddress().get("token");
if (linked) {
  remember("sessionStorage", "token", linked);
  const rest = readAddress();
  rest.delete("token");
  history.replaceState(null, "", `#${rest}`);
}
addEventListener("hashchange", () => readAddress().has("token") && location.reload());

const token = linked ?? recall("sessionStorage", "token");
if (token) start(connect(token, state.name, receive));
else state.connection = { kind: "no_token" };
