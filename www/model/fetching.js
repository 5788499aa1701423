// Keeps what the views need from the backend up to date with what they show.

import { whenChanged } from "www/lib/reactive.js";
import { selectedColumn } from "www/model/selection.js";
import { backend, complain, isBusy, isOffline, isOpen, stage, state } from "www/model/state.js";

/** Windows start and end at multiples of this, so that most scrolling needs no new one. */
const BLOCK = 256;
/** Enough to hold eight bytes of each file, unless a long gap intervenes. */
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

/** @param {number} column @param {number} count */
const windowAt = (column, count) => ({ column, count, version: state.draft?.serial ?? -state.revision });

/** @param {{ column: number, count: number }} wanted */
const fetchWindow = ({ column, count }) =>
  backend.ask({ kind: "window", column, count, mask: state.draft?.mask ?? null });

function windowInSight() {
  const start = Math.max(0, Math.floor(state.top / BLOCK) - 1) * BLOCK;
  return windowAt(start, (Math.ceil(state.span / BLOCK) + 3) * BLOCK);
}

function windowAtSelection() {
  const column = selectedColumn();
  return column === null ? null : windowAt(column, INSPECTED);
}

function reportVersion() {
  if (!state.overview || isBusy() || stage() === "waiting" || !(state.activity || isOffline())) return null;
  const { revision, tries, confirmed, stop_reason, failure, explanations } = state.overview;
  return [revision, tries, confirmed, stop_reason, failure, explanations];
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
  keep("window", windowInSight, fetchWindow, 30);
  keep("inspected", windowAtSelection, fetchWindow, 50);
  keep("report", reportVersion, async () => (await backend.ask({ kind: "report" })).report, 200);
  keep(
    "pastMap",
    () => state.scrubbed,
    (tries) => backend.mapAt(tries),
    0,
  );
  keep("source", frameInFocus, fetchSource, 50);
}
