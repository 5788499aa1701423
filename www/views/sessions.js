// The stored sessions, or a campaign's buckets, to sort and filter.

import { define, h, withValue } from "www/lib/dom.js";
import { capitalized, counted, moment, number, visible } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { join } from "www/model/session.js";
import { state } from "www/model/state.js";
import { STATUSES, choices } from "www/views/parts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Listing } from "../wire.js" */
/** @typedef {{ title: string, isNumeric?: boolean, key: (row: Listing) => string | number, draw: (row: Listing) => Child }} Column */

const PAGE_ROWS = 200;

/** @type {Column[]} */
const COLUMNS = [
  {
    title: "Name",
    key: ({ name }) => name,
    draw: ({ id, name, problem }) =>
      h("button.link", { disabled: problem !== null, onclick: () => join(id) }, visible(name)),
  },
  {
    title: "Crash",
    key: ({ crash }) => crash ?? "",
    draw: ({ crash, hash, problem }) => [
      (crash || !problem) && [visible(crash ?? "–"), " ", h("code.muted", null, hash)],
      problem && h("div.problem", null, capitalized(problem)),
    ],
  },
  {
    title: "Files",
    isNumeric: true,
    key: ({ count }) => count ?? 0,
    draw: ({ count }) => (count === null ? "–" : number(count)),
  },
  {
    title: "Bits",
    isNumeric: true,
    key: ({ bits }) => bits,
    draw: ({ start_bits, bits, finished, problem }) =>
      problem
        ? "–"
        : [
            !finished && h("span.tag", null, "unfinished"),
            h("span.muted", null, ` ${number(start_bits)} → `),
            h("b", null, number(bits)),
          ],
  },
  { title: "Notes", isNumeric: true, key: ({ notes }) => notes, draw: ({ notes }) => notes || "–" },
  {
    title: "Status",
    key: ({ status }) => STATUSES.indexOf(status),
    draw: ({ status }) => h("span.status", { class: status }, capitalized(status)),
  },
  {
    title: "Created",
    key: ({ created }) => created,
    draw: ({ created }) => h("span.muted.nowrap", null, moment(created)),
  },
];

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Listing["bug"]} bug @param {Listing[]} all @param {number} colspan */
function bugHeading(bug, all, colspan) {
  if (!bug) return null;
  const files = all.reduce((sum, row) => sum + (row.bug?.number === bug.number ? (row.count ?? 0) : 0), 0);
  const title = [h("b", null, `Bug ${bug.number}: ${visible(bug.title)}`), ` · ${counted(files, "file")}`];
  const reason = bug.reason && h("div", null, `First suspect: ${visible(bug.reason)}`);
  const evidence = h("p", null, visible(bug.evidence));
  return h("tr.bug", null, h("th", { colspan, scope: "rowgroup" }, title, reason, evidence));
}

define("uf-sessions", () => {
  const view = reactive({ words: "", status: "", sortedBy: "", direction: -1, limit: PAGE_ROWS });

  /** @param {Listing} row */
  function matches({ id, name, crash, hash, status, bug }) {
    const text = [id, name, crash, hash, bug?.title].join(" ").toLowerCase();
    return (
      (!view.status || status === view.status) &&
      view.words
        .toLowerCase()
        .split(/\s+/)
        .every((word) => text.includes(word))
    );
  }

  return () => {
    const all = state.sessions ?? [];
    const isAlone = !state.welcome?.command;
    if (all.length === 0) {
      const advice = ["Start one with ", h("code", null, "unflip open -- PROGRAM @@"), "."];
      return (
        isAlone &&
        state.sessions &&
        h("div.notice", null, h("h1", null, "There are no sessions yet."), h("p", null, advice))
      );
    }
    const files = all.reduce((sum, { count }) => sum + (count ?? 0), 0);
    const hasBuckets = all.some(({ count }) => count !== null);
    const columns = COLUMNS.filter(({ title }) => hasBuckets || title !== "Files");
    const sortedBy = view.sortedBy || (hasBuckets ? "Files" : "Created");
    const { key } = columns.find(({ title }) => title === sortedBy) ?? columns[0];
    const rows = all
      .filter(matches)
      .sort((one, other) => view.direction * collator.compare(`${key(one)}`, `${key(other)}`))
      .sort((one, other) => (one.bug?.number ?? 0) - (other.bug?.number ?? 0));
    const bugs = new Set(all.flatMap(({ bug }) => bug?.number ?? [])).size;
    const buckets = new Set(all.map(({ id, hash }) => hash ?? id)).size;

    /** @param {Column} column */
    function heading({ title, isNumeric }) {
      const order = title !== sortedBy ? null : view.direction > 0 ? "ascending" : "descending";
      const sort = () => Object.assign(view, { sortedBy: title, direction: order ? -view.direction : 1 });
      return h(
        "th",
        { scope: "col", class: isNumeric ? "numeric" : null, "aria-sort": order },
        h("button", { onclick: sort }, title),
      );
    }
    const drawRow = (/** @type {Listing} */ row) =>
      h(
        "tr",
        null,
        columns.map(({ draw, isNumeric }) => h("td", { class: isNumeric ? "numeric" : null }, draw(row))),
      );

    return h(
      "section.sessions",
      null,
      h(
        "div.spread",
        null,
        h(isAlone ? "h1" : "h2", null, bugs > 0 ? "Bugs" : hasBuckets ? "Buckets" : "Sessions"),
        h(
          "span.aside",
          null,
          hasBuckets
            ? `${counted(files, "crash file")} in ${bugs > 0 ? `${counted(bugs, "bug")} and ` : ""}${counted(buckets, "bucket")}`
            : number(all.length),
        ),
        h("input", {
          type: "search",
          placeholder: "Filter",
          "aria-label": "Filter",
          oninput: withValue((words) => (view.words = words)),
        }),
        h(
          "select",
          { "aria-label": "Filter by status", onchange: withValue((status) => (view.status = status)) },
          choices(["", ...STATUSES], "", (status) => capitalized(status || "any status")),
        ),
      ),
      h(
        "table",
        null,
        h("thead", null, h("tr", null, columns.map(heading))),
        [...Map.groupBy(rows.slice(0, view.limit), ({ bug }) => bug?.number).values()].map((group) =>
          h("tbody", null, bugHeading(group[0].bug, all, columns.length), group.map(drawRow)),
        ),
      ),
      rows.length === 0 && h("p.hint", null, "Nothing matches the filter."),
      rows.length > view.limit &&
        h("button", { onclick: () => (view.limit += PAGE_ROWS) }, `Show more of ${number(rows.length)}`),
    );
  };
});
