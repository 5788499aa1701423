// A campaign's buckets: how grave each looks, who is on it, and where the work stands.

import { define, h } from "www/lib/dom.js";
import { capitalized, counted, moment, number, visible } from "www/lib/format.js";
import { colleagues, keyOf } from "www/model/campaign.js";
import { listView } from "www/model/list-view.js";
import { colourOf, nameOf } from "www/model/people.js";
import { backend, isOpen, state } from "www/model/state.js";
import { COLUMNS, filters, table } from "www/views/list.js";
import { statusControl } from "www/views/status.js";

/** @import { Column } from "./list.js" */
/** @import { Listing, Presence, Status } from "../wire.js" */

/** Those that need most attention first. */
const VERDICTS = ["not_fixed", "partly_fixed", "other_crash", "untested", "fixed"];
const MOST_NAMES = 3;

const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

const spaced = (/** @type {string} */ name) => name.replaceAll("_", " ");

/** @param {Presence[]} people */
const visitors = (people) =>
  h(
    "div.visitors",
    { title: `Here now: ${people.map(({ author }) => nameOf(author)).join(", ")}` },
    people
      .slice(0, MOST_NAMES)
      .map((person) =>
        h(
          "span",
          { key: person.id },
          h("span.face.tiny", { class: colourOf(person) }),
          visible(nameOf(person.author)),
        ),
      ),
    people.length > MOST_NAMES && `and ${people.length - MOST_NAMES} more`,
  );

/** @param {Map<string | null, Presence[]>} people By bucket. @returns {Column} */
const nameColumn = (people) => ({
  ...COLUMNS.name,
  draw(row, view) {
    const here = row.bucket && people.get(row.bucket.id);
    return [COLUMNS.name.draw(row, view), here && visitors(here)];
  },
});

/** @type {Column} */
const CLASS = {
  title: "Class",
  key: (row) => row.class?.rank,
  words: (row) => row.class?.label,
  draw: (row) => (row.class ? h("span", { title: row.class.evidence }, capitalized(row.class.label)) : "–"),
};

/** @type {Column} */
const FILES = {
  title: "Files",
  isNumeric: true,
  descends: true,
  key: ({ count }) => count ?? 0,
  draw: ({ count }) => number(count ?? 0),
};

/** @type {Column} */
const STATUS = {
  ...COLUMNS.status,
  draw(row) {
    const mark = (/** @type {Status} */ status) =>
      backend.send({ type: "mark_bucket", bucket: row.bucket?.id ?? "", status });
    return statusControl(keyOf(row), row.status, mark, {
      disabled: !isOpen(),
      "aria-label": `Status of ${row.name}`,
    });
  },
};

/** @type {Column} */
const VERDICT = {
  title: "Verdict",
  key: ({ bucket }) => (bucket?.verdict ? VERDICTS.indexOf(bucket.verdict.name) : undefined),
  words: ({ bucket }) => bucket?.verdict && spaced(bucket.verdict.name),
  draw({ bucket }) {
    if (!bucket?.verdict) return "–";
    const { name, reason } = bucket.verdict;
    return h("span.tag.verified", { class: name, title: capitalized(reason) }, capitalized(spaced(name)));
  },
};

/** @type {Column} */
const FOUND = {
  title: "Found",
  descends: true,
  key: ({ created }) => created || undefined,
  draw({ created }) {
    const date = new Date(created);
    if (Number.isNaN(date.getTime())) return "–";
    return h("time.muted.nowrap", { datetime: created, title: moment(created) }, days.format(date));
  },
};

/** @param {Listing[]} rows All of one bug. @param {number} colspan */
function bugHeading(rows, colspan) {
  const { bug } = rows[0];
  if (!bug) return null;
  const title = [h("b", null, `Bug ${bug.number}: ${visible(bug.title)}`), ` · ${files(rows, "file")}`];
  const reason = bug.reason && h("div", null, `First suspect: ${visible(bug.reason)}`);
  const evidence = h("p", null, visible(bug.evidence));
  return h("tr.bug", null, h("th", { colspan, scope: "rowgroup" }, title, reason, evidence));
}

/** @param {Listing[]} rows @param {string} noun */
function files(rows, noun) {
  const sum = rows.reduce((sum, { count }) => sum + (count ?? 0), 0);
  return counted(sum, noun);
}

/** Which build the verdicts are about. @param {Listing[]} rows */
function verifiedOn(rows) {
  const verdicts = rows.flatMap(({ bucket }) => bucket?.verdict ?? []);
  if (verdicts.length === 0) return null;
  const { command, time } = verdicts.reduce((latest, it) => (it.time > latest.time ? it : latest));
  return h("p.hint", null, `Verified on ${moment(time)} against `, h("code", null, visible(command)));
}

/** Ties go to the lower bug, then to the larger bucket. @param {Listing} one @param {Listing} other */
const tieBreak = (one, other) =>
  (one.bug?.number ?? 0) - (other.bug?.number ?? 0) ||
  (other.count ?? 0) - (one.count ?? 0) ||
  (keyOf(one) < keyOf(other) ? -1 : 1);

define("uf-buckets", () => {
  const view = listView(`campaign.${state.welcome?.campaign}`);
  return () => {
    if (!state.sessions) return null;
    // A status that was refused must go back to what it is.
    void state.refusals;
    const rows = [...state.sessions].sort(tieBreak);
    const bugs = Map.groupBy(rows, ({ bug }) => bug?.number);
    const hasBugs = rows.some(({ bug }) => bug);
    const hasClasses = rows.some((row) => row.class);
    const verified = verifiedOn(rows);
    const columns = [
      nameColumn(Map.groupBy(colleagues(), ({ bucket }) => bucket)),
      COLUMNS.crash,
      ...(hasClasses ? [CLASS] : []),
      FILES,
      COLUMNS.bits,
      COLUMNS.notes,
      STATUS,
      ...(verified ? [VERDICT] : []),
      FOUND,
    ];
    const buckets = counted(new Set(rows.map(({ hash }) => hash)).size, "bucket");
    const groups = hasBugs ? `${counted(bugs.size, "bug")} and ${buckets}` : buckets;
    const heading = (/** @type {Listing} */ row) =>
      bugHeading(bugs.get(row.bug?.number) ?? [row], columns.length);
    return h(
      "section.sessions.buckets",
      null,
      h(
        "div.spread",
        null,
        h("h1", null, hasBugs ? "Bugs" : "Buckets"),
        h("span.aside", null, `${files(rows, "crash file")} in ${groups}`),
        filters(view),
      ),
      verified,
      rows.length === 0
        ? h("p.hint", null, "No file has crashed so far. Buckets appear here as the triage finds them.")
        : table({ rows, columns, usual: hasClasses ? CLASS : FILES, view, heading }),
    );
  };
});
