// Sets the model going, for the live page and the report alike.

import { effect } from "../lib/reactive.js";
import { keepAddress, selectFromAddress } from "./address.js";
import { keepFetching } from "./fetching.js";
import { shareView } from "./people.js";
import { openAtFirstSurvivor } from "./selection.js";
import { obeyAddress } from "./session.js";
import { isBusy, setBackend, state } from "./state.js";
import { runDrafts } from "./what-if.js";

/** @param {import("../backend.js").Backend} backend */
export function start(backend) {
  setBackend(backend);
  if (state.overview) selectFromAddress();
  addEventListener("hashchange", obeyAddress);
  keepAddress();
  keepFetching();
  runDrafts();
  shareView();
  openAtFirstSurvivor();
  effect(() => {
    if (isBusy()) state.report = state.sweep = null;
  });
}
