// The whole file in one strip, where changes fall away as the search reverts them.

import { define, h, measure } from "www/lib/dom.js";
import { address, clamp, counted, number } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { showByte } from "www/model/selection.js";
import { state } from "www/model/state.js";
import { revertedWord } from "www/views/parts.js";

/** @import { Overview } from "../wire.js" */

const MARGIN = 16;
const [PIN_TOP, BAR_TOP, FLOOR, HEIGHT] = [5, 14, 46, 54];

/** @param {Overview} overview @param {number} bin */
const firstColumn = ({ columns, totals }, bin) => Math.ceil((bin * columns) / totals.length);

/** Goes to a survivor at or beside the bin, or else to the bin's start. @param {Overview} overview @param {number} bin */
function jump(overview, bin) {
  const within = (/** @type {number} */ reach) =>
    state.report?.survivors.find(
      ({ column }) =>
        column >= firstColumn(overview, bin - reach) && column < firstColumn(overview, bin + reach + 1),
    );
  showByte((within(0) ?? within(1))?.column ?? firstColumn(overview, bin));
}

/** @param {Overview} overview */
function legend({ finished, map }) {
  const key = (/** @type {string} */ kind, /** @type {string} */ label) =>
    h("li", null, h("i.swatch", { class: kind }), label);
  const isPast = state.scrubbed !== null;
  return h(
    "ul.legend",
    null,
    key("survivor", finished && !isPast ? "Survivor" : "Believed needed"),
    key("undecided", "Undecided"),
    key("reverted", revertedWord()),
    (isPast ? state.pastMap : map)?.doubts.length ? key("doubt", "Chance of another") : null,
  );
}

define("uf-file-map", (host) => {
  const box = measure(host);
  const pointer = reactive({ bin: /** @type {number | null} */ (null) });

  return () => {
    const { overview, scrubbed } = state;
    if (!overview) return null;
    const { totals, columns, unit } = overview;
    const { kept, needed, doubts } = (scrubbed !== null && state.pastMap) || overview.map;
    const width = Math.max(box.width - 2 * MARGIN, 1);
    const step = width / totals.length;
    const tallest = Math.max(1, ...totals);

    /** @param {number[]} counts */
    const bars = (counts) =>
      counts
        .map((count, bin) => {
          const height = Math.max(3, (FLOOR - BAR_TOP) * Math.sqrt(count / tallest));
          const thickness = step - Math.min(1, step / 4);
          return count > 0 ? `M${bin * step} ${FLOOR}v${-height}h${thickness}v${height}z` : "";
        })
        .join("");
    const pin = (/** @type {number} */ bin) =>
      `M${(bin + 0.5) * step} ${FLOOR}V${PIN_TOP + 4}l-4-4l4-4l4 4l-4 4`;
    const binAt = (/** @type {MouseEvent} */ { clientX }) =>
      clamp(Math.floor((clientX - host.getBoundingClientRect().left - MARGIN) / step), 0, totals.length - 1);

    const hovered = pointer.bin;
    const total = kept.reduce((sum, count) => sum + count, 0);
    const caption =
      hovered !== null
        ? `${address(firstColumn(overview, hovered))}: ${number(kept[hovered])} of ${counted(totals[hovered], unit)} kept`
        : scrubbed !== null
          ? `After try ${number(scrubbed)}: ${counted(total, unit)} left`
          : "Click to go there";
    const sight = {
      x: (state.top / columns) * width,
      width: clamp((state.span / columns) * width, 3, width * (1 - state.top / columns) + 2),
    };

    return [
      h(
        "div.heading",
        null,
        h("h2", null, "File map"),
        h("span.aside", null, caption),
        scrubbed !== null && h("button.link", { onclick: () => (state.scrubbed = null) }, "Back to now"),
        legend(overview),
      ),
      h(
        "svg.map",
        {
          width,
          height: HEIGHT,
          role: "img",
          "aria-label": `Map of the file, with ${counted(total, unit)} left`,
          onpointermove: (/** @type {MouseEvent} */ event) => (pointer.bin = binAt(event)),
          onpointerleave: () => (pointer.bin = null),
          onclick: (/** @type {MouseEvent} */ event) => jump(overview, binAt(event)),
        },
        h("rect.sight", { ...sight, y: 0, height: FLOOR, rx: 2 }),
        h("path.reverted", { d: bars(totals) }),
        h("path", { class: overview.finished && scrubbed === null ? "kept" : "undecided", d: bars(kept) }),
        h("path.survivor", { d: needed.map(pin).join("") }),
        h("path.floor", { d: `M0 ${FLOOR + 0.5}H${width}` }),
        doubts.map(({ start, end, chance }) =>
          h("rect.doubt", {
            x: start * step,
            width: (end - start) * step,
            y: FLOOR + 3,
            height: 4,
            opacity: 0.12 + 0.88 * chance,
          }),
        ),
      ),
    ];
  };
});
