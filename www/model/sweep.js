// Trying all 256 values of a byte, a few at a time, so that it shows its progress and can be cancelled.

import { effect } from "www/lib/reactive.js";
import { fetchCell } from "www/model/selection.js";
import { backend, complain, state } from "www/model/state.js";
import { currentDraft, except, experimentOf, noteFind } from "www/model/what-if.js";

/** @import { Sweep } from "./state.js" */

export const VALUES = 256;
/** Batches grow until one takes this long. */
const BATCH_MS = 200;

/**
 * Goes on from the values that have been tried, if some are left.
 * @param {number} column
 */
export async function sweep(column) {
  const known = state.sweep?.column === column ? state.sweep.outcomes : [];
  /** @type {Sweep} */
  let own = { column, outcomes: known.length < VALUES ? known : [], isRunning: true };
  state.sweep = own;
  try {
    const draft = await currentDraft();
    const cell = await fetchCell(column, draft.mask);
    if (!cell || cell.result === null) throw new Error("the result has no byte here; restore it first");
    const [{ result_offset }, others] = [
      cell,
      experimentOf({ ...draft, typed: except(draft.typed, column) }),
    ];
    for (let batch = 2; state.sweep === own && own.isRunning;) {
      const [first, start] = [own.outcomes.length, performance.now()];
      const end = Math.min(first + batch, VALUES);
      const outcomes = await backend.run({
        ...others,
        kind: "sweep",
        result_offset,
        values: [first, end - 1],
      });
      if (state.sweep !== own) return;
      outcomes.forEach((outcome, index) => {
        const overrides = [...others.overrides, { result_offset, value: first + index }];
        noteFind(outcome, { ...others, overrides });
      });
      state.sweep = own = { column, outcomes: [...own.outcomes, ...outcomes], isRunning: end < VALUES };
      if (performance.now() - start < BATCH_MS) batch *= 2;
    }
  } catch (error) {
    if (state.sweep !== own) return;
    cancelSweep();
    complain(error);
  }
}

/** What has been found stays in sight. */
export function cancelSweep() {
  if (state.sweep) state.sweep = { ...state.sweep, isRunning: false };
}

/** However a sweep is ended, the runs that it has asked for end too. */
export function stopAbandonedSweeps() {
  let wasRunning = false;
  effect(() => {
    const isRunning = state.sweep?.isRunning ?? false;
    if (wasRunning && !isRunning) backend.send({ type: "stop_sweeping" });
    wasRunning = isRunning;
  });
}
