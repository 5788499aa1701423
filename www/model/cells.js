// Cells as the views show them: with typed bytes in place, and each change's standing.

import { membership } from "www/lib/mask.js";
import { hasSeed, state } from "www/model/state.js";

/** @import { Window } from "./state.js" */
/** @import { Cell } from "../wire.js" */

/**
 * @typedef {"survivor" | "undecided" | "reverted" | "edited" | "recomputed" | "placeholder" | null} Standing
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

  const isTold = !hasSeed() && overview?.finished && overview.blank === null && overview.unit === "byte";

  /** @param {Cell} cell @returns {Standing} */
  function standing({ changes, seed, crash, result, derived, holds_place }) {
    if (changes.some((change) => inBase(change) !== inDraft(change))) return "edited";
    if (derived) return "recomputed";
    if (holds_place) return "placeholder";
    if (changes.length === 0) return null;
    // The crash needs this byte to be what the others are blanked with.
    if (isTold && changes.length > 1 && result !== null && result === crash) return "survivor";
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
