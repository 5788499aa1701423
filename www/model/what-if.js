// Candidates of the analyst's own making, each run as soon as it is made.

import { countOf, maskOf, membership, toggled, without } from "www/lib/mask.js";
import { whenChanged } from "www/lib/reactive.js";
import { shownCells } from "www/model/cells.js";
import { fetchCell, selectBytes, selectedColumn } from "www/model/selection.js";
import { announce, backend, canRun, complain, isOpen, state } from "www/model/state.js";

/** @import { Draft, Typed } from "./state.js" */
/** @import { Experiment, Mask, Outcome, WhatIfView } from "../wire.js" */

let lastSerial = 0;
/** Counts how often the draft was dropped, so that an edit which began before that does not bring it back. */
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
  return { serial: 0, base: best, mask: best, typed: [], recomputes: true };
}

/**
 * @param {number | null} column The only one that changes, whose sweep therefore still holds.
 * @param {(draft: Draft) => Promise<Partial<Draft>>} change
 */
function edit(column, change) {
  if (!canRun()) return edits;
  if (state.sweep?.column !== column) state.sweep = null;
  const [joins, resetsBefore] = [state.joins, resets];
  const apply = async () => {
    const draft = await draftOrBest();
    const next = { ...draft, ...(await change(draft)), serial: ++lastSerial, isBorrowed: false };
    if (joins !== state.joins || resets !== resetsBefore) return;
    // A draft also lasts while its box is cleared, so that the box cannot be off and out of sight.
    state.draft = toggledCount(next) + next.typed.length > 0 || !next.recomputes ? next : null;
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
export const setRecomputing = (recomputes) => edit(null, async () => ({ recomputes }));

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

/** A draft as the runner takes it. @param {Pick<Draft, "mask" | "typed" | "recomputes">} draft */
export const experimentOf = ({ mask, typed, recomputes }) => ({
  kind: /** @type {const} */ ("what_if"),
  mask,
  overrides: typed.map(({ result_offset, value }) => ({ result_offset, value })),
  stale: !recomputes,
});

/** Keeps the way to another crash, so that it can be minimized. @param {Outcome} outcome @param {Experiment} whatIf */
export function noteFind(outcome, whatIf) {
  if (outcome.kind === "other_crash") state.finds = { [outcome.hash]: whatIf, ...state.finds };
}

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

/** @param {Mask} mask @param {Mask} changes @param {boolean} isKept */
const withChanges = (mask, changes, isKept) => toggled(without(mask, changes), isKept ? changes : []);

/**
 * Keeps all of a survivor's changes or none, whatever the draft had of them.
 * @param {{ changes: Mask, column: number, old: string, new: string }} survivor
 * @param {boolean} isKept
 */
export async function setChanges({ changes, column, old, new: now }, isKept) {
  const width = Math.max(old.length, now.length, 2) / 2;
  state.wishes = { ...state.wishes, [changes[0]]: isKept };
  await edit(width === 1 ? column : null, async (draft) => {
    const byte = draft.typed.find((byte) => byte.column === column);
    let mask = draft.mask;
    // A typed byte gives way, and each other survivor in it is left as its box shows it.
    for (const other of state.report?.survivors ?? []) {
      if (byte && other.column === column && other.bit !== null)
        mask = withChanges(mask, other.changes, ((byte.value ^ parseInt(old, 16)) >> other.bit) % 2 === 1);
    }
    mask = withChanges(mask, changes, isKept);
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
    return { typed: [...except(typed, column), ...byte] };
  });
}

/** Keys edit the byte that the Byte panel shows, which is the first of a range. The range ends with that. */
function editedColumn() {
  const column = selectedColumn() ?? state.cursor;
  if (!state.halfTyped) selectBytes(column);
  return column;
}

export const toggleSelected = () => toggleAt(editedColumn());

/** Two digits make a byte, and the cursor goes on to the result's next one. @param {string} digit */
export function typeDigit(digit) {
  const column = editedColumn();
  if (!state.halfTyped) return void (state.halfTyped = digit);
  typeByte(column, parseInt(state.halfTyped + digit, 16));
  const cellAt = shownCells();
  let next = column + 1;
  while (cellAt(next)?.result === null) next++;
  selectBytes(next < (state.overview?.columns ?? 0) ? next : column);
}

/** @param {Mask} mask */
export function tryMask(mask) {
  edit(null, async () => ({ mask, typed: [] }));
}

export function resetDraft() {
  const column = state.sweep?.column;
  const { draft } = state;
  // A sweep was run with the draft's other edits, so it is dropped unless the draft changed only the swept
  // byte.
  if (
    draft &&
    (toggledCount(draft) > 0 || !draft.recomputes || draft.typed.some((byte) => byte.column !== column))
  )
    state.sweep = null;
  state.draft = state.draftWindow = state.draftInspected = null;
  resets++;
}

/** The draft as those who follow this person are to see it. @returns {WhatIfView | null} */
export function lendDraft() {
  const { draft, verdict } = state;
  if (!draft) return null;
  return {
    toggled: toggled(draft.base, draft.mask),
    typed: draft.typed.map(({ column, value }) => [column, value]),
    recomputes: draft.recomputes,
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
  const { recomputes } = view;
  state.draft = { serial, base, mask: toggled(base, view.toggled), typed, recomputes, isBorrowed: true };
  state.verdict = view.outcome && { serial, outcome: view.outcome };
}

export function runDrafts() {
  /** The draft whose run is under way. @type {Draft | null} */
  let running = null;
  const wanted = () => (canRun() && !state.draft?.isBorrowed ? state.draft : null);

  /** A run that is no longer wanted is ended, since it may hang and keep the next one waiting. */
  async function run() {
    const draft = wanted();
    if (running && running.serial === draft?.serial) return;
    if (running) backend.send({ type: "stop_what_ifs" });
    running = draft;
    if (!draft) return;
    const [whatIf, joins] = [experimentOf(draft), state.joins];
    const outcomes = await backend.run(whatIf).catch((error) => void (running === draft && complain(error)));
    if (running !== draft) return;
    running = null;
    if (joins !== state.joins) return;
    if (outcomes) noteFind(outcomes[0], whatIf);
    if (outcomes || isOpen()) state.verdict = { serial: draft.serial, outcome: outcomes?.[0] ?? null };
  }
  whenChanged(
    () => [wanted()?.serial, state.joins],
    () => void run(),
    20,
  );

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
