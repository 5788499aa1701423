// Keeps what the views need from the backend up to date with what they show.

import { effect, reactive, whenChanged } from "www/lib/reactive.js";
import { selectedColumn } from "www/model/selection.js";
import { isBusy, situation } from "www/model/situation.js";
import { backend, complain, isOffline, isOpen, state } from "www/model/state.js";

/** Windows start and end at multiples of this, so that most scrolling needs no new one. */
const BLOCK = 256;
/**
 * How many columns are fetched from the selection on. They hold eight bytes of each file, unless a long gap
 * intervenes.
 */
const INSPECTED = 64;

/**
 * Stores the result of `load` under `field`, unless it has ceased to be wanted meanwhile.
 * @template T
 * @template {keyof typeof state} Field
 * @param {Field} field
 * @param {() => T | null} describe
 * @param {(wanted: T) => Promise<(typeof state)[Field]>} load
 * @param {number} pause
 */
function keep(field, describe, load, pause) {
  function describeInSession() {
    const wanted = state.overview && (isOpen() || isOffline()) ? describe() : null;
    return wanted === null ? null : { wanted, joins: state.joins };
  }
  whenChanged(
    describeInSession,
    async ({ wanted, joins }) => {
      try {
        const value = await load(wanted);
        if (joins === state.joins && describeInSession()) state[field] = value;
      } catch (error) {
        if (joins === state.joins) complain(error);
      }
    },
    pause,
  );
}

/** @typedef {{ column: number, count: number }} Stretch */

/** @returns {Stretch} */
function inSight() {
  const column = Math.max(0, Math.floor(state.top / BLOCK) - 1) * BLOCK;
  return { column, count: (Math.ceil(state.span / BLOCK) + 3) * BLOCK };
}

/** @returns {Stretch | null} */
function atSelection() {
  const column = selectedColumn();
  return column === null ? null : { column, count: INSPECTED };
}

/**
 * The best mask's cells are kept beside the draft's, so that going back to them needs no runner.
 * @param {"window" | "inspected"} best
 * @param {"draftWindow" | "draftInspected"} drafted
 * @param {() => Stretch | null} stretch
 * @param {number} pause
 */
function keepWindows(best, drafted, stretch, pause) {
  /** @param {Stretch & { version: number }} wanted @param {import("../wire.js").Mask | null} mask */
  async function load({ column, count, version }, mask) {
    const { cells } = await backend.ask({ kind: "window", column, count, mask });
    return { column, cells, version };
  }
  /** @param {number | undefined} version */
  function describe(version) {
    const wanted = stretch();
    // The cells are fetched again after the confirmation, since only then is it known which bytes are
    // placeholders.
    return wanted && version ? { ...wanted, version, confirmed: state.overview?.confirmed } : null;
  }
  keep(
    best,
    () => describe(state.revision),
    (wanted) => load(wanted, null),
    pause,
  );
  keep(
    drafted,
    () => describe(state.draft?.serial),
    (wanted) => load(wanted, state.draft?.mask ?? null),
    pause,
  );
}

/** A value that changes whenever the report's answer may have. */
function resultVersion() {
  const { revision, confirmed, stop_reason, failure, settings } = state.overview ?? {};
  return JSON.stringify([revision, confirmed, stop_reason, failure, settings]);
}

/** A report on another result is dropped at once, since the next may be slow to come, or never come. */
function keepReport() {
  const dropped = reactive({ count: 0 });
  let [described, drops] = ["", 0];
  effect(() => {
    if (described === resultVersion()) return;
    described = resultVersion();
    state.report = null;
    dropped.count = ++drops;
  });
  function describe() {
    const isAtRest = !isBusy() && situation() !== "waiting" && (state.activity || isOffline());
    // The name is that of the file in the command to reproduce the crash.
    const { tries, runs, explanations, name } = state.overview ?? {};
    const verdicts = [state.verdicts, state.bug?.bucket?.verdict];
    return isAtRest ? { drops: dropped.count, tries, runs, explanations, name, verdicts } : null;
  }
  /** @param {{ drops: number }} wanted */
  async function load(wanted) {
    const { report } = await backend.ask({ kind: "report" });
    return wanted.drops === drops ? report : null;
  }
  keep("report", describe, load, 200);
  // A fix is verified in a terminal, from which the analyst then comes back.
  addEventListener("focus", () => state.verdicts++);
}

/** The selected frame, else the first that has source and is hashed, from the culprit down. */
export function frameInFocus() {
  if (state.selection?.kind === "frame") return { hash: state.selection.hash, index: state.selection.index };
  const crash = state.overview?.crash;
  if (!crash) return null;
  const hashed = crash.backtrace.flatMap((frame, index) => (frame.hashed ? [index] : []));
  const index = [...hashed.slice(crash.signature.culprit), ...hashed].find((at) => crash.backtrace[at].file);
  return index === undefined ? null : { hash: crash.signature.hash, index };
}

/** @param {{ hash: string, index: number }} frame */
async function fetchSource(frame) {
  const answer = await backend.ask({ kind: "source", ...frame }).catch((error) => ({
    kind: /** @type {const} */ ("source"),
    first_line: 0,
    lines: [],
    missing: error.message,
  }));
  return { ...frame, answer };
}

export function keepFetching() {
  keep(
    "revision",
    () => state.overview?.revision ?? null,
    async (revision) => revision,
    300,
  );
  keepWindows("window", "draftWindow", inSight, 30);
  keepWindows("inspected", "draftInspected", atSelection, 50);
  keepReport();
  keep(
    "pastMap",
    () => state.scrubbed,
    (tries) => backend.mapAt(tries),
    0,
  );
  keep("source", frameInFocus, fetchSource, 50);
}
