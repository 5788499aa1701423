// What the analyst is looking at.

import { address, clamp } from "www/lib/format.js";
import { whenChanged } from "www/lib/reactive.js";
import { offsetOf } from "www/model/cells.js";
import { announce, backend, complain, hasSeed, state } from "www/model/state.js";

/** @import { Anchor, Cell, Mask } from "../wire.js" */

/** @param {Anchor | null} anchor */
export function select(anchor) {
  if (anchor?.kind === "bytes") return selectBytes(anchor.start, anchor.end - 1);
  state.selection = anchor?.kind === "frame" ? anchor : null;
  if (anchor?.kind === "frame" && state.panel !== "notes") state.panel = "crash";
}

/**
 * Selects the columns between two, both included, and brings the second into sight.
 * @param {number} from
 * @param {number} [to]
 */
export function selectBytes(from, to = from) {
  const last = (state.overview?.columns ?? 1) - 1;
  const ends = [clamp(from, 0, last), clamp(to, 0, last)];
  state.selection = { kind: "bytes", start: Math.min(...ends), end: Math.max(...ends) + 1 };
  state.cursor = state.reveal = ends[1];
  state.halfTyped = "";
  if (state.panel !== "notes") state.panel = "byte";
}

/** Selects a byte, and scrolls the page to it if need be. @param {number} column */
export function showByte(column) {
  selectBytes(column);
  state.summoned = { view: "hex" };
}

/** @param {number} column */
export function extendSelection(column) {
  const { selection, cursor } = state;
  if (selection?.kind !== "bytes") return selectBytes(column);
  selectBytes(cursor === selection.start ? selection.end - 1 : selection.start, column);
}

export const selectedColumn = () => (state.selection?.kind === "bytes" ? state.selection.start : null);

/**
 * Selects the next survivor, or the one before, going round at the ends.
 * @param {1 | -1} direction
 */
export function stepToSurvivor(direction) {
  const columns = state.report?.survivors.map(({ column }) => column) ?? [];
  if (direction < 0) columns.reverse();
  const from = selectedColumn();
  const next = columns.find((column) => from === null || (column - from) * direction > 0) ?? columns[0];
  if (next !== undefined) selectBytes(next);
}

/** A result brings its first survivor into sight, unless the analyst has gone elsewhere. */
export function openAtFirstSurvivor() {
  const first = () => (state.overview?.finished ? (state.report?.survivors[0]?.column ?? null) : null);
  whenChanged(
    first,
    (column) => {
      if (!state.selection && state.top === 0) state.reveal = column;
    },
    0,
  );
}

/**
 * @param {number} column
 * @param {Mask | null} mask
 * @returns {Promise<Cell | undefined>}
 */
export async function fetchCell(column, mask) {
  return (await backend.ask({ kind: "window", column, count: 1, mask })).cells[0];
}

/** The cursor if it is in sight, and else the first column that is. */
export function columnInFocus() {
  const { cursor, top, span } = state;
  return cursor >= top && cursor < top + span ? cursor : top;
}

/** The search for the column of an offset, while it is under way. @type {Promise<void> | null} */
let jump = null;

/** Whether there is a cursor, or will be one once an offset has been found. */
export const expectsCursor = () => selectedColumn() !== null || jump !== null;

/** Keys that are typed ahead of a jump are meant for where it lands. @param {() => void} act */
export const afterJump = (act) => void (jump ? jump.then(act) : act());

/**
 * Selects a byte of the seed, or without one, of the crash file.
 * @param {number} offset From the start of the file or member that `within` lies in.
 * @param {number} within A column.
 */
export function goToOffset(offset, within) {
  const own = selectOffset(offset, within)
    .catch(complain)
    .finally(() => jump === own && (jump = null));
  jump = own;
}

/**
 * Gaps and other members push a byte to a later column, which bisection finds.
 * @param {number} offset
 * @param {number} within
 */
async function selectOffset(offset, within) {
  const [columns, known] = [state.overview?.columns ?? 0, await fetchCell(within, null)];
  const [member, side] = [known?.member ?? null, hasSeed() ? "seed" : "crash"];
  const guess = known ? within + offset - offsetOf(known) : offset;
  let [low, high, column, isPassed] = [0, columns, clamp(guess, 0, columns - 1), false];
  while (low < high) {
    const cell = await fetchCell(column, null);
    const isInside = cell?.member === member;
    if (!cell || (isInside && offsetOf(cell) === offset && Reflect.get(cell, side) !== null))
      return selectBytes(column);
    isPassed ||= isInside && offsetOf(cell) > offset;
    if (isInside ? offsetOf(cell) > offset : column > within) high = column;
    else low = column + 1;
    column = Math.floor((low + high) / 2);
  }
  // A derived field may have fewer columns than the file has bytes for it.
  if (isPassed) return selectBytes(low - 1);
  announce(`${member ?? (hasSeed() ? "The seed" : "The crash file")} ends before ${address(offset)}.`);
}
