// A result that has no seed, as one file, with the bytes that matter marked.

import { h } from "www/lib/dom.js";
import { counted } from "www/lib/format.js";

/** @import { ByteRun, WholeFile } from "../wire.js" */

const TITLES = { survivor: "Matters", placeholder: "Only fills space", derived: "Recomputed" };

/**
 * @param {ByteRun} run
 * @param {boolean} isText
 */
function drawRun({ role, length, shown }, isText) {
  const text =
    shown === null ? `[${counted(length, "byte")}]` : isText ? shown : shown.replace(/..\B/g, "$& ");
  return [
    h(role === "survivor" ? "mark" : "span", { class: role, title: TITLES[role] }, text),
    !isText && " ",
  ];
}

/** @param {WholeFile} file */
function drawFile({ member, length, is_text, runs }) {
  const name = `${member ?? "The result"}, ${counted(length, "byte")}`;
  const isCut = runs.reduce((sum, run) => sum + run.length, 0) < length;
  return h(
    "figure",
    null,
    h("figcaption", null, name, runs.some(({ role }) => role !== "survivor") && "; the marked ones matter"),
    h(
      "pre",
      { tabindex: 0, role: "group", "aria-label": name },
      runs.map((run) => drawRun(run, is_text)),
      isCut && "…",
    ),
  );
}

/** @param {WholeFile[] | undefined} files */
export const wholeResult = (files) => files && h("div.whole", null, files.map(drawFile));
