// Survivors as a table: a row for each byte or edit, grouped by field or line.

import { glyph } from "www/lib/bytes.js";
import { h } from "www/lib/dom.js";
import { address, counted, visible } from "www/lib/format.js";
import { membership, toggled } from "www/lib/mask.js";
import { selectBytes, selectedColumn } from "www/model/selection.js";
import { canRun, hasSeed, state } from "www/model/state.js";
import { toggleChanges } from "www/model/what-if.js";
import { outcomeBadge } from "www/views/parts.js";

/** @import { Survivor } from "../wire.js" */
/** @typedef {Survivor & { bits: number[] }} Row */

const [SHOWN_BYTES, SHOWN_GLYPHS] = [4, 32];

/** @param {unknown} one @param {unknown} other */
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/**
 * Bits of one byte share a row if reverting each has the same effect.
 * @param {Survivor[]} survivors
 */
function rowsOf(survivors) {
  /** @type {Row[]} */
  const rows = [];
  for (const survivor of survivors) {
    const [last, bits] = [rows.at(-1), survivor.bit === null ? [] : [survivor.bit]];
    const isAlike =
      last?.column === survivor.column &&
      same([last.without, last.field], [survivor.without, survivor.field]);
    if (last && isAlike && bits.length > 0) {
      last.bits.push(...bits);
      last.changes = toggled(last.changes, survivor.changes);
    } else {
      rows.push({ ...survivor, bits });
    }
  }
  return rows;
}

/** @param {Row[]} rows */
function groupsOf(rows) {
  const place = (/** @type {Row} */ { member, field, text }) => [member, field, text?.before, text?.line];
  /** @type {Row[][]} */
  const groups = [];
  for (const row of rows) {
    const group = groups.at(-1);
    if (group && (row.field || row.text) && same(place(group[0]), place(row))) group.push(row);
    else groups.push([row]);
  }
  return groups;
}

/**
 * Both lines, each with the part between their common start and end marked.
 * @param {string} before
 * @param {string} after
 */
function linePair(before, after) {
  const [old, now] = [[...before], [...after]];
  const shorter = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === now[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === now.at(-1 - end)) end++;
  /** @param {string[]} line @param {string} tag */
  const draw = (line, tag) => {
    const piece = (/** @type {number} */ from, to = line.length) => visible(line.slice(from, to).join(""));
    return h(
      "div.line",
      { class: tag },
      piece(0, start),
      h(tag, null, piece(start, line.length - end)),
      piece(line.length - end),
    );
  };
  return [draw(old, "del"), draw(now, "ins")];
}

/** @param {string} before @param {string} after */
const valuePair = (before, after) =>
  h(
    "span.pair",
    null,
    h("span.before", null, before),
    " ",
    h("span.after", null, h("span.arrow", null, "→ "), after),
  );

/** A field's path, which may break before each dot. Its last part stands out. @param {string} name */
const path = (name) =>
  visible(name)
    .split(/(?=\.)/)
    .map((part, index, parts) => [h("wbr"), index < parts.length - 1 ? h("span.parent", null, part) : part]);

/** @param {Row} row */
function meaning({ field, text }) {
  if (field && (field.before !== null || field.after !== null)) {
    return valuePair(visible(field.before ?? "?"), visible(field.after ?? "?"));
  }
  if (text) return hasSeed() ? linePair(text.before, text.after) : visible(text.after);
  return field && h("span.muted", null, counted(field.length, "raw byte"));
}

/** @param {string} digits */
function bytes(digits) {
  const pairs = digits.slice(0, 2 * SHOWN_BYTES).match(/../g) ?? ["––"];
  return pairs.join(" ") + (digits.length > 2 * SHOWN_BYTES ? "…" : "");
}

/** Whether only the row's length matters. @param {Row} row */
const isBlanked = ({ new: now, without }) =>
  !without && (now.match(/../g) ?? []).every((byte) => parseInt(byte, 16) === state.overview?.blank);

