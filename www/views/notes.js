// Notes on a byte range, a frame or the session.

import { define, h, submitted } from "www/lib/dom.js";
import { address, counted, moment, visible } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { nameOf } from "www/model/people.js";
import { select } from "www/model/selection.js";
import { backend, canWrite, isOffline, isOwner, state } from "www/model/state.js";

/** @import { Anchor, Note, Place } from "../wire.js" */

/** @param {Place[]} places The first byte and the last. */
function bytesName(places) {
  const inMember = (/** @type {Place} */ { member }) => (member ? ` of ${visible(member)}` : "");
  const [first, last] = places;
  if (first.member !== last.member) return places.map((it) => address(it.offset) + inMember(it)).join(" – ");
  return [...new Set([first.offset, last.offset])].map(address).join("–") + inMember(first);
}

/** @param {Anchor} anchor @param {Place[]} [places] */
function anchorName(anchor, places) {
  if (anchor.kind === "session") return "the session";
  if (anchor.kind === "bytes") return places ? bytesName(places) : counted(anchor.end - anchor.start, "byte");
  const { crash } = state.overview ?? {};
  const name =
    crash?.signature.hash === anchor.hash ? crash.backtrace[anchor.index]?.function : `#${anchor.hash}`;
  return `frame ${anchor.index}${name ? ` (${name})` : ""}`;
}

function selectionName() {
  const { selection } = state;
  if (selection?.kind !== "bytes") return anchorName(selection ?? { kind: "session" });
  const count = selection.end - selection.start;
  return count === 1 ? "the selected byte" : `the ${counted(count, "selected byte")}`;
}

/** @param {KeyboardEvent} event */
function submitOnControlEnter({ key, ctrlKey, metaKey, target }) {
  if (key === "Enter" && (ctrlKey || metaKey))
    /** @type {HTMLTextAreaElement} */ (target).form?.requestSubmit();
}

define("uf-notes", (_, effect) => {
  const view = reactive({
    editing: /** @type {number | null} */ (null),
    /** A form keeps its text until the runner has stored it, so that a refusal loses nothing. */
    sent: /** @type {{ isStored: (note: Note) => boolean, done: () => void } | null} */ (null),
  });
  const isOwn = (/** @type {Note} */ note) => note.author.id === state.welcome?.author;

  effect(() => {
    if (!view.sent || !state.overview?.notes.some(view.sent.isStored)) return;
    view.sent.done();
    view.sent = null;
  });

  /** @param {Record<string, string>} fields @param {HTMLFormElement} form */
  function add({ text }, form) {
    const known = new Set(state.overview?.notes.map(({ id }) => id));
    backend.send({ type: "add_note", anchor: state.selection ?? { kind: "session" }, text });
    view.sent = { isStored: (note) => isOwn(note) && !known.has(note.id), done: () => form.reset() };
  }

  /** @param {Note} note */
  function editor({ id, text: before }) {
    const close = () => (view.editing = null);
    const save = submitted(({ text }) => {
      if (text.trim() === before) return close();
      backend.send({ type: "edit_note", id, text });
      view.sent = { isStored: (note) => note.id === id && note.text !== before, done: close };
    });
    const mounted = (/** @type {HTMLElement} */ field) => field.focus();
    return h(
      "form",
      { onsubmit: save },
      h("textarea", {
        name: "text",
        value: before,
        rows: 3,
        required: true,
        "aria-label": "Edit the note",
        mounted,
        onkeydown: submitOnControlEnter,
      }),
      h(
        "p.buttons",
        null,
        h("button.small.primary", null, "Save"),
        h("button.small", { type: "button", onclick: close }, "Cancel"),
      ),
    );
  }

  /** @param {Note} note */
  function draw(note) {
    const { id, author, anchor, places, text, time } = note;
    const isEdited = view.editing === id;
    return h(
      "li.card.note",
      { key: id },
      h(
        "p.byline",
        null,
        h("b", null, nameOf(author)),
        // Guests choose their own names, so the role is shown apart from the name.
        author.name && h("span.muted", null, author.id === "owner" ? "owner" : "guest"),
        anchor.kind !== "session" &&
          h("button.link", { onclick: () => select(anchor) }, anchorName(anchor, places)),
        h("time", { datetime: time }, moment(time)),
      ),
      isEdited ? editor(note) : h("p.text", null, text),
      !isEdited &&
        (isOwn(note) || isOwner()) &&
        canWrite() &&
        h(
          "p.buttons",
          null,
          isOwn(note) && h("button.link", { onclick: () => (view.editing = id) }, "Edit"),
          h("button.link", { onclick: () => backend.send({ type: "delete_note", id }) }, "Delete"),
        ),
    );
  }

  const composer = () =>
    h(
      "form",
      { onsubmit: submitted(add) },
      h("textarea", {
        name: "text",
        rows: 2,
        required: true,
        "aria-label": "New note",
        placeholder: "What have you found?",
        onkeydown: submitOnControlEnter,
      }),
      h(
        "p.buttons",
        null,
        h("button.small.primary", { disabled: !canWrite() }, "Add note"),
        h("span.aside", null, `on ${selectionName()}`),
        state.selection &&
          h("button.link", { type: "button", onclick: () => select(null) }, "On the session instead"),
      ),
    );

  return () => {
    const notes = state.overview?.notes ?? [];
    const isReadOnly = isOffline() || state.activity?.read_only;
    return [
      !isReadOnly && composer(),
      notes.length === 0 &&
        h(
          "p.hint",
          null,
          isReadOnly
            ? "There are no notes."
            : "Select bytes or a frame to write about them. Everyone here sees notes, and exports carry them.",
        ),
      h("ul", null, notes.map(draw)),
    ];
  };
});
