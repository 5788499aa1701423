// The control that sets a status.

import { h } from "www/lib/dom.js";
import { capitalized } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { announce } from "www/model/state.js";
import { STATUSES, choices } from "www/views/parts.js";

/** @import { Status } from "../wire.js" */

/** The status that keys have moved to, and not yet saved. Only the control with the focus has one. */
const view = reactive({ chosen: /** @type {{ of: string, status: Status } | null} */ (null) });

/** A closed `select` reports a change while an arrow key or a letter is down. */
let isKeyDown = false;

/**
 * A choice from the open list is saved at once. One made with keys on the closed control waits for Enter.
 * @param {string} of Tells this control from the others.
 * @param {Status} saved
 * @param {(status: Status) => void} save
 * @param {Record<string, unknown>} props
 */
export function statusControl(of, saved, save, props) {
  const chosen = view.chosen?.of === of && view.chosen.status !== saved ? view.chosen.status : null;
  const drop = () => void (view.chosen = null);

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Escape") return drop();
    if (event.key === "Enter" && chosen) {
      event.preventDefault();
      save(chosen);
      return drop();
    }
    const opensList = event.altKey || ["Enter", "Tab", " ", "F4"].includes(event.key);
    isKeyDown = !opensList;
  }

  /** @param {{ target: HTMLSelectElement }} event */
  function onchange({ target }) {
    const status = /** @type {Status} */ (target.value);
    view.chosen = isKeyDown ? { of, status } : null;
    if (!isKeyDown) save(status);
    else if (status !== saved) announce(`Press Enter to set the status to ${status}.`);
  }

  const release = () => void (isKeyDown = false);
  return h(
    "select.status",
    {
      ...{ ...props, onkeydown, onchange, onkeyup: release, onpointerdown: release },
      onblur: () => (release(), drop()),
      class: chosen ? "unsaved" : saved,
      value: chosen ?? saved,
    },
    choices(STATUSES, saved, capitalized),
  );
}
