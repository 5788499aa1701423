// Notes on a byte range, a frame or the session.

import { define, h, submitted, withValue } from "www/lib/dom.js";
import { address, counted, moment, visible } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { isOwn, nameOf } from "www/model/people.js";
import { select } from "www/model/selection.js";
import { backend, canWrite, isOffline, isOwner, state } from "www/model/state.js";
import { edits, replaceUnsent, unsentHere } from "www/model/unsent.js";

/** @import { Anchor, Note, Place } from "../wire.js" */
/** @import { Unsent } from "../model/unsent.js" */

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

/** @param {HTMLFormElement} form */
const fieldOf = (form) => /** @type {HTMLTextAreaElement} */ (form.elements.namedItem("text"));

const newNote = () => unsentHere().find(({ note }) => note === null);

/** @param {string} text */
const setNewNote = (text) => replaceUnsent(newNote(), text ? { note: null, text } : null);

/** A count that rises whenever a message that was sent may have been refused or lost. */
const mishaps = () => state.refusals + state.joins;

define("uf-notes", (_, effect) => {
  const view = reactive({
    /** A form keeps its text until the runner has stored it, so that a refusal loses nothing. */
    sent: /** @type {{ form: HTMLFormElement, mishaps: number, isStored: (note: Note) => boolean, done: () => void }[]} */ ([]),
  });
  const stored = () => state.overview?.notes ?? [];

  // Someone who comes back to unsent words should see them.
  let hasLooked = false;
  effect(() => {
    if (hasLooked || unsentHere().length === 0) return;
    hasLooked = true;
    state.panel = "notes";
  });

  effect(() => {
    const arrived = view.sent.filter(({ isStored }) => stored().some(isStored));
    if (arrived.length === 0) return;
    view.sent = view.sent.filter((sent) => !arrived.includes(sent));
    arrived.forEach(({ done }) => done());
  });

  /**
   * Sends a form's text, unless it is on its way already.
   * @param {HTMLFormElement} form
   * @param {{ type: "add_note", anchor: Anchor } | { type: "edit_note", id: number }} order
   * @param {(text: string) => void} done
   */
  function send(form, order, done) {
    if (!canWrite() || view.sent.some((sent) => sent.form === form && sent.mishaps === mishaps())) return;
    const [text, known] = [fieldOf(form).value, new Set(stored().map(({ id }) => id))];
    const isStored = (/** @type {Note} */ note) =>
      note.text === text &&
      (order.type === "edit_note" ? note.id === order.id : isOwn(note) && !known.has(note.id));
    backend.send({ ...order, text });
    const others = view.sent.filter((sent) => sent.form !== form);
    view.sent = [...others, { form, mishaps: mishaps(), isStored, done: () => done(text) }];
  }

  /** @param {unknown} _ @param {HTMLFormElement} form */
  function add(_, form) {
    const field = fieldOf(form);
    send(form, { type: "add_note", anchor: state.selection ?? { kind: "session" } }, (text) => {
      // What has been typed since is the start of the next note.
      if (field.value.startsWith(text)) setNewNote(field.value.slice(text.length).trimStart());
    });
  }

  /** @param {Note} note @param {Unsent} unsent */
  function editor(note, unsent) {
    const { id, text } = note;
    const exists = stored().includes(note);
    // The columns and frames of another session mean nothing here.
    /** @type {Anchor} */
    const anchor = unsent.session === state.overview?.header.id ? note.anchor : { kind: "session" };
    const current = () => unsentHere().find((it) => it.note === unsent.note);
    const close = () => replaceUnsent(current(), null);
    const save = submitted((_, form) => {
      if (exists && fieldOf(form).value === text) return close();
      const order = exists
        ? /** @type {const} */ ({ type: "edit_note", id })
        : /** @type {const} */ ({ type: "add_note", anchor });
      send(form, order, (text) => fieldOf(form).value === text && close());
    });
    const mounted = (/** @type {HTMLTextAreaElement} */ field) => {
      field.focus();
      field.setSelectionRange(field.value.length, field.value.length);
    };
    return h(
      "form",
      { onsubmit: save },
      h("textarea", {
        name: "text",
        value: unsent.text,
        oninput: withValue((text) => replaceUnsent(current(), { note: unsent.note, text })),
        rows: 3,
        required: true,
        "aria-label": "Edit the note",
        mounted,
        onkeydown: submitOnControlEnter,
      }),
      !exists && h("p.hint", null, "Someone has deleted this note. Saving adds it again."),
      h(
        "p.buttons",
        null,
        h("button.small.primary", { disabled: !canWrite() }, "Save"),
        h("button.small", { type: "button", onclick: close }, "Cancel"),
      ),
    );
  }

  /** @param {{ note: Note, unsent?: Unsent }} row */
  function draw({ note, unsent }) {
    const { id, author, anchor, places, text, time } = note;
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
        anchor.kind === "session" &&
          places &&
          h("span.muted", null, `was on ${bytesName(places)} of an earlier file`),
        h("time", { datetime: time }, moment(time)),
      ),
      unsent ? editor(note, unsent) : h("p.text", null, text),
      !unsent &&
        (isOwn(note) || isOwner()) &&
        canWrite() &&
        h(
          "p.buttons",
          null,
          isOwn(note) &&
            h("button.link", { onclick: () => replaceUnsent(undefined, { note, text }) }, "Edit"),
          h("button.link", { onclick: () => backend.sendOnce({ type: "delete_note", id }) }, "Delete"),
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
        value: newNote()?.text ?? "",
        oninput: withValue(setNewNote),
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
    const here = unsentHere();
    const rows = stored().map((note) => ({ note, unsent: here.find((it) => edits(it, note)) }));
    // An editor stays open when its note is deleted, so that the text in it is not lost.
    const orphans = here.filter((unsent) => !rows.some((row) => row.unsent === unsent));
    const deleted = orphans.flatMap((unsent) => (unsent.note ? [{ note: unsent.note, unsent }] : []));
    const notes = [...rows, ...deleted].sort((one, other) => one.note.id - other.note.id);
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
