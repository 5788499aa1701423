// A table of sessions or bugs, to sort and filter.

import { h, withValue } from "www/lib/dom.js";
import { capitalized, number, visible } from "www/lib/format.js";
import { keyOf } from "www/model/campaign.js";
import { PAGE_ROWS } from "www/model/list-view.js";
import { join } from "www/model/session.js";
import { isOpen } from "www/model/state.js";
import { STATUSES, choices } from "www/views/parts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { ListView } from "../model/list-view.js" */
/** @import { Listing } from "../wire.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Listing) => string | number | undefined} key Rows without one come last.
 * @property {(row: Listing, view: ListView) => Child} draw
 * @property {(row: Listing) => string | null | undefined} [words] What the filter finds in it.
 * @property {boolean} [isNumeric]
 * @property {boolean} [descends] Whether the greatest comes first, until the order is reversed.
 */

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Listing} row @param {ListView} view */
function opener(row, view) {
  const open = () => {
    view.opened = keyOf(row);
    join(row.id);
  };
  const comeBack = (/** @type {HTMLElement} */ button) => {
    if (view.opened !== keyOf(row)) return;
    view.opened = null;
    button.focus();
  };
  const [name, disabled] = [visible(row.name), row.problem !== null || !isOpen()];
  return h("button.link", { disabled, title: name, onclick: open, mounted: comeBack }, name);
}

/** The columns that sessions and bugs share. @satisfies {Record<string, Column>} */
export const COLUMNS = {
  name: { title: "Name", key: ({ name }) => name, words: ({ id, name }) => `${id} ${name}`, draw: opener },
  crash: {
    title: "Crash",
    key: ({ crash }) => crash ?? undefined,
    words: ({ crash, hash }) => [crash, hash].join(" "),
    draw: ({ crash, hash, problem }) => [
      (crash || !problem) && [visible(crash ?? "–"), " ", h("code.muted", null, hash)],
      problem && h("div.problem", null, capitalized(problem)),
    ],
  },
  bits: {
    title: "Bits",
    isNumeric: true,
    key: ({ bits, problem }) => (problem ? undefined : bits),
    draw: ({ start_bits, bits, finished, failed, problem }) =>
      problem
        ? "–"
        : [
            h("span.muted", null, `${number(start_bits)} → `),
            h("b", null, number(bits)),
            !finished && h("div", null, h("span.tag", null, failed ? "failed" : "unfinished")),
          ],
  },
  notes: {
    title: "Notes",
    isNumeric: true,
    descends: true,
    key: ({ notes }) => notes,
    draw: ({ notes }) => notes || "–",
  },
  status: {
    title: "Status",
    key: ({ status }) => STATUSES.indexOf(status),
    draw: ({ status }) => h("span.status", { class: status }, capitalized(status)),
  },
};

/** @param {ListView} view */
export const filters = (view) => [
  h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    value: view.words,
    oninput: withValue((words) => (view.words = words)),
  }),
  h(
    "select",
    {
      "aria-label": "Filter by status",
      value: view.status,
      onchange: withValue((status) => (view.status = status)),
    },
    choices(["", ...STATUSES], view.status, (status) => capitalized(status || "any status")),
  ),
];

/** @param {Listing[]} rows @param {Column[]} columns @param {ListView} view */
function filtered(rows, columns, { words, status }) {
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (/** @type {Listing} */ row) => columns.map((it) => it.words?.(row)).join(" ");
  const hasWords = (/** @type {string} */ text) => wanted.every((word) => text.includes(word));
  return rows.filter(
    (row) => (!status || row.status === status) && (!wanted.length || hasWords(textOf(row).toLowerCase())),
  );
}

/** @param {Column} column @param {boolean} descends @returns {(one: Listing, other: Listing) => number} */
const comparing =
  ({ key }, descends) =>
  (one, other) => {
    const [a, b] = [key(one), key(other)];
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    const order = typeof a === "number" ? a - Number(b) : collator.compare(a, `${b}`);
    return descends ? -order : order;
  };

/**
 * @param {object} list
 * @param {Listing[]} list.rows In the order that settles ties.
 * @param {Column[]} list.columns
 * @param {Column} list.usual The column to sort by until another is chosen.
 * @param {ListView} list.view
 */
export function table({ rows: all, columns, usual, view }) {
  const sortedBy = columns.find(({ title }) => title === view.sortedBy) ?? usual;
  const descends = Boolean(sortedBy.descends) !== view.isReversed;
  const rows = filtered(all, columns, view).sort(comparing(sortedBy, descends));

  /** @param {Column} column */
  function header(column) {
    const { title, isNumeric } = column;
    const order = column !== sortedBy ? null : descends ? "descending" : "ascending";
    const sort = () => Object.assign(view, { sortedBy: title, isReversed: !!order && !view.isReversed });
    return h(
      "th",
      { key: title, scope: "col", class: isNumeric ? "numeric" : null, "aria-sort": order },
      h("button", { onclick: sort, "data-repeats": true }, title),
    );
  }
  const cell = (/** @type {Listing} */ row) => (/** @type {Column} */ column) =>
    h(
      "td",
      { key: column.title, class: column.isNumeric ? "numeric" : null, "data-column": column.title },
      column.draw(row, view),
    );
  const drawRow = (/** @type {Listing} */ row) => h("tr", { key: keyOf(row) }, columns.map(cell(row)));
  const clear = () => Object.assign(view, { words: "", status: "" });

  return [
    rows.length < all.length &&
      h(
        "p.hint",
        null,
        rows.length
          ? `The filter shows ${number(rows.length)} of ${number(all.length)}. `
          : "Nothing matches the filter. ",
        h("button.link", { onclick: clear }, "Show all"),
      ),
    h(
      "table",
      null,
      h("thead", null, h("tr", null, columns.map(header))),
      h("tbody", null, rows.slice(0, view.limit).map(drawRow)),
    ),
    rows.length > view.limit &&
      h("button", { onclick: () => (view.limit += PAGE_ROWS) }, `Show more of ${number(rows.length)}`),
  ];
}
