// The outputs of the target and of its reference, side by side at their first difference.

import { h } from "www/lib/dom.js";
import { visible } from "www/lib/format.js";

/** @import { Disagreement, OutputRow } from "../wire.js" */

/** @param {string | null} text */
const cell = (text) => h("td", null, text === null ? h("i.muted", null, "ended") : visible(text));

/** @param {OutputRow} row */
const drawRow = ({ place, target, reference, differs }) =>
  h(
    "tr",
    { class: differs ? "differs" : null },
    h("th", { scope: "row" }, visible(place), differs && " ≠"),
    cell(target),
    cell(reference),
  );

/** @param {Disagreement | undefined} found */
export function disagreement(found) {
  if (!found) return null;
  const { status, reference_status, rows } = found;
  const headings = [
    "At",
    status === null ? "The target crashes" : `Target, status ${status}`,
    reference_status > 128 ? "The reference crashes" : `Reference, status ${reference_status}`,
  ];
  return h(
    "div.verification",
    { role: "group", "aria-label": "The target beside the reference" },
    rows.length === 0
      ? h("p", null, headings.slice(1).join(". "), ".")
      : h(
          "table.outputs",
          null,
          h(
            "thead",
            null,
            h(
              "tr",
              null,
              headings.map((it) => h("th", { scope: "col" }, it)),
            ),
          ),
          h("tbody", null, rows.map(drawRow)),
        ),
  );
}
