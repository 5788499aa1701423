// Telling the others what this person is looking at, and following one of them.

import { effect, whenChanged } from "www/lib/reactive.js";
import { recall, remember } from "www/lib/storage.js";
import { columnInFocus, select } from "www/model/selection.js";
import { announce, backend, complain, isOpen, state } from "www/model/state.js";
import { borrowDraft, lendDraft, resetDraft } from "www/model/what-if.js";

/** @import { Author, Note, Person, View } from "../wire.js" */

export const PANELS = ["crash", "byte", "notes"];
const COLOURS = 5;

export const others = () => state.people.filter(({ id }) => id !== state.welcome?.person);

/** @param {Note} note */
export const isOwn = (note) => note.author.id === state.welcome?.author;

/** @param {Author} author */
export const nameOf = (author) => author.name || (author.id === "owner" ? "Owner" : "Guest");

/** The class that gives a person their colour. @param {Pick<Person, "id">} person */
export const colourOf = (person) => `person-${person.id % COLOURS}`;

/** @param {string} name */
export function setName(name) {
  state.name = name.trim();
  remember("localStorage", "name", state.name);
}

/** A browser forgets the name when the runner's port changes, but this person's notes have it. */
export function recallName() {
  effect(() => {
    if (state.name || recall("localStorage", "name") !== null) return;
    const name = state.overview?.notes.findLast(isOwn)?.author.name;
    if (name) setName(name);
  });
}

/** @returns {View} */
function ownView() {
  const { selection, top, cursor, panel, step, scrubbed, otherCrash } = state;
  return {
    ...{ selection, panel, step, scrubbed, column: top },
    cursor: selection?.kind === "bytes" && columnInFocus() === cursor ? cursor : null,
    other_crash: otherCrash?.signature.hash ?? null,
    what_if: state.draft?.isBorrowed ? null : lendDraft(),
  };
}

export function shareView() {
  const describe = () =>
    isOpen() && state.welcome ? { joins: state.joins, name: state.name, view: ownView() } : null;
  whenChanged(describe, ({ name, view }) => backend.send({ type: "look", name, view }), 150);
}

/** @param {View} view */
async function adopt({ selection, column, cursor, panel, step, scrubbed, other_crash }) {
  if (JSON.stringify([selection, step]) !== JSON.stringify([state.selection, state.step]))
    state.summoned = { view: "hex" };
  select(selection);
  // A smaller window shows fewer rows, so the cursor is also brought into sight.
  Object.assign(state, { top: column, reveal: cursor, cursor: cursor ?? state.cursor, step, scrubbed });
  if (PANELS.includes(panel)) state.panel = panel;
  state.otherCrash = other_crash === null ? null : await backend.crash(other_crash);
}

export function follow() {
  const leader = () => state.people.find(({ id }) => id === state.following);
  whenChanged(
    () => leader()?.view ?? null,
    (view) => adopt(view).catch(complain),
    0,
  );
  whenChanged(
    () => [leader()?.view.what_if ?? null],
    ([view]) => borrowDraft(view).catch(complain),
    0,
  );
  effect(() => {
    if (state.following === null || leader()) return;
    state.following = null;
    if (isOpen()) announce("The person whom you followed has left this session.");
  });

  // Any move of one's own ends following.
  for (const type of ["pointerdown", "keydown", "wheel"]) {
    const stop = (/** @type {Event} */ event) => {
      const isAside = event.target instanceof Element && event.target.closest("header, dialog, .toasts");
      const isModifier = event instanceof KeyboardEvent && /^(Shift|Control|Alt|Meta|Tab)$/.test(event.key);
      if (!isAside && !isModifier) stopFollowing();
    };
    addEventListener(type, stop, { capture: true, passive: true });
  }
}

/** It drops the borrowed what-if at once, so that the key or click that ended following cannot edit it. */
export function stopFollowing() {
  state.following = null;
  if (state.draft?.isBorrowed) resetDraft();
}
