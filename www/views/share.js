// The owner's dialog for guest links.

import { h, submitted } from "www/lib/dom.js";
import { visible } from "www/lib/format.js";
import { inCampaign } from "www/model/campaign.js";
import { nameOf } from "www/model/people.js";
import { backend, isOpen, state } from "www/model/state.js";
import { choices, copyable } from "www/views/parts.js";

/** @import { Link, Note } from "../wire.js" */

const QUOTED_CHARACTERS = 24;

const inSession = () => state.screen === "session";

/** @param {boolean} campaign */
const scopeName = (campaign) =>
  campaign ? "The whole campaign" : state.bug ? "Only this bug" : "Only this session";

/** @param {Link} link */
function draw({ id, label, campaign, subject, author }) {
  const shows = campaign ? "the whole campaign" : `only ${visible(subject)}`;
  const revoke = () => backend.sendOnce({ type: "revoke_link", id });
  return h(
    "li.card",
    { key: id },
    h(
      "p.spread",
      null,
      h("b", null, label),
      h("span.aside", null, author ? `${shows}, for one browser` : shows),
      h("button.small", { onclick: revoke, disabled: !isOpen() }, "Revoke"),
    ),
    state.linkAddresses[id]
      ? copyable("the link", state.linkAddresses[id])
      : h("p.muted", null, "A link is shown only when it is made."),
  );
}

/** Describes each guest who has written in this session, by author id. Names alone may be alike. */
function earlierGuests() {
  const notes = inSession() ? (state.overview?.notes ?? []) : [];
  const latest = new Map(notes.map((note) => [note.author.id, note]));
  latest.delete("owner");
  const describe = (/** @type {Note} */ { author, text }) =>
    visible(`${nameOf(author)}, who wrote “${text.slice(0, QUOTED_CHARACTERS)}”`);
  return new Map([...latest].map(([id, note]) => [id, describe(note)]));
}

export function share() {
  const guests = earlierGuests();
  const make = submitted(({ label, scope, author }, form) => {
    const campaign = !inSession() || scope === "campaign";
    backend.sendOnce({ type: "make_link", label: label.trim() || "Guest", campaign, author: author || null });
    // The next link must not be for the same person by accident.
    for (const name of ["label", "author"]) {
      const field = /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name));
      if (field) field.value = "";
    }
  });
  const list = h("ul", null, state.links.map(draw));
  if (!inSession() && !inCampaign()) return [h("p.hint", null, "Open a session to make a link to it."), list];
  const seen = !inSession()
    ? "every bug of this campaign"
    : inCampaign()
      ? "what the link is for"
      : "this session";
  return [
    h(
      "p.hint",
      null,
      `A guest can view ${seen}, download, set statuses and write notes, but cannot run the target. `,
      "Revoking a link disconnects everyone who used it.",
    ),
    h(
      "form.buttons",
      { onsubmit: make },
      h("input.grow", {
        name: "label",
        maxlength: 100,
        autocomplete: "off",
        placeholder: "Who is it for?",
        "aria-label": "Who is it for?",
        // A second Enter would make a link with no label.
        onkeydown: (/** @type {KeyboardEvent & { target: HTMLInputElement }} */ event) =>
          void (event.key === "Enter" && !event.target.value && event.preventDefault()),
      }),
      inCampaign() &&
        inSession() &&
        h(
          "select",
          { name: "scope", "aria-label": "What it shows" },
          choices(["session", "campaign"], "session", (scope) => scopeName(scope === "campaign")),
        ),
      guests.size > 0 &&
        h(
          "select",
          { name: "author", "aria-label": "Whose notes it may edit" },
          choices(["", ...guests.keys()], "", (id) => (id ? `For ${guests.get(id)}` : "For new guests")),
        ),
      h("button.primary", { disabled: !isOpen() }, "Make a guest link"),
    ),
    list,
  ];
}
