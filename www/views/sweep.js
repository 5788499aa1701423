// What each of a byte's 256 values does.

import { h } from "www/lib/dom.js";
import { counted, hex } from "www/lib/format.js";
import { state } from "www/model/state.js";
import { VALUES, cancelSweep, sweep } from "www/model/sweep.js";
import { typeByte } from "www/model/what-if.js";
import { openCrashButton } from "www/views/other-crashes.js";
import { outcomeBadge, outcomeWords } from "www/views/parts.js";

/** @import { Sweep } from "../model/state.js" */
/** @import { Cell, Outcome } from "../wire.js" */

const MAX_RANGES = 4;
const MARKS = { same_crash: "●", other_crash: "◆", clean_exit: "", timeout: "…" };

/** The bits that these values share, if nothing else has them. @param {number[]} values */
function sharedBits(values) {
  const pattern = [7, 6, 5, 4, 3, 2, 1, 0].map((bit) => {
    const seen = new Set(values.map((value) => (value >> bit) & 1));
    return seen.size === 1 ? [...seen][0] : "x";
  });
  return 2 ** pattern.filter((digit) => digit === "x").length === values.length ? pattern.join("") : null;
}

/** Names every one of a set of values, by their ranges or by the bits that they share. @param {number[]} values Rising. */
function describe(values) {
  const starts = values.filter((value) => !values.includes(value - 1));
  const ends = values.filter((value) => !values.includes(value + 1));
  /** @param {(value: number) => unknown} write */
  const ranges = (write) =>
    starts.map((start, index) => [...new Set([start, ends[index]])].map(write).join("–")).join(", ");
  const inHex = ranges((value) => `0x${hex(value)}`);
  if (starts.length <= MAX_RANGES) return [inHex, " ", h("span.muted.whole", null, `(${ranges(String)})`)];
  const bits = sharedBits(values);
  return `${counted(values.length, "value")}${bits ? `, the bits ${bits}` : `: ${inHex}`}`;
}

/** A line for each crash and for each other way to end. @param {Outcome[]} outcomes */
function summary(outcomes) {
  const groups = [...Map.groupBy(outcomes.keys(), (value) => JSON.stringify(outcomes[value])).values()];
  const rank = (/** @type {number[]} */ [value]) => Object.keys(MARKS).indexOf(outcomes[value].kind);
  return groups
    .sort((one, other) => rank(one) - rank(other))
    .map((values) =>
      h(
        "li",
        null,
        outcomeBadge(outcomes[values[0]]),
        " ",
        h("span.code", null, describe(values)),
        " ",
        openCrashButton(outcomes[values[0]]),
      ),
    );
}

/** @param {number} column @param {boolean} disabled */
export function sweepButton(column, disabled) {
  const { isRunning = false, outcomes = [] } = state.sweep?.column === column ? state.sweep : {};
  const left = VALUES - outcomes.length;
  const label = left % VALUES === 0 ? `Try all ${VALUES} values` : `Try the other ${left}`;
  const onclick = () => (isRunning ? cancelSweep() : sweep(column));
  return h("button.small", { type: "button", disabled, onclick }, isRunning ? "Stop trying" : label);
}

/** @param {Sweep} sweep @param {Cell} cell */
export function sweepResults({ column, outcomes, isRunning }, { seed, result }) {
  /** @param {number} value */
  function square(value) {
    const outcome = outcomes.at(value);
    const { verdict, detail } = outcome ? outcomeWords(outcome) : { verdict: "Not tried", detail: "" };
    return h(
      "i",
      {
        class: [outcome?.kind ?? "untried", value === result && "current"].filter(Boolean).join(" "),
        title: `0x${hex(value)} (${value}): ${verdict} ${detail}${value === seed ? ", as in the seed" : ""}`,
        onclick: () => typeByte(column, value),
      },
      value === seed ? "s" : outcome && MARKS[outcome.kind],
    );
  }
  const nibbles = Array.from({ length: 16 }, (_, nibble) => nibble);
  return h(
    "div.sweep",
    null,
    outcomes.length < VALUES &&
      h(
        "p.buttons",
        null,
        h("progress", { max: VALUES, value: outcomes.length, "aria-label": "Values tried" }),
        `${isRunning ? "Tried" : "Stopped after"} ${outcomes.length} of ${VALUES}`,
      ),
    h("ul", { "aria-label": "What the values do" }, summary(outcomes)),
    h(
      "div.squares",
      { role: "img", "aria-label": "All 256 values, as listed above" },
      h("span"),
      nibbles.map((low) => h("span", null, hex(low, 1))),
      nibbles.map((high) => [h("span", null, hex(high * 16)), nibbles.map((low) => square(high * 16 + low))]),
    ),
  );
}
