// The live page.

import { connect } from "www/backend/live.js";
import { recall, remember } from "www/lib/storage.js";
import { readAddress } from "www/model/address.js";
import { receive } from "www/model/session.js";
import { start } from "www/model/start.js";
import { state } from "www/model/state.js";
import "www/views/app.js";

function begin() {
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
}

// browser-check.js takes it away from a browser that is too old.
if (document.querySelector("uf-app")) begin();
