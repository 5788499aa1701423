// Small pieces that several views draw.

import { h } from "www/lib/dom.js";
import { copyFrom } from "www/model/download.js";
import { hasSeed, state } from "www/model/state.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Outcome, Signature } from "../wire.js" */

export const STATUSES = ["new", "investigating", "duplicate", "reported", "fixed"];

const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  theme: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11v11M8 5h4.5M8 8h5.5M8 11h4.5",
  keys: "M1.5 4.5h13v7.5h-13zM4 7h.5M6.5 7H7M9 7h.5M11.5 7h.5M5 9.7h6",
  file: "M4 1.5h5.5L12.5 4.5v10H4zM9.5 1.5v3h3",
};

/** @param {keyof typeof ICONS} name */
export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: ICONS[name] }));

/** @param {keyof typeof ICONS} name @param {string} label @param {Record<string, unknown>} props */
export const iconButton = (name, label, props) =>
  h("button.quiet.square", { type: "button", "aria-label": label, title: label, ...props }, icon(name));

/** What becomes of a change that is not needed. */
export const revertedWord = () => (hasSeed() ? "Reverted" : "Removed");

/** @param {Signature} signature */
export const crashName = ({ kind, frames, culprit = 0 }) =>
  frames.length > 0 ? `${kind} in ${frames[culprit]}` : kind;

/** Where another crash would be called the same as the session's, what tells them apart is added. @param {Signature} other */
export function otherCrashName(other) {
  const own = state.overview?.crash?.signature;
  const name = crashName(other);
  if (!own || crashName(own) !== name || own.hash === other.hash) return name;
  const caller = other.frames.find((frame, index) => frame !== own.frames[index]);
  if (caller) return `${name}, from ${caller}`;
  return other.detail && other.detail !== own.detail
    ? `${name} (${other.detail})`
    : `${name}, but not the same`;
}

/** @param {Outcome} outcome */
export function outcomeWords(outcome) {
  switch (outcome.kind) {
    case "same_crash":
      return { verdict: "Same crash", detail: "" };
    case "other_crash": {
      const known = state.overview?.signatures.find(({ hash }) => hash === outcome.hash);
      return { verdict: "Another crash", detail: known ? otherCrashName(known) : outcome.hash };
    }
    case "clean_exit":
      return { verdict: "No crash", detail: `exit ${outcome.code}` };
    case "timeout":
      return { verdict: "Timeout", detail: "" };
  }
}

/** @param {Outcome} outcome */
export function outcomeBadge(outcome) {
  const { verdict, detail } = outcomeWords(outcome);
  return h(
    "span.outcome",
    { class: outcome.kind, title: detail ? `${verdict}: ${detail}` : null },
    h("b", null, verdict),
    " ",
    h("small", null, detail),
  );
}

/** Text that keeps its lines, and can be scrolled by keyboard. @param {string} label @param {Child} text */
export const lines = (label, text) =>
  h("pre.listing", { tabindex: 0, role: "group", "aria-label": label }, text);

/**
 * Such text in a narrow place, with a way to see it whole and wide.
 * @param {string} label
 * @param {Child} text
 * @param {Child} [whole]
 */
export function listing(label, text, whole = text) {
  const onclick = () => Object.assign(state, { enlarged: { label, text: whole }, dialog: "listing" });
  return h("div.excerpt", null, lines(label, text), h("button.link", { onclick }, "Enlarge"));
}

/** @param {string} label @param {string} text */
export function copyable(label, text) {
  const copy = (/** @type {Event} */ { currentTarget }) => {
    const code = /** @type {Element} */ (currentTarget).previousElementSibling;
    if (code) copyFrom(code);
  };
  return h(
    "div.copyable",
    null,
    h("code", null, text),
    h("button.small", { type: "button", onclick: copy, "aria-label": `Copy ${label}` }, "Copy"),
  );
}

/** @param {string[]} values @param {string} chosen @param {(value: string) => string} label */
export const choices = (values, chosen, label) =>
  values.map((value) => h("option", { value, selected: value === chosen }, label(value)));
