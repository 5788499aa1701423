// Telling the others what this person is looking at, and following one of them.

import { effect, whenChanged } from "www/lib/reactive.js";
import { remember } from "www/lib/storage.js";
import { select } from "www/model/selection.js";
import { backend, isOpen, state } from "www/model/state.js";

/** @import { Author, Person } from "../wire.js" */

export const PANELS = ["crash", "byte", "notes"];
const COLOURS = 5;

export const others = () => state.people.filter(({ id }) => id !== state.welcome?.person);

/** @param {Author} author */
export const nameOf = (author) => author.name || (author.id === "owner" ? "Owner" : "Guest");

/** The class that gives a person their colour. @param {Person} person */
export const colourOf = (person) => `person-${person.id % COLOURS}`;

/** @param {string} name */
export function setName(name) {
  state.name = name.trim();
  remember("localStorage", "name", state.name);
}

export function shareView() {
  function describe() {
    const { joins, name, selection, top, panel } = state;
    return isOpen() && joins > 0 ? { joins, name, view: { selection, column: top, panel } } : null;
  }
  whenChanged(describe, ({ name, view }) => backend.send({ type: "look", name, view }), 150);

  effect(() => {
    if (state.following === null) return;
    const view = state.people.find(({ id }) => id === state.following)?.view;
    // Outside this effect, which must not run again for the changes that it makes.
    queueMicrotask(() => {
      if (!view) return void (state.following = null);
      select(view.selection);
      state.reveal = null;
      state.top = view.column;
      if (PANELS.includes(view.panel)) state.panel = view.panel;
    });
  });

  // Any move of one's own ends following.
  for (const type of ["pointerdown", "keydown", "wheel"]) {
    const stop = (/** @type {Event} */ { target }) => {
      if (target instanceof Element && target.closest("main")) state.following = null;
    };
    addEventListener(type, stop, { capture: true, passive: true });
  }
}
