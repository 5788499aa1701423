// The note's Figure 1, drawn live. Pointing at it, or its slider, takes the map back to that try.

import { define, h, measure, withValue } from "www/lib/dom.js";
import { clamp, counted, number } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { state } from "www/model/state.js";

/** @import { Point } from "../wire.js" */

const [LEFT, RIGHT, TOP, FLOOR, HEIGHT] = [44, 16, 6, 104, 122];
/** Below this, there is room for larger dots. */
const FEW_TRIES = 40;
const VERDICTS = { hit: "same crash", other_crash: "another crash", miss: "no crash" };
const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

/** @param {Point} point @param {string} unit */
function caption({ number: index, size, verdict, best, guess }, unit) {
  if (index === 0) return `The crash file: ${counted(size, unit)}`;
  const estimate = guess === null ? "" : `, guess ${number(guess)}`;
  return `Try ${number(index)}: ${counted(size, unit)}, ${VERDICTS[verdict]}. Best ${number(best)}${estimate}`;
}

/** A line that holds each value until the next. @param {[x: number, y: number][]} corners */
const stairs = (corners) =>
  corners.map(([x, y], index) => (index === 0 ? `M${x} ${y}` : `H${x}V${y}`)).join("");

/** Round values up to `limit`, about four of them. @param {number} limit */
function ticks(limit) {
  const magnitude = 10 ** Math.floor(Math.log10(limit / 4));
  const step = Math.max(1, ([1, 2, 5].find((factor) => limit / (factor * magnitude) <= 5) ?? 10) * magnitude);
  return Array.from({ length: Math.floor(limit / step) + 1 }, (_, index) => index * step);
}

/** Powers of ten up to `largest`, and where those are too few to read a size from, values between. @param {number} largest */
function sizeTicks(largest) {
  if (largest <= 5) return Array.from({ length: largest }, (_, index) => index + 1);
  const powers = Array.from({ length: Math.floor(Math.log10(largest)) + 1 }, (_, power) => 10 ** power);
  const sizes = largest < 100 ? powers.flatMap((power) => [power, 2 * power, 5 * power]) : powers;
  return sizes.filter((size) => size <= largest);
}

define("uf-chart", (host) => {
  const box = measure(host);
  /** The try to go back to when the pointer leaves; undefined while it is not over the chart. */
  const pointer = reactive({ before: /** @type {number | null | undefined} */ (undefined) });

  return () => {
    const { overview, scrubbed } = state;
    if (!overview) return null;
    const { chart, unit, start_changes, tries } = overview;
    const width = Math.max(box.width, LEFT + RIGHT + 1);
    const [lastTry, decades] = [Math.max(tries, 4), Math.log10(Math.max(start_changes, 2))];
    const round = (/** @type {number} */ value) => Math.round(value * 10) / 10;
    const x = (/** @type {number} */ index) => round(LEFT + ((width - LEFT - RIGHT) * index) / lastTry);
    const y = (/** @type {number} */ size) =>
      round(FLOOR - ((FLOOR - TOP) * Math.log10(clamp(size, 1, start_changes))) / decades);

    /** @param {(point: Point) => number | null | undefined} value @returns {[number, number][]} */
    const series = (value) =>
      chart.flatMap((point) => {
        const size = value(point);
        return typeof size === "number" ? [[x(point.number), y(size)]] : [];
      });
    const dots = (/** @type {string} */ verdict) =>
      series((point) => (point.verdict === verdict && point.number > 0 ? point.size : null))
        .map(([x, y]) => `M${x} ${y}h0`)
        .join("");
    const band = [
      ...series(({ interval }) => interval?.[1]),
      ...series(({ interval }) => interval?.[0]).reverse(),
    ];
    const sizes = sizeTicks(start_changes);

    const shownIndex =
      scrubbed === null ? chart.length - 1 : chart.findLastIndex((point) => point.number <= scrubbed);
    const shown = chart[shownIndex];

    /** @param {MouseEvent} event */
    function hover({ clientX }) {
      const distance = (/** @type {Point} */ point) =>
        Math.abs(x(point.number) + host.getBoundingClientRect().left - clientX);
      if (pointer.before === undefined) pointer.before = state.scrubbed;
      state.scrubbed = chart.reduce((nearest, point) =>
        distance(point) < distance(nearest) ? point : nearest,
      ).number;
    }
    function leave() {
      if (pointer.before !== undefined) state.scrubbed = pointer.before;
      pointer.before = undefined;
    }
    const key = (/** @type {string} */ kind, /** @type {string} */ label) =>
      h("li", null, h("i.swatch", { class: kind }), label);

    return [
      h(
        "div.heading",
        null,
        h("h2", null, "Search"),
        h(
          "ul.legend",
          null,
          key("best", "Best"),
          key("guess", "Guess"),
          key("hit", "Hit"),
          key("miss", "Miss"),
          key("other", "Other"),
        ),
      ),
      h(
        "svg.chart",
        {
          class: tries < FEW_TRIES ? "sparse" : null,
          width,
          height: HEIGHT,
          role: "img",
          "aria-label": `The size of each of ${number(tries)} tries, on a logarithmic scale`,
          onpointermove: hover,
          onpointerleave: leave,
          onclick: () => (pointer.before = state.scrubbed),
        },
        h("path.grid", {
          d: sizes.map((size) => `M${LEFT} ${Math.round(y(size)) + 0.5}H${width - RIGHT}`).join(""),
        }),
        h(
          "g.sizes",
          { "text-anchor": "end" },
          sizes.map((size) => h("text", { x: LEFT - 6, y: y(size) + 3 }, compact.format(size))),
        ),
        h(
          "g.tries",
          { "text-anchor": "middle" },
          ticks(lastTry).map((index) => h("text", { x: x(index), y: HEIGHT - 4 }, compact.format(index))),
        ),
        h("polygon.band", { points: band.join(" ") }),
        h("path.dots.miss", { d: dots("miss") }),
        h("path.dots.other", { d: dots("other_crash") }),
        h("path.guess", { d: stairs(series(({ guess }) => guess)) }),
        h("path.best", { d: stairs(series(({ best }) => best)) }),
        h("path.dots.hit", { d: dots("hit") }),
        scrubbed !== null && [
          h("path.cursor", { d: `M${x(shown.number)} ${TOP - 4}V${FLOOR}` }),
          h("circle.cursor", { cx: x(shown.number), cy: y(shown.size), r: 4 }),
        ],
      ),
      h("input.scrubber", {
        type: "range",
        max: chart.length - 1,
        value: shownIndex,
        "aria-label": "Show the map at an earlier try",
        "aria-valuetext": caption(shown, unit),
        oninput: withValue(
          (index) => (state.scrubbed = Number(index) < chart.length - 1 ? chart[Number(index)].number : null),
        ),
      }),
      h(
        "p.caption",
        null,
        scrubbed !== null
          ? caption(shown, unit)
          : tries > 0
            ? `${number(tries)} tried. Point at a try to see the map as it was.`
            : "Nothing has been tried.",
      ),
    ];
  };
});
