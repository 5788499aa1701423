// Cells as the views show them: with typed bytes in place, and each change's standing.

import { membership } from "www/lib/mask.js";
import { hasSeed, state } from "www/model/state.js";

/** @import { Window } from "./state.js" */
/** @import { Cell } from "../wire.js" */

/**
 * @typedef {"survivor" | "undecided" | "reverted" | "edited" | null} Standing
 * @typedef {Cell & { standing: Standing }} Shown
 */

/**
 * @param {Window | null} window
 * @returns {(column: number) => Shown | undefined}
 */
export function cellsOf(window) {
  const { overview, draft } = state;
  const isNeeded = membership(overview?.needed ?? []);
  const [inBase, inDraft] = [membership(draft?.base ?? []), membership(draft?.mask ?? [])];

  /** @param {Cell} cell @returns {Standing} */
  function standing({ changes, seed, crash, result }) {
    if (changes.length === 0) return null;
    if (changes.some((change) => inBase(change) !== inDraft(change))) return "edited";
    // Without a seed, a byte's last change gives it its value. A byte that lacks it is blanked.
    if (hasSeed() ? changes.some(isNeeded) : isNeeded(changes[changes.length - 1])) return "survivor";
    return overview?.finished || (hasSeed() ? result === seed : result !== crash) ? "reverted" : "undecided";
  }

  return (column) => {
    const cell = window?.cells[column - window.column];
    const typed = draft?.typed.find((byte) => byte.column === column);
    if (!cell) return undefined;
    return typed
      ? { ...cell, result: typed.value, standing: "edited" }
      : { ...cell, standing: standing(cell) };
  };
}