/** Without a seed there is nothing to compare with, so there is room for the bytes as text. @param {Row} row */
function keptBytes(row) {
  const glyphs = (row.new.slice(0, 2 * SHOWN_GLYPHS).match(/../g) ?? []).map((byte) =>
    glyph(parseInt(byte, 16)),
  );
  return [
    h("span.digits.before", null, bytes(row.new)),
    h(isBlanked(row) ? "span.before" : "span.after", null, glyphs, row.new.length > 2 * SHOWN_GLYPHS && "…"),
  ];
}

/** @param {Row} row */
function change(row) {
  const { kind, bits, old, new: now } = row;
  if (!hasSeed()) return `${counted(now.length / 2, "byte")} ${isBlanked(row) ? "blanked" : "kept"}`;
  if (kind !== "flip") {
    const verb = { insert: "inserted", delete: "deleted", replace: "replaced" }[kind];
    return `${counted(Math.max(old.length, now.length) / 2, "byte")} ${verb}`;
  }
  const label = `${bits.length > 1 ? "bits" : "bit"} ${bits.join(", ")}`;
  const digit = (/** @type {number} */ bit) =>
    h(bits.includes(bit) ? "b" : "i", null, (parseInt(now, 16) >> bit) & 1);
  return h(
    "span.bits",
    { role: "img", "aria-label": label, title: label },
    [7, 6, 5, 4, 3, 2, 1, 0].map(digit),
  );
}

/** @param {Survivor[]} survivors */
export function survivorTable(survivors) {
  const hasNames = survivors.some(({ field, text, member }) => field || text || member);
  const isText = survivors.some(({ text }) => text) && !survivors.some(({ field }) => field);
  const [selected, canToggle] = [selectedColumn(), canRun()];
  const isKept = state.draft ? membership(state.draft.mask) : () => true;

  /** @param {Row} row @param {number} index @param {Row[]} group */
  function drawRow(row, index, group) {
    const { member, field, text, column, result_offset, crash_offset, changes, without } = row;
    const offset = hasSeed() ? row.offset : crash_offset;
    const rowspan = group.length;
    const name = [
      member && h("span.member", null, visible(member)),
      field ? path(field.name) : text && h("span.nowrap", null, `line ${text.line}`),
    ];
    const offsets = `${address(result_offset)} in the result, ${address(crash_offset)} in the crash file`;
    return h(
      "tr",
      { class: column === selected ? "selected" : null, onclick: () => selectBytes(column) },
      hasNames &&
        index === 0 && [
          h("th.field", { rowspan, scope: "rowgroup" }, member || field || text ? name : "–"),
          h("td.value", { rowspan }, meaning(row)),
        ],
      h(
        "td.offset",
        null,
        h("button.link", { title: offsets }, address(offset)),
        text && h("span.muted", { title: "Line and column" }, ` ${text.line}:${text.column}`),
      ),
      h("td.change", null, change(row), row.wrong && h("span.tag.survivor", null, `wrong ${row.wrong}`)),
      h("td.bytes", null, hasSeed() ? valuePair(bytes(row.old), bytes(row.new)) : keptBytes(row)),
      h(
        "td.without",
        null,
        without
          ? outcomeBadge(without)
          : h("span.muted", null, isBlanked(row) ? "Only its length matters" : "Not tried"),
      ),
      canToggle &&
        h(
          "td.keep",
          null,
          h("input", {
            type: "checkbox",
            checked: isKept(changes[0]),
            "aria-label": `Keep the change at ${address(offset)}`,
            onchange: () => toggleChanges(changes, column),
          }),
        ),
    );
  }

  const headings = [
    ...(hasNames ? [isText ? "Line" : "Field", hasSeed() ? "Seed → result" : "Result"] : []),
    "Offset",
    survivors.every(({ kind }) => kind === "flip") ? "Bits" : "Change",
    "Bytes",
    hasSeed() ? "If reverted alone" : "Without it",
    ...(canToggle ? ["Keep"] : []),
  ];
  return h(
    "table.survivors",
    { class: hasNames ? "named" : null },
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    groupsOf(rowsOf(survivors)).map((group) => h("tbody", null, group.map(drawRow))),
  );
}
