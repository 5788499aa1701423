// The other crashes that the search, a what-if or a sweep has met.

import { h } from "www/lib/dom.js";
import { counted, visible } from "www/lib/format.js";
import { download } from "www/model/download.js";
import { backend, canRun, complain, isOpen, state } from "www/model/state.js";
import { backtrace, evidence } from "www/views/backtrace.js";
import { otherCrashName } from "www/views/parts.js";

/** @import { Outcome, Signature } from "../wire.js" */

/** Leads from an experiment's outcome to the card of its crash. @param {Outcome} outcome */
export function openCrashButton(outcome) {
  if (outcome.kind !== "other_crash") return null;
  const open = async () => {
    const otherCrash = await backend.crash(outcome.hash);
    Object.assign(state, { otherCrash, panel: "crash", summoned: { view: "other_crash" } });
  };
  return h("button.link", { "aria-label": "Open the crash", onclick: () => open().catch(complain) }, "Open");
}

/** @param {Signature} signature @param {number | undefined} size Of the search's smallest candidate for it. */
function card(signature, size) {
  const { hash } = signature;
  const unfolded = state.otherCrash?.signature.hash === hash ? state.otherCrash : null;
  const unfold = async () => (state.otherCrash = unfolded ? null : await backend.crash(hash));
  const what_if = size === undefined ? state.finds[hash] : null;
  const origin =
    size === undefined ? "met in a what-if" : `met at ${counted(size, state.overview?.unit ?? "change")}`;
  const minimize = () => backend.sendOnce({ type: "minimize_other", hash, what_if });
  return h(
    "li.card",
    { key: hash, class: unfolded && "unfolded" },
    h("p", null, h("b", null, visible(otherCrashName(signature)))),
    h("p.muted", null, h("code", null, hash), ` · ${origin}`),
    h(
      "p.buttons",
      null,
      h(
        "button.small",
        { "aria-expanded": unfolded !== null, onclick: () => unfold().catch(complain) },
        "Frames",
      ),
      isOpen() && [
        what_if !== undefined && h("button.small", { disabled: !canRun(), onclick: minimize }, "Minimize"),
        size !== undefined &&
          h("button.small", { onclick: () => download("file", { kind: "other_crash", hash }) }, "Download"),
      ],
    ),
    unfolded && [backtrace(unfolded), evidence(unfolded)],
  );
}

/** Those of the search come first. Someone who follows the owner sees the one that the owner has opened. */
export function otherCrashCards() {
  const { other_crashes = [], signatures = [] } = state.overview ?? {};
  const isOnlyTried = (/** @type {Signature} */ { hash }) =>
    (hash in state.finds || hash === state.otherCrash?.signature.hash) &&
    !other_crashes.some(([met]) => met.hash === hash);
  return [
    ...other_crashes.map(([signature, size]) => card(signature, size)),
    ...signatures.filter(isOnlyTried).map((signature) => card(signature, undefined)),
  ];
}
