// A campaign's bugs: how grave each looks, who is on it, and where the work stands.

import { define, h } from "www/lib/dom.js";
import { capitalized, counted, moment, number, visible } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { colleagues, keyOf } from "www/model/campaign.js";
import { listView } from "www/model/list-view.js";
import { colourOf, nameOf } from "www/model/people.js";
import { backend, isOpen, isOwner, state } from "www/model/state.js";
import { drawPart } from "www/views/campaign.js";
import { COLUMNS, filters, table } from "www/views/list.js";
import { statusControl } from "www/views/status.js";

/** @import { Column } from "./list.js" */
/** @import { Listing, Presence, Status } from "../wire.js" */

/** Those that need most attention first. */
const VERDICTS = ["not_fixed", "partly_fixed", "other_crash", "out_of_date", "untested", "fixed"];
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

/** The ids of the bugs that the owner has ticked, to join them. */
const joining = reactive({ ids: /** @type {string[]} */ ([]) });

/** @param {Listing} row */
function tick(row) {
  const id = keyOf(row);
  const checked = joining.ids.includes(id);
  const onchange = () =>
    (joining.ids = checked ? joining.ids.filter((it) => it !== id) : [...joining.ids, id]);
  return h("input", { type: "checkbox", checked, onchange, "aria-label": `Select ${row.name}` });
}

/** @param {Map<string | null, Presence[]>} people By bug. @param {boolean} canJoin @returns {Column} */
const nameColumn = (people, canJoin) => ({
  ...COLUMNS.name,
  words: (row) => [keyOf(row), row.id, row.name, ...(row.bug?.names ?? [])].join(" "),
  draw(row, view) {
    const here = people.get(keyOf(row));
    const others = row.bug?.names.slice(1).map((name) => h("div.muted", null, `Also named ${visible(name)}`));
    const id = h("code.muted", { title: "The bug's id, for unflip mark" }, keyOf(row));
    const name = h("div", null, COLUMNS.name.draw(row, view), id, others, here && visitors(here));
    return h("div.named", null, canJoin && tick(row), name);
  },
});

/** @param {Listing} row */
function partButton(row) {
  const onclick = () => backend.sendOnce({ type: "part_bug", bug: keyOf(row) });
  const title = "Undo its last join, or else make a bug of each of its buckets";
  return h("button.small", { onclick, title, disabled: !isOpen(), "aria-label": `Part ${row.name}` }, "Part");
}

