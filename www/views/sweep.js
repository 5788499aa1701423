// What each of a byte's 256 values does.

import { h } from "www/lib/dom.js";
import { counted, hex } from "www/lib/format.js";
import { typeByte } from "www/model/what-if.js";
import { outcomeWords } from "www/views/parts.js";

/** @import { Cell, Outcome } from "../wire.js" */

const MAX_RANGES = 4;
const LABELS = {
  same_crash: "Same crash",
  other_crash: "Another crash",
  clean_exit: "No crash",
  timeout: "Timeout",
};
const MARKS = { same_crash: "●", other_crash: "◆", clean_exit: "", timeout: "…" };

/** Names a set of values by their ranges, or by the bits that they share. @param {number[]} values Rising. */
function describe(values) {
  const starts = values.filter((value) => !values.includes(value - 1));
  const ends = values.filter((value) => !values.includes(value + 1));
  if (starts.length <= MAX_RANGES) {
    /** @param {(value: number) => unknown} write */
    const ranges = (write) =>
      starts.map((start, index) => [...new Set([start, ends[index]])].map(write).join("–")).join(", ");
    return [ranges((value) => `0x${hex(value)}`), " ", h("span.muted.whole", null, `(${ranges(String)})`)];
  }
  const pattern = [7, 6, 5, 4, 3, 2, 1, 0].map((bit) => {
    const seen = new Set(values.map((value) => (value >> bit) & 1));
    return seen.size === 1 ? [...seen][0] : "x";
  });
  const isExact = 2 ** pattern.filter((digit) => digit === "x").length === values.length;
  return counted(values.length, "value") + (isExact ? `, the bits ${pattern.join("")}` : "");
}

/** @param {Outcome[]} outcomes @param {Cell} cell @param {number} column */
export function sweepGrid(outcomes, { seed, result }, column) {
  const summary = Object.entries(LABELS).map(([kind, label]) => {
    const values = outcomes.flatMap((outcome, value) => (outcome.kind === kind ? value : []));
    return (
      values.length > 0 &&
      h(
        "li",
        null,
        h("span.outcome", { class: kind }, h("b", null, label)),
        " ",
        h("span.code", null, describe(values)),
      )
    );
  });

  /** @param {number} value */
  function square(value) {
    const { verdict, detail } = outcomeWords(outcomes[value]);
    const { kind } = outcomes[value];
    return h(
      "i",
      {
        class: [kind, value === result && "current"].filter(Boolean).join(" "),
        title: `0x${hex(value)} (${value}): ${verdict} ${detail}${value === seed ? ", as in the seed" : ""}`,
        onclick: () => typeByte(column, value),
      },
      value === seed ? "s" : MARKS[kind],
    );
  }
  const nibbles = Array.from({ length: 16 }, (_, nibble) => nibble);
  return h(
    "div.sweep",
    null,
    h("ul", { "aria-label": "What the values do" }, summary),
    h(
      "div.squares",
      { role: "img", "aria-label": "All 256 values, as listed above" },
      h("span"),
      nibbles.map((low) => h("span", null, hex(low, 1))),
      nibbles.map((high) => [h("span", null, hex(high * 16)), nibbles.map((low) => square(high * 16 + low))]),
    ),
  );
}
