// The tabs beside the hex view.

import { define, h } from "www/lib/dom.js";
import { capitalized } from "www/lib/format.js";
import { PANELS } from "www/model/people.js";
import { state } from "www/model/state.js";
import "www/views/byte.js";
import "www/views/crash.js";
import "www/views/notes.js";

/** @param {KeyboardEvent} event */
function moveBetweenTabs({ key }) {
  const step = key === "ArrowRight" ? 1 : key === "ArrowLeft" ? PANELS.length - 1 : 0;
  if (step === 0) return;
  state.panel = PANELS[(PANELS.indexOf(state.panel) + step) % PANELS.length];
  document.getElementById(`tab-${state.panel}`)?.focus();
}

/** @param {string} panel */
function tab(panel) {
  const [isShown, notes] = [panel === state.panel, state.overview?.notes.length ?? 0];
  return h(
    "button",
    {
      id: `tab-${panel}`,
      role: "tab",
      "aria-selected": isShown,
      tabindex: isShown ? 0 : -1,
      onclick: () => (state.panel = panel),
    },
    capitalized(panel),
    panel === "notes" && notes > 0 && h("span.count", null, notes),
  );
}

define("uf-side", () => () => [
  h("div.tabs", { role: "tablist", "aria-label": "Details", onkeydown: moveBetweenTabs }, PANELS.map(tab)),
  // Hidden panels stay, so that a half-written note does too.
  PANELS.map((panel) =>
    h(`uf-${panel}.panel`, {
      role: "tabpanel",
      tabindex: 0,
      "aria-labelledby": `tab-${panel}`,
      hidden: panel !== state.panel,
    }),
  ),
]);
