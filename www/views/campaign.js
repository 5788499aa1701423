// What a person in one of a bug's sessions needs to know of that bug, and of the rest of the campaign.

import { define, h } from "www/lib/dom.js";
import { counted, visible } from "www/lib/format.js";
import { colleagues, rowOf } from "www/model/campaign.js";
import { colourOf, nameOf } from "www/model/people.js";
import { join } from "www/model/session.js";
import { isOpen, state } from "www/model/state.js";

/** @import { BugPart, Presence } from "../wire.js" */

/** @param {string | null} session @param {string} label */
const opener = (session, label) =>
  session ? h("button.link", { onclick: () => join(session), disabled: !isOpen() }, label) : label;

/** A bug's files in one bucket. @param {BugPart} part */
export const drawPart = ({ hash, crash, count, session }) =>
  h(
    "li",
    { key: hash },
    opener(session, visible(crash)),
    " ",
    h("code.muted", null, hash),
    h("span.muted.nowrap", null, ` · ${counted(count, "file")}`),
  );

define("uf-bug-banner", () => () => {
  const { bug, overview } = state;
  if (!bug?.bug || !overview) return null;
  const { parts } = bug.bug;
  const shown = parts.find(({ session }) => session === overview.header.id);
  const own = shown ?? parts.find(({ hash }) => hash === overview.crash?.signature.hash) ?? parts[0];
  const others = parts.filter((part) => part !== own);
  const size = own?.session === bug.id ? `, of ${counted(bug.bits, "bit")}` : "";
  return [
    !shown &&
      own?.session &&
      h(
        "p.banner",
        { role: "status" },
        h("b", null, `The triage has a better result for this bug${size}.`),
        " It has the same name, status and notes. ",
        opener(own.session, "Open it"),
      ),
    others.length > 0 &&
      h(
        "details.banner.parts",
        null,
        h("summary", null, `Bug ${bug.bucket?.id} also gives ${counted(others.length, "other stack")}`),
        h("ul", null, others.map(drawPart)),
      ),
  ];
});

/** Those who have the campaign open, but are not in this person's session. */
export const peopleElsewhere = () =>
  colleagues().filter(({ id }) => !state.people.some((person) => person.id === id));

/** @param {Presence} person */
export function drawElsewhere(person) {
  const row = rowOf(person.bucket);
  const go = () => {
    join(person.session ?? row?.id ?? "");
    document.querySelector("dialog")?.close();
  };
  return h(
    "li.card.spread",
    { key: person.id },
    h("span.face.tiny", { class: colourOf(person) }),
    h("b", null, nameOf(person.author)),
    h("span.aside", null, `${person.role} · ${row ? `on ${visible(row.name)}` : "on no bug"}`),
    row && h("button.small", { onclick: go, disabled: !isOpen() }, "Go there"),
  );
}