/** @type {Column} */
const CRASH = {
  ...COLUMNS.crash,
  words: ({ bug }) =>
    bug && [bug.suspect, bug.words, ...bug.parts.flatMap(({ hash, crash }) => [hash, crash])].join(" "),
  draw(row) {
    const { suspect, reason, distinction, evidence, parts = [], can_part } = row.bug ?? {};
    const suspicion = suspect && `first suspect ${suspect}`;
    const remark = (/** @type {string} */ text) => h("div.muted", null, capitalized(visible(text)));
    return [
      COLUMNS.crash.draw(row),
      [...new Set([suspicion, suspect && parts.length > 1 ? null : distinction])].map(
        (text) => text && remark(text),
      ),
      (suspect || can_part) &&
        h(
          "details.parts",
          null,
          h("summary", null, parts.length > 1 ? `${parts.length} buckets, and the evidence` : "Evidence"),
          parts.length > 1 && h("ul", null, parts.map(drawPart)),
          [reason, evidence].map((text) => text && h("p", null, visible(text))),
        ),
      can_part && isOwner() && partButton(row),
    ];
  },
};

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
const COMMIT = {
  title: "Commit",
  key: ({ bug }) => bug?.commits[0]?.label,
  words: ({ bug }) => bug?.commits.map(({ label, subject }) => `${label} ${subject}`).join(" "),
  draw: ({ bug }) =>
    bug?.commits.length
      ? bug.commits.map(({ label, subject }) =>
          h("div", null, h("code", null, visible(label)), h("div.muted", null, visible(subject))),
        )
      : "–",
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

/** @param {Listing[]} rows @param {string} label */
function joinButton(rows, label) {
  function onclick() {
    backend.sendOnce({ type: "join_bugs", bugs: rows.map(keyOf) });
    joining.ids = [];
  }
  return h("button.small", { onclick, disabled: rows.length < 2 || !isOpen() }, label);
}

/**
 * Joins the ticked bugs, those that the last verified build cured at once, or those from one hunk.
 * @param {Listing[]} rows
 */
function joinOffer(rows) {
  const ticked = rows.filter((row) => joining.ids.includes(keyOf(row)));
  const cured = rows.filter(({ bug, bucket }) => bug?.cured_with_others && bucket?.verdict?.name === "fixed");
  const names = (/** @type {Listing[]} */ rows) =>
    rows
      .slice(0, MOST_NAMES)
      .map(({ name }) => visible(name))
      .join(", ") + (rows.length > MOST_NAMES ? ` and ${number(rows.length - MOST_NAMES)} more` : "");
  const byHunk = Map.groupBy(rows, ({ bug }) => bug?.commits[0]?.hunk);
  return [
    [...byHunk].map(
      ([hunk, own]) =>
        hunk &&
        own.length > 1 &&
        h(
          "p.hint",
          null,
          `${counted(own.length, "bug")} come from one hunk of one commit: ${names(own)}. They may be one bug. `,
          isOwner() && joinButton(own, "Join them"),
        ),
    ),
    cured.length > 1 &&
      h(
        "p.hint",
        null,
        `That build cured ${counted(cured.length, "bug")} at once: ${names(cured)}. `,
        "If one patch did that, they may be one bug. ",
        isOwner() && joinButton(cured, "Join them"),
      ),
    ticked.length > 0 &&
      h(
        "p.selection.spread",
        { key: "selection" },
        h("span.aside", null, `Selected: ${names(ticked)}`),
        joinButton(ticked, "Join into one bug"),
        h("button.small", { onclick: () => (joining.ids = []) }, "Clear"),
      ),
  ];
}

/** Which build the verdicts are about. @param {Listing[]} rows */
function verifiedOn(rows) {
  const verdicts = rows.flatMap(({ bucket }) => bucket?.verdict ?? []);
  if (verdicts.length === 0) return null;
  const { command, time } = verdicts.reduce((latest, it) => (it.time > latest.time ? it : latest));
  return h("p.hint", null, `Verified on ${moment(time)} against `, h("code", null, visible(command)));
}

/** Ties go to the larger bug. @param {Listing} one @param {Listing} other */
const tieBreak = (one, other) =>
  (other.count ?? 0) - (one.count ?? 0) || (keyOf(one) < keyOf(other) ? -1 : 1);

define("uf-bugs", () => {
  const view = listView(`campaign.${state.welcome?.campaign}`);
  return () => {
    if (!state.sessions) return null;
    // A status that was refused must go back to what it is.
    void state.refusals;
    const rows = [...state.sessions].sort(tieBreak);
    const hasClasses = rows.some((row) => row.class);
    const verified = verifiedOn(rows);
    const people = Map.groupBy(colleagues(), ({ bucket }) => bucket);
    const columns = [
      nameColumn(people, isOwner() && rows.length > 1),
      CRASH,
      ...(hasClasses ? [CLASS] : []),
      FILES,
      COLUMNS.bits,
      COLUMNS.notes,
      STATUS,
      ...(verified ? [VERDICT] : []),
      ...(rows.some(({ bug }) => bug?.commits.length) ? [COMMIT] : []),
      FOUND,
    ];
    const files = rows.reduce((sum, { count }) => sum + (count ?? 0), 0);
    const buckets = new Set(rows.flatMap(({ bug }) => bug?.parts.map(({ hash }) => hash) ?? []));
    const sizes = [
      counted(files, "crash file"),
      counted(buckets.size, "bucket"),
      counted(rows.length, "bug"),
    ];
    return h(
      "section.sessions.bugs",
      null,
      h(
        "div.spread",
        null,
        h("h1", null, "Bugs"),
        h("span.aside", null, `${sizes[0]} in ${sizes[1]}: ${sizes[2]}`),
        filters(view),
      ),
      verified,
      joinOffer(rows),
      rows.length === 0
        ? h("p.hint", null, "No file has crashed so far. Bugs appear here as the triage finds them.")
        : table({ rows, columns, usual: hasClasses ? CLASS : FILES, view }),
    );
  };
});
