// Survivors as a table: a row for each byte or edit, grouped by field or line.

import { glyph } from "www/lib/bytes.js";
import { h } from "www/lib/dom.js";
import { address, counted, visible } from "www/lib/format.js";
import { countOf, toggled, without as maskWithout } from "www/lib/mask.js";
import { selectBytes, selectedColumn } from "www/model/selection.js";
import { canRun, hasSeed, state } from "www/model/state.js";
import { setChanges } from "www/model/what-if.js";
import { changeInLine, linePair } from "www/views/line-change.js";
import { outcomeBadge } from "www/views/parts.js";

/** @import { Survivor } from "../wire.js" */
/** @typedef {Survivor & { bits: number[] }} Row */

const [SHOWN_BYTES, SHOWN_GLYPHS] = [4, 32];
/** A line with more characters than this gets a row of its own. */
const SHORT_LINE = 32;

/** @param {unknown} one @param {unknown} other */
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/**
 * Bits of one byte share a row if reverting each has the same effect. So do the pieces in which a long
 * line is listed, which are one change.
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
    } else if (last && hasSeed() && same(last.changes, survivor.changes)) {
      if (last.old === last.new) last.text = survivor.text;
      if (last.text) last.text = { ...last.text, alone: undefined };
      Object.assign(last, { old: last.old + survivor.old, new: last.new + survivor.new });
      if (survivor.kind !== last.kind) last.kind = "replace";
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
 * Whether a line is long or has several changes, so that its rows show only their own part of it.
 * @param {Row[]} group
 */
const isExcerpted = (group) =>
  hasSeed() &&
  group.some(({ field, text }) => {
    const length = Math.max(text?.before.length ?? 0, text?.after.length ?? 0);
    return !field && (text?.alone !== undefined || length > SHORT_LINE);
  });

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

/** Of a long edit, those from the first that differs. @param {Row} row */
function changedBytes({ old, new: now }) {
  const isLong = Math.min(old.length, now.length) > 2 * SHOWN_BYTES;
  const alike = isLong ? [...old].findIndex((digit, index) => digit !== now[index]) : 0;
  const skipped = Math.max(0, alike) & ~1;
  const shown = (/** @type {string} */ digits) => (skipped > 0 ? "…" : "") + bytes(digits.slice(skipped));
  return valuePair(shown(old), shown(now));
}

/** @param {Row} row */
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

/**
 * Whether the what-if has all of a row's change, none of it, or some. Typed bytes count by their value.
 * @param {Row} row
 * @returns {boolean | "partly"}
 */
function keeping({ changes, column, bits, old, new: now }) {
  const { draft, wishes } = state;
  if (changes[0] in wishes) return wishes[changes[0]];
  if (!draft) return true;
  const typed = draft.typed.filter((byte) => byte.column >= column && byte.column < column + now.length / 2);
  if (bits.length > 0 && typed.length > 0) {
    const kept = bits.filter((bit) => ((typed[0].value ^ parseInt(old, 16)) >> bit) & 1).length;
    return kept === bits.length || (kept > 0 && "partly");
  }
  if (typed.length > 0) return now.length > 2 ? "partly" : typed[0].value === parseInt(now, 16);
  const [all, lacking] = [changes, maskWithout(changes, draft.mask)].map((mask) =>
    countOf(mask, 0, Infinity),
  );
  return lacking === 0 || (lacking < all && "partly");
}

/** @param {Row} row @param {number} offset */
function keepBox(row, offset) {
  const kept = keeping(row);
  return h("input", {
    type: "checkbox",
    checked: kept === true,
    indeterminate: kept === "partly",
    "aria-label": `Keep the change at ${address(offset)}`,
    // It listens for `click`, since by the time of `change` the row's own click handler has drawn the box
    // again.
    onclick: () => setChanges(row, kept !== true),
  });
}

/** The line before and after all of its changes. @param {Row} row @param {number} columns */
const wholeLine = ({ text }, columns) =>
  text &&
  h(
    "tbody.whole-line",
    null,
    h("tr", null, h("td"), h("td", { colspan: columns - 1 }, linePair(text.before, text.after))),
  );

/** @param {Survivor[]} survivors */
export function survivorTable(survivors) {
  const hasNames = survivors.some(({ field, text, member }) => field || text || member);
  const isText = survivors.some(({ text }) => text) && !survivors.some(({ field }) => field);
  const [selected, canToggle] = [selectedColumn(), canRun()];

  /** @param {Row} row @param {number} index @param {Row[]} group */
  function drawRow(row, index, group) {
    const { member, field, text, column, result_offset, crash_offset, without } = row;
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
        index === 0 &&
        h("th.field", { rowspan, scope: "rowgroup" }, member || field || text ? name : "–"),
      hasNames && text && isExcerpted(group)
        ? h("td.value", null, changeInLine(text.before, text.alone ?? text.after))
        : hasNames && index === 0 && h("td.value", { rowspan }, meaning(row)),
      h(
        "td.offset",
        null,
        h("button.link", { title: offsets }, address(offset)),
        text && h("span.muted", { title: "Line and column" }, ` ${text.line}:${text.column}`),
      ),
      h("td.change", null, change(row), row.wrong && h("span.tag.survivor", null, `wrong ${row.wrong}`)),
      h(
        "td.bytes",
        { class: Math.max(row.old.length, row.new.length) > 4 ? "long" : null },
        hasSeed() ? changedBytes(row) : keptBytes(row),
      ),
      h("td.without", null, without ? outcomeBadge(without) : h("span.muted", null, "Not tried")),
      canToggle && h("td.keep", null, keepBox(row, offset)),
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
    groupsOf(rowsOf(survivors)).map((group) => [
      h("tbody", null, group.map(drawRow)),
      isExcerpted(group) && wholeLine(group[0], headings.length),
    ]),
  );
}
