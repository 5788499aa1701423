// Cells as the views show them: with typed bytes in place, and each change's standing.

import { membership } from "www/lib/mask.js";
import { hasSeed, isOffline, isOpen, recomputes, state } from "www/model/state.js";

/** @import { Window } from "./state.js" */
/** @import { Cell } from "../wire.js" */

/**
 * @typedef {"survivor" | "undecided" | "reverted" | "edited" | "recomputed" | "placeholder" | null} Standing
 * @typedef {Cell & { standing: Standing, isUnknown?: boolean }} Shown A derived byte is unknown beside
 *   typed ones, since it is recomputed only for the run.
 */

/** @param {Window | null} window @param {number} column */
const cellIn = (window, column) => window?.cells[column - window.column];

/** The offset that names a cell: in the seed, or without one in the crash file. @param {Cell} cell */
export const offsetOf = (cell) => (hasSeed() ? cell.seed_offset : cell.crash_offset);

/** The cells around those in sight, as the best mask has them. */
export const nearbyCells = () => state.window?.cells ?? [];

/**
 * The cell as the draft has it, or without one, as the best mask does.
 * @param {number} column
 * @returns {Cell | undefined}
 */
function fetched(column) {
  const { draft, overview, window, inspected, draftWindow, draftInspected } = state;
  const holds = (/** @type {Window | null} */ window) => cellIn(window, column);
  const best = [window, inspected].find(holds) ?? null;
  const drafted = (draft && [draftWindow, draftInspected].find(holds)) ?? null;
  const [cell, inBest] = [cellIn(drafted ?? best, column), cellIn(best, column)];
  if (draft && !recomputes() && inBest?.derived) return inBest;
  const isCurrent = draft ? drafted?.version === draft.serial : best?.version === overview?.revision;
  // Cells of an earlier mask are shown while the new ones are fetched. Without a runner none will come, so
  // they are hidden.
  const mayStand = isCurrent || isOpen() || isOffline() || (cell?.changes.length === 0 && !cell.derived);
  return mayStand ? cell : undefined;
}

/** @returns {(column: number) => Shown | undefined} */
export function shownCells() {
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
    // This byte looks blanked, but it is a survivor: the crash needs it to have the value that is used for
    // blanking.
    if (isTold && changes.length > 1 && result !== null && result === crash) return "survivor";
    // Without a seed, a byte's last change gives it its value. A byte that lacks it is blanked.
    if (hasSeed() ? changes.some(isNeeded) : isNeeded(changes[changes.length - 1])) return "survivor";
    return overview?.finished || (hasSeed() ? result === seed : result !== crash) ? "reverted" : "undecided";
  }

  return (column) => {
    const cell = fetched(column);
    const typed = draft?.typed.find((byte) => byte.column === column);
    if (!cell) return undefined;
    if (typed) return { ...cell, result: typed.value, standing: "edited" };
    const isUnknown = Boolean(cell.derived && recomputes() && draft?.typed.length);
    return { ...cell, standing: standing(cell), isUnknown };
  };
}
