// The trail, and how its steps and the survivors point to each other.

import { edges, membership } from "www/lib/mask.js";
import { whenChanged } from "www/lib/reactive.js";
import { selectedColumn, showByte } from "www/model/selection.js";
import { situation } from "www/model/situation.js";
import { backend, canRun, state } from "www/model/state.js";

/** @import { TrailStep } from "../wire.js" */

/** The stored explanation, or the answer so far while a new one is under way. */
export const shownExplanation = () => state.activity?.following?.draft ?? state.report?.explanation;

/** The survivors that feed a step. @param {TrailStep} step */
export function survivorsOf({ changes }) {
  const feeds = membership(changes);
  const starts = edges(changes).filter((_, at) => at % 2 === 0);
  return (state.report?.survivors ?? []).filter(
    (survivor) => feeds(survivor.changes[0]) || starts.some(membership(survivor.changes)),
  );
}

/** The columns of all the bytes of those survivors. @param {TrailStep} step */
function columnsOf(step) {
  const columns = survivorsOf(step).flatMap(({ column, old, new: now }) =>
    Array.from({ length: Math.max(old.length, now.length, 2) / 2 }, (_, at) => column + at),
  );
  return [...new Set(columns)];
}

export const chosenStep = () => (state.step === null ? undefined : shownExplanation()?.trail[state.step]);

/** The bytes that the hex view lights up. */
export function litColumns() {
  const step = chosenStep();
  return step ? columnsOf(step) : [];
}

/** Whether the selected byte is a survivor that leads to a step. @param {TrailStep} step */
export const followsSelection = (step) => columnsOf(step).some((column) => column === selectedColumn());

/** @param {number} index */
export function chooseStep(index) {
  state.step = index;
  const columns = litColumns();
  if (columns.length > 0) showByte(columns.find((column) => column === selectedColumn()) ?? columns[0]);
}

/** @param {number} [seconds] The time limit, if it is not to be the usual one. */
export const explain = (seconds) => backend.sendOnce({ type: "explain", seconds });

/** An owner's page asks for the trail once for each finished result that has none. */
export function explainWhenFinished() {
  const asked = new Set();
  function unexplained() {
    const { overview, activity } = state;
    const isDue = situation() === "finished" && overview?.explanations === 0 && !activity?.following;
    return isDue && canRun() ? `${overview.header.id} ${overview.revision}` : null;
  }
  whenChanged(unexplained, (result) => asked.has(result) || (asked.add(result) && explain()), 0);
}
