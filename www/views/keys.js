// The keys that work all over a session, and what a second click does.

import { afterJump, expectsCursor, stepToSurvivor } from "www/model/selection.js";
import { canRun, state } from "www/model/state.js";
import { resetDraft, toggleSelected, typeDigit } from "www/model/what-if.js";

function escape() {
  if (state.halfTyped) state.halfTyped = "";
  else if (state.draft) resetDraft();
  else Object.assign(state, { selection: null, step: null });
}

/** @param {() => void} act */
const inHexView = (act) => () => {
  document.getElementById("hex")?.focus();
  afterJump(act);
};

/** @param {string} key @returns {(() => void) | undefined} */
function actionOf(key) {
  if (key === "n" || key === "p") return inHexView(() => stepToSurvivor(key === "n" ? 1 : -1));
  if (key === "g") return () => document.getElementById("go-to")?.focus();
  if (key === "?") return () => (state.dialog = "keys");
  if (key === "Escape") return () => afterJump(escape);
  if (!expectsCursor() || !canRun()) return undefined;
  if (key === "t") return inHexView(toggleSelected);
  return /^[\da-f]$/i.test(key) ? inHexView(() => typeDigit(key.toLowerCase())) : undefined;
}

addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const fields = "input:not([type=checkbox], [type=range]), textarea, select, dialog";
  const isTaken =
    (target instanceof Element && target.closest(fields)) || document.querySelector(":popover-open");
  const action = isTaken || ctrlKey || metaKey || altKey || state.screen !== "session" ? null : actionOf(key);
  if (!action) return;
  event.preventDefault();
  action();
});

// The second click of a double click would repeat the first, or land on the button that took its place.
addEventListener(
  "click",
  (event) => {
    const button = event.target instanceof Element && event.target.closest("button:not([data-repeats])");
    if (!button || event.detail < 2) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
