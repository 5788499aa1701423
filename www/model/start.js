// Sets the model going, for the live page and the report alike.

import { effect } from "www/lib/reactive.js";
import { keepAddress, selectFromAddress } from "www/model/address.js";
import { keepFetching } from "www/model/fetching.js";
import { follow, recallName, shareView } from "www/model/people.js";
import { openAtFirstSurvivor } from "www/model/selection.js";
import { obeyAddress } from "www/model/session.js";
import { isBusy } from "www/model/situation.js";
import { setBackend, state } from "www/model/state.js";
import { stopAbandonedSweeps } from "www/model/sweep.js";
import { explainWhenFinished } from "www/model/trail.js";
import { runDrafts } from "www/model/what-if.js";

/** @param {import("../backend.js").Backend} backend */
export function start(backend) {
  setBackend(backend);
  if (state.overview) selectFromAddress();
  addEventListener("hashchange", obeyAddress);
  // A summoned view is kept in sight only until the analyst does something.
  for (const type of ["pointerdown", "wheel", "keydown"])
    addEventListener(type, () => (state.summoned = null), { capture: true, passive: true });
  keepAddress();
  keepFetching();
  runDrafts();
  stopAbandonedSweeps();
  shareView();
  follow();
  recallName();
  openAtFirstSurvivor();
  explainWhenFinished();
  effect(() => {
    if (isBusy()) state.report = state.sweep = state.step = null;
  });
}
