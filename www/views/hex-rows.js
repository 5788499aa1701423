// The rows of the hex view: the seed beside the result.

import { byteClass, glyph } from "www/lib/bytes.js";
import { h, lazily } from "www/lib/dom.js";
import { hex } from "www/lib/format.js";
import { shownCells } from "www/model/cells.js";
import { colourOf, others } from "www/model/people.js";
import { resultName } from "www/model/situation.js";
import { hasSeed, state } from "www/model/state.js";
import { litColumns } from "www/model/trail.js";

/** @import { Shown } from "../model/cells.js" */
/** @import { Anchor } from "../wire.js" */
/** @typedef {{ perRow: number, digits: number, columns: number }} Layout */

/** @param {Anchor | null} anchor @param {number} column */
const covers = (anchor, column) => anchor?.kind === "bytes" && anchor.start <= column && column < anchor.end;

/**
 * How one side of a cell is drawn.
 * @param {Shown | undefined} cell
 * @param {"seed" | "crash" | "result"} side
 * @param {unknown[]} marks
 * @param {string} halfTyped
 */
function look(cell, side, marks, halfTyped) {
  const isUnknown = side === "result" && cell?.isUnknown;
  const byte = isUnknown ? undefined : cell?.[side];
  const isByte = typeof byte === "number";
  const kind = isByte ? byteClass(byte) : byte === null ? "gap" : "unknown";
  const absent = byte === null && cell?.standing !== "reverted" ? "––" : isUnknown ? "??" : "";
  return {
    classes: [kind, cell?.standing, ...marks].filter(Boolean).join(" "),
    digits: halfTyped ? `${halfTyped}_` : isByte ? hex(byte) : absent,
    glyph: isByte ? glyph(byte) : "",
  };
}

/** @param {Layout} layout */
export function hexHeading({ perRow }) {
  const pane = (/** @type {string} */ title) =>
    h(
      "div.pane",
      null,
      h("b.address", null, title),
      h(
        "span.bytes",
        null,
        Array.from({ length: perRow }, (_, index) => h("span", null, hex(index, 1))),
      ),
      h("span.glyphs"),
    );
  return h(
    "div.row.hex-heading",
    { "aria-hidden": true },
    pane(hasSeed() ? "Seed" : "Crash"),
    pane(resultName()),
  );
}

/**
 * @param {Layout} layout
 * @param {number} firstRow
 * @param {number} count
 * @param {string} halfTyped The first digit of a byte that is being typed at the cursor.
 */
export function hexRows({ perRow, digits, columns }, firstRow, count, halfTyped) {
  const cellAt = shownCells();
  const [people, lit] = [others(), litColumns()];
  const notes = (state.overview?.notes ?? []).filter(
    ({ anchor }) =>
      anchor.kind === "bytes" && anchor.end > firstRow * perRow && anchor.start < (firstRow + count) * perRow,
  );

  /** @param {number} column */
  function marks(column) {
    const person = people.find(({ view }) => covers(view.selection, column));
    const [before, member] = [cellAt(column - 1), cellAt(column)?.member];
    return [
      before && member && before.member !== member && "starts-member",
      covers(state.selection, column) && "selected",
      lit.includes(column) && "lit",
      person && `watched ${colourOf(person)}`,
      notes.some(({ anchor }) => covers(anchor, column)) && "noted",
    ];
  }

  /** @param {{ column: number, cell: Shown | undefined, marks: unknown[] }[]} row @param {"seed" | "crash" | "result"} side */
  function pane(row, side) {
    const [{ cell: first, column: start }] = row;
    const label = hex(
      first?.[side === "result" ? "written_offset" : /** @type {const} */ (`${side}_offset`)] ?? start,
      digits,
    );
    const looks = row.map(({ column, cell, marks }) => {
      const isTyping = halfTyped && side === "result" && column === state.cursor;
      return look(cell, side, marks, isTyping ? halfTyped : "");
    });
    const spans = (/** @type {"digits" | "glyph"} */ part) =>
      looks.map((look, index) =>
        h("span", { class: look.classes, "data-column": start + index }, look[part]),
      );
    return lazily(h("div.pane", { class: side }), [start, label, looks], () => [
      h("span.address", null, label),
      h("span.bytes", null, spans("digits")),
      h("span.glyphs", null, spans("glyph")),
    ]);
  }

  // A row keeps its element for as long as it is in sight, so scrolling redraws only the rows that enter.
  return Array.from({ length: count }, (_, slot) => {
    const index = (slot + count - (firstRow % count)) % count;
    const start = (firstRow + index) * perRow;
    if (start >= columns) return null;
    const row = Array.from({ length: Math.min(perRow, columns - start) }, (_, index) => start + index).map(
      (column) => ({ column, cell: cellAt(column), marks: marks(column) }),
    );
    const style = { transform: `translateY(${index * 100}%)` };
    return h("div.row.placed", { style }, pane(row, hasSeed() ? "seed" : "crash"), pane(row, "result"));
  });
}
