// What a person in one bucket needs to know of the rest of the campaign.

import { define, h } from "www/lib/dom.js";
import { counted, visible } from "www/lib/format.js";
import { colleagues, ownRows, rowsOf } from "www/model/campaign.js";
import { colourOf, nameOf } from "www/model/people.js";
import { join } from "www/model/session.js";
import { isOpen, state } from "www/model/state.js";

/** @import { Presence } from "../wire.js" */

define("uf-better-session", () => () => {
  const [rows, own] = [ownRows(), state.overview?.header.id];
  // Who is where is told a moment after a move, so it may still be of the bucket before.
  const isCurrent = state.present.some(({ id, session }) => id === state.welcome?.person && session === own);
  if (!isCurrent || rows.length === 0 || rows.some(({ id }) => id === own)) return null;
  const [{ id, bits }] = rows;
  return h(
    "p.banner",
    { role: "status" },
    h("b", null, `The triage has a better result for this bucket, of ${counted(bits, "bit")}.`),
    " It has the same name, status and notes. ",
    h("button.link", { onclick: () => join(id), disabled: !isOpen() }, "Open it"),
  );
});

/** Those who have the campaign open, but are not in this person's session. */
export const peopleElsewhere = () =>
  colleagues().filter(({ id }) => !state.people.some((person) => person.id === id));

/** @param {Presence} person */
export function drawElsewhere(person) {
  const [row] = rowsOf(person.bucket);
  const go = () => {
    join(person.session ?? row.id);
    document.querySelector("dialog")?.close();
  };
  return h(
    "li.card.spread",
    { key: person.id },
    h("span.face.tiny", { class: colourOf(person) }),
    h("b", null, nameOf(person.author)),
    h("span.aside", null, `${person.role} · ${row ? `on ${visible(row.name)}` : "in no bucket"}`),
    row && h("button.small", { onclick: go, disabled: !isOpen() }, "Go there"),
  );
}
