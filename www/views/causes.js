// Other sets of changes that give the same crash.

import { h } from "www/lib/dom.js";
import { address, counted, visible } from "www/lib/format.js";
import { download } from "www/model/download.js";
import { showByte } from "www/model/selection.js";
import { canRun, isOpen } from "www/model/state.js";
import { tryMask } from "www/model/what-if.js";

/** @import { Cause, Report } from "../wire.js" */

const [SHOWN_PLACES, PLACES_IN_ANSWER] = [12, 3];

/** @param {Cause} cause @param {number} most */
function places({ survivors, unlisted }, most) {
  const all = [...new Map(survivors.map((survivor) => [survivor.column, survivor])).values()];
  const link = (/** @type {(typeof all)[0]} */ { column, offset, field, text }) =>
    h(
      "button.link",
      { onclick: () => showByte(column) },
      visible(field?.name ?? (text ? `${text.line}:${text.column}` : address(offset))),
    );
  return h("span.places", null, all.slice(0, most).map(link), (unlisted > 0 || all.length > most) && "…");
}

/** @param {Cause} cause @param {number} index */
export const causeCard = (cause, index) =>
  h(
    "li.card",
    null,
    h(
      "p",
      null,
      h("b", null, counted(cause.bits, "bit")),
      ` that ${cause.bits === 1 ? "gives" : "give"} the same crash`,
    ),
    places(cause, SHOWN_PLACES),
    isOpen() &&
      h(
        "p.buttons",
        null,
        h("button.small", { disabled: !canRun(), onclick: () => tryMask(cause.mask) }, "Try it"),
        h("button.small", { onclick: () => download("file", { kind: "cause", index }) }, "Download"),
      ),
  );

/**
 * Beside the answer, since a fix that goes by the survivors alone may leave the crash in place.
 * @param {Report | null} report
 */
export function otherCauses(report) {
  const [first, ...rest] = report?.causes ?? [];
  if (!first) return null;
  return h(
    "p.other-causes",
    null,
    h("b", null, rest.length > 0 ? `${rest.length + 1} other causes.` : "A second cause."),
    ` The same crash also comes from ${counted(first.bits, "other bit")}, at `,
    places(first, PLACES_IN_ANSWER),
    ". A fix must cover ",
    rest.length > 0 ? "them all; the Crash tab lists them." : "both.",
  );
}
