// Candidates of the analyst's own making, each run as soon as it is made.

import { countOf, maskOf, membership, toggled, without } from "www/lib/mask.js";
import { whenChanged } from "www/lib/reactive.js";
import { fetchCell } from "www/model/selection.js";
import { announce, backend, canRun, complain, isOpen, state } from "www/model/state.js";

/** @import { Draft, Typed } from "./state.js" */
/** @import { Mask, WhatIfView } from "../wire.js" */

let lastSerial = 0;
/** Rises when the draft is dropped, which edits that are still on their way must not undo. */
let resets = 0;
/** Edits wait for one another, so that quick typing loses nothing. */
let edits = Promise.resolve();

/** @returns {Promise<Draft>} */
export async function currentDraft() {
  await edits;
  return draftOrBest();
}

/** @returns {Promise<Draft>} */
async function draftOrBest() {
  if (state.draft) return state.draft;
  const best = (await backend.best()) ?? [];
  return { serial: 0, base: best, mask: best, typed: [] };
}

/**
 * @param {number | null} column The only one that changes, whose sweep therefore still holds.
 * @param {(draft: Draft) => Promise<Pick<Draft, "mask" | "typed">>} change
 */
function edit(column, change) {
  if (!canRun()) return edits;
  if (state.sweep?.column !== column) state.sweep = null;
  const [joins, resetsBefore] = [state.joins, resets];
  const apply = async () => {
    const draft = await draftOrBest();
    const next = { ...draft, ...(await change(draft)), serial: ++lastSerial, isBorrowed: false };
    if (joins !== state.joins || resets !== resetsBefore) return;
    state.draft = toggledCount(next) + next.typed.length > 0 ? next : null;
  };
  return (edits = edits.then(apply).catch(complain));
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
export const except = (typed, column) => typed.filter((byte) => byte.column !== column);

/** @param {Typed[]} typed */
export const overrides = (typed) => typed.map(({ result_offset, value }) => ({ result_offset, value }));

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
 * Keeps all of these changes or none, whatever the draft had of them.
 * @param {Mask} changes
 * @param {boolean} isKept
 * @param {number} column The first of those that they lie in; bytes typed there give way.
 * @param {number} width
 */
export async function setChanges(changes, isKept, column, width) {
  state.wishes = { ...state.wishes, [changes[0]]: isKept };
  await edit(width === 1 ? column : null, async (draft) => {
    const rest = without(draft.mask, changes);
    const mask = isKept ? toggled(rest, changes) : rest;
    const typed = draft.typed.filter((byte) => byte.column < column || byte.column >= column + width);
    return { mask, typed: await placed(typed, mask) };
  });
  const { [changes[0]]: latest, ...others } = state.wishes;
  if (latest === isKept) state.wishes = others;
}

/**
 * Reverts what is kept of a column's changes, or else restores them all.
 * @param {number} column
 */
export function toggleAt(column) {
  edit(column, async (draft) => {
    const { changes = [], seed } = (await fetchCell(column, null)) ?? {};
    const typed = draft.typed.find((byte) => byte.column === column);
    if (changes.length === 0 && !typed)
      announce("The crash file does not change this byte. Type a value instead.");
    const [kept, inResult] = [draft.mask, draft.base].map((mask) => changes.filter(membership(mask)));
    const isReverted = typed ? typed.value === seed : kept.length === 0;
    const rest = toggled(draft.mask, maskOf(kept));
    const mask = isReverted ? toggled(rest, maskOf(inResult.length > 0 ? inResult : changes)) : rest;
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

/** Two digits at the cursor make a byte. @param {string} digit */
export function typeDigit(digit) {
  if (state.halfTyped) typeByte(state.cursor, parseInt(state.halfTyped + digit, 16));
  state.halfTyped = state.halfTyped ? "" : digit;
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
  state.draft = state.draftWindow = state.draftInspected = null;
  resets++;
}

/** The draft as those who follow this person are to see it. @returns {WhatIfView | null} */
export function lendDraft() {
  const { draft, verdict, recomputes } = state;
  if (!draft) return null;
  return {
    toggled: toggled(draft.base, draft.mask),
    typed: draft.typed.map(({ column, value }) => [column, value]),
    recomputes,
    outcome: verdict?.serial === draft.serial ? verdict.outcome : null,
  };
}

/** Shows another person's draft, unless this one has a draft of their own. @param {WhatIfView | null} view */
export async function borrowDraft(view) {
  const base = (await backend.best()) ?? [];
  if (state.draft && !state.draft.isBorrowed) return;
  if (!view) return void (state.draft && resetDraft());
  // It is never run, so its bytes need no place in the file.
  const typed = view.typed.map(([column, value]) => ({ column, value, result_offset: 0 }));
  const serial = ++lastSerial;
  state.draft = { serial, base, mask: toggled(base, view.toggled), typed, isBorrowed: true };
  state.verdict = view.outcome && { serial, outcome: view.outcome };
  state.recomputes = view.recomputes;
}

export function runDrafts() {
  async function run() {
    if (!state.draft) return;
    const { serial, mask, typed } = state.draft;
    const outcomes = await backend
      .run({ kind: "what_if", mask, overrides: overrides(typed), stale: !state.recomputes })
      .catch(complain);
    if (outcomes || isOpen()) state.verdict = { serial, outcome: outcomes?.[0] ?? null };
  }
  whenChanged(() => (canRun() && !state.draft?.isBorrowed && state.draft?.serial) || null, run, 20);

  // What counts as toggled is what differs from the best mask, which a search moves.
  async function rebase() {
    const base = await backend.best();
    if (base && state.draft) state.draft = { ...state.draft, base };
  }
  whenChanged(
    () => (state.draft ? state.revision : null),
    () => (edits = edits.then(rebase).catch(complain)),
    0,
  );
}
