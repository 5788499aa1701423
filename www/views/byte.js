// The selected byte: its bits, what it may mean, and what other values of it do.

import { readings } from "www/lib/bytes.js";
import { define, h, submitted } from "www/lib/dom.js";
import { address, counted, hex, visible } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { offsetOf, shownCells } from "www/model/cells.js";
import { resultName } from "www/model/situation.js";
import { canRun, complain, hasSeed, state } from "www/model/state.js";
import { toggleAt, toggleChanges, typeByte } from "www/model/what-if.js";
import { revertedWord } from "www/views/parts.js";
import { sweepButton, sweepResults } from "www/views/sweep.js";

/** @import { Shown } from "../model/cells.js" */

const BITS = [7, 6, 5, 4, 3, 2, 1, 0];
const STANDINGS = {
  survivor: "Survivor",
  undecided: "Undecided",
  edited: "Yours",
  recomputed: "Recomputed",
  placeholder: "Fills space",
};

/** Toggles the change that flips this bit, or where there is none, types the byte. @param {Shown} cell @param {number} column @param {number} bit */
function flip({ seed, crash, result, changes }, column, bit) {
  const flipped =
    seed === null || crash === null ? [] : BITS.filter((bit) => ((seed ^ crash) >> bit) & 1).reverse();
  const isTyped = state.draft?.typed.some((byte) => byte.column === column);
  if (!isTyped && changes.length === flipped.length && flipped.includes(bit)) {
    toggleChanges([changes[flipped.indexOf(bit)], 1], column);
  } else if (result !== null) {
    typeByte(column, result ^ (1 << bit));
  }
}

/** @param {Shown} cell @param {number} column */
function bitTable(cell, column) {
  /** @param {string} label @param {number | null} byte @param {boolean} [isEditable] */
  function row(label, byte, isEditable) {
    if (byte === null)
      return h("tr", null, h("th", { scope: "row" }, label), h("td.muted", { colspan: 9 }, "no byte here"));
    const digit = (/** @type {number} */ bit) => {
      const differs = hasSeed() && (cell.seed === null || ((cell.seed ^ byte) >> bit) & 1);
      const props = isEditable && {
        "aria-label": `Flip bit ${bit}, now ${(byte >> bit) & 1}`,
        "data-repeats": true,
        onclick: () => flip(cell, column, bit),
      };
      return h(
        "td",
        null,
        h(
          isEditable ? "button.bit" : "span.bit",
          { class: differs ? "differs" : null, ...props },
          (byte >> bit) & 1,
        ),
      );
    };
    return h(
      "tr",
      null,
      h("th", { scope: "row" }, label),
      BITS.map(digit),
      h("td.hex-value", null, hex(byte)),
    );
  }
  return h(
    "table.bit-table",
    null,
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        ["Bit", ...BITS, "Hex"].map((label) => h("th", { scope: "col" }, label)),
      ),
    ),
    h(
      "tbody",
      null,
      hasSeed() && row("Seed", cell.seed),
      !(cell.derived && cell.crash === null) && row("Crash file", cell.crash),
      !cell.isUnknown && row(resultName(), cell.result, canRun()),
    ),
  );
}

/** @param {Shown} cell @param {number} column */
function experiments({ changes, result }, column) {
  /** @param {Record<string, string>} fields @param {HTMLFormElement} form */
  function type({ value }, form) {
    const digits = /^(?:0x)?([\da-f]{1,2})$/i.exec(value.trim());
    if (!digits) return complain(`"${value}" is not a byte; write it in hex, from 00 to ff`);
    typeByte(column, parseInt(digits[1], 16));
    form.reset();
  }
  return h(
    "form.experiments",
    { onsubmit: submitted(type) },
    h("input.small", {
      name: "value",
      size: 7,
      autocomplete: "off",
      placeholder: "Type hex",
      "aria-label": "Type a byte in hex",
      disabled: result === null,
    }),
    h(
      "button.small",
      { type: "button", disabled: changes.length === 0, onclick: () => toggleAt(column) },
      "Toggle",
    ),
    sweepButton(column, result === null),
  );
}

