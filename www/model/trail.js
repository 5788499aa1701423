// The trail, and how its steps and the survivors point to each other.

import { membership } from "www/lib/mask.js";
import { whenChanged } from "www/lib/reactive.js";
import { selectedColumn, showByte } from "www/model/selection.js";
import { situation } from "www/model/situation.js";
import { backend, canRun, state } from "www/model/state.js";

/** @import { TrailStep } from "../wire.js" */

/** The columns of the survivors that lead to a step. @param {TrailStep} step */
export function columnsOf({ changes }) {
  const leadsHere = membership(changes);
  const survivors = (state.report?.survivors ?? []).filter((survivor) => leadsHere(survivor.changes[0]));
  return [...new Set(survivors.map(({ column }) => column))];
}

export const chosenStep = () =>
  state.step === null ? undefined : state.report?.explanation?.trail[state.step];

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

export const explain = () => backend.sendOnce({ type: "explain" });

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
