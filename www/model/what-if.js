// Candidates of the analyst's own making, each run as soon as it is made.

import { countOf, maskOf, membership, toggled } from "www/lib/mask.js";
import { whenChanged } from "www/lib/reactive.js";
import { fetchCell } from "www/model/selection.js";
import { announce, backend, canRun, complain, state } from "www/model/state.js";

/** @import { Draft, Typed } from "./state.js" */
/** @import { Mask } from "../wire.js" */

let lastSerial = 0;
/** Edits wait for one another, so that quick typing loses nothing. */
let edits = Promise.resolve();

/** @returns {Promise<Draft>} */
async function currentDraft() {
  if (state.draft) return state.draft;
  const best = (await backend.best()) ?? [];
  return { serial: 0, base: best, mask: best, typed: [] };
}

/**
 * @param {number | null} column The only one that changes, whose sweep therefore still holds.
 * @param {(draft: Draft) => Promise<Pick<Draft, "mask" | "typed">>} change
 */
function edit(column, change) {
  if (!canRun()) return;
  if (state.sweep?.column !== column) state.sweep = null;
  const apply = async () => {
    const [joins, draft] = [state.joins, await currentDraft()];
    const next = { ...draft, ...(await change(draft)), serial: ++lastSerial };
    if (joins === state.joins) state.draft = toggledCount(next) + next.typed.length > 0 ? next : null;
  };
  edits = edits.then(apply).catch(complain);
}

/**
 * Without a seed, a byte has a second change for its value, and the two count as one.
 * @param {Draft} draft
 */
export function toggledCount(draft) {
  const [changes, places] = [toggled(draft.base, draft.mask), state.overview?.start_changes ?? 0];
  return Math.max(countOf(changes, 0, places), countOf(changes, places, Infinity));
}

/** @param {boolean} recomputes */
export function setRecomputing(recomputes) {
  state.recomputes = recomputes;
  edit(null, async (draft) => draft);
}

/**
 * A typed byte stays in its column while insertions and deletions before it come and go.
 * @param {Typed[]} typed
 * @param {Mask} mask
 */
async function placed(typed, mask) {
  const kept = [];
  for (const byte of typed) {
    const cell = await fetchCell(byte.column, mask);
    if (cell && cell.result !== null) kept.push({ ...byte, result_offset: cell.result_offset });
  }
  return kept;
}

/** @param {Typed[]} typed @param {number} column */
const except = (typed, column) => typed.filter((byte) => byte.column !== column);

/** @param {Typed[]} typed */
const overrides = (typed) => typed.map(({ result_offset, value }) => ({ result_offset, value }));

/**
 * Reverts the kept ones of these changes and restores the others.
 * @param {Mask} changes
 * @param {number} column Where they lie; a byte typed there gives way.
 */
export function toggleChanges(changes, column) {
  edit(column, async (draft) => {
    const mask = toggled(draft.mask, changes);
    return { mask, typed: await placed(except(draft.typed, column), mask) };
  });
}

/**
 * Reverts what is kept of a column's changes, or else restores them all.
 * @param {number} column
 */
export function toggleAt(column) {
  edit(column, async (draft) => {
    const changes = (await fetchCell(column, null))?.changes ?? [];
    if (changes.length === 0) announce("The crash file does not change this byte. Type a value instead.");
    const [kept, inResult] = [draft.mask, draft.base].map((mask) => changes.filter(membership(mask)));
    const mask = toggled(draft.mask, maskOf([kept, inResult].find((some) => some.length > 0) ?? changes));
    return { mask, typed: await placed(except(draft.typed, column), mask) };
  });
}

/** @param {number} column @param {number} value */
export function typeByte(column, value) {
  edit(column, async ({ mask, typed }) => {
    const cell = await fetchCell(column, mask);
    if (!cell || cell.result === null) throw new Error("the result has no byte here; restore it first");
    const byte = cell.result === value ? [] : [{ column, value, result_offset: cell.result_offset }];
    return { mask, typed: [...except(typed, column), ...byte] };
  });
}

/** @param {Mask} mask */
export function tryMask(mask) {
  edit(null, async () => ({ mask, typed: [] }));
}

export function resetDraft() {
  const column = state.sweep?.column;
  const { draft } = state;
  // A sweep holds while only its own byte differs.
  if (draft && (toggledCount(draft) > 0 || draft.typed.some((byte) => byte.column !== column)))
    state.sweep = null;
  state.draft = null;
}

/**
 * Tries all 256 values of one byte.
 * @param {number} column
 */
export async function sweep(column) {
  state.sweep = { column, outcomes: null };
  const pending = state.sweep;
  try {
    await edits;
    const { mask, typed } = await currentDraft();
    const cell = await fetchCell(column, mask);
    if (!cell || cell.result === null) throw new Error("the result has no byte here; restore it first");
    const { result_offset } = cell;
    const others = overrides(except(typed, column));
    const stale = !state.recomputes;
    const outcomes = await backend.run({ kind: "sweep", mask, overrides: others, result_offset, stale });
    if (state.sweep === pending) state.sweep = { column, outcomes };
  } catch (error) {
    if (state.sweep === pending) state.sweep = null;
    complain(error);
  }
}

export function runDrafts() {
  async function run() {
    if (!state.draft) return;
    const { serial, mask, typed } = state.draft;
    const outcomes = await backend
      .run({ kind: "what_if", mask, overrides: overrides(typed), stale: !state.recomputes })
      .catch(complain);
    state.verdict = { serial, outcome: outcomes?.[0] ?? null };
  }
  whenChanged(() => (canRun() && state.draft?.serial) || null, run, 20);
}