/** @param {number} column @param {Shown} cell */
function placeOf(column, { seed_offset, member }) {
  const survivors = state.report?.survivors ?? [];
  const inField = survivors.find(
    ({ field, member: other }) =>
      other === member && field && field.offset <= seed_offset && seed_offset < field.offset + field.length,
  );
  const { field, text } = survivors.find((survivor) => survivor.column === column) ?? {
    field: inField?.field,
  };
  return [member, field?.name ?? (text && `line ${text.line}, column ${text.column}`)]
    .filter(Boolean)
    .join(" ");
}

define("uf-byte", () => {
  const view = reactive({ littleEndian: true });

  /** @param {(Shown | undefined)[]} cells */
  function readingTable(cells) {
    // A number does not run on into the next member, and none starts where a file has no byte.
    const end = cells.findIndex((cell) => !cell || cell.member !== cells[0]?.member);
    const known = end < 0 ? cells : cells.slice(0, end);
    const [seed, result] = /** @type {const} */ ([hasSeed() ? "seed" : "crash", "result"]).map((side) => {
      const unknown = side === "result" ? known.findIndex((cell) => cell?.isUnknown) : -1;
      const own = known[0]?.[side] === null ? [] : known.slice(0, unknown < 0 ? undefined : unknown);
      return readings(
        own.flatMap((cell) => cell?.[side] ?? []),
        view.littleEndian,
      );
    });
    const order = (/** @type {string} */ label, /** @type {boolean} */ little) =>
      h(
        "button",
        { "aria-pressed": view.littleEndian === little, onclick: () => (view.littleEndian = little) },
        label,
      );
    return [
      h(
        "div.subheading",
        null,
        h("h3", null, "Readings"),
        h("span.segments", null, order("Little-endian", true), order("Big-endian", false)),
      ),
      h(
        "table.readings",
        null,
        h(
          "thead",
          null,
          h(
            "tr",
            null,
            ["Type", hasSeed() ? "Seed" : "Crash file", resultName()].map((label) =>
              h("th", { scope: "col" }, label),
            ),
          ),
        ),
        h(
          "tbody",
          null,
          seed.map(({ name, value }, index) =>
            h(
              "tr",
              null,
              h("th", { scope: "row" }, name),
              h("td", null, value ?? "–"),
              h("td", { class: value === result[index].value ? null : "after" }, result[index].value ?? "–"),
            ),
          ),
        ),
      ),
    ];
  }

  return () => {
    const { selection } = state;
    if (selection?.kind !== "bytes") {
      return h(
        "p.hint",
        null,
        "Select a byte in the hex view, or press ",
        h("kbd", null, "n"),
        " for the next survivor.",
      );
    }
    const column = selection.start;
    const cellAt = shownCells();
    const cell = cellAt(column);
    if (!cell) return h("p.hint", null, "This byte is not at hand.");
    const [length, offset] = [selection.end - column, offsetOf(cell)];
    const details = [
      visible(placeOf(column, cell)),
      cell.derived,
      cell.isUnknown && "recomputed for the run",
      hasSeed() && cell.seed === null && !cell.derived && "inserted here",
      cell.result !== null &&
        cell.written_offset !== offset &&
        `${address(cell.written_offset)} in the result`,
      length > 1 && `first of ${counted(length, "selected byte")}`,
    ];
    return [
      h(
        "div.subheading",
        null,
        h("h3.code", null, address(offset)),
        h("span.aside", null, details.filter(Boolean).join(" · ")),
        cell.standing &&
          h(
            "span.tag",
            { class: cell.standing },
            cell.standing === "reverted" ? revertedWord() : STANDINGS[cell.standing],
          ),
      ),
      bitTable(cell, column),
      canRun() && experiments(cell, column),
      state.sweep?.column === column && sweepResults(state.sweep, cell),
      readingTable(Array.from({ length: 64 }, (_, index) => cellAt(column + index))),
    ];
  };
});
