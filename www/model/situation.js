// Where the session's search stands, as one word. The headline, the controls, the exports and the
// name of the result all follow from it, so that they cannot disagree.

import { isOpen, state } from "www/model/state.js";

/**
 * @typedef {"not_started" | "waiting" | "searching" | "paused" | "confirming" | "disconnected"
 *   | "unfinished" | "stopped" | "finished" | "failed"} Situation
 * @typedef {"hand_over" | "pause" | "resume" | "stop" | "options" | "search_again" | "start" | "continue"
 *   | "retry" | "download"} Control
 *
 * @typedef {object} Traits
 * @property {string} label
 * @property {"busy" | "held" | "done" | "failed"} tone
 * @property {"none" | "unconfirmed" | "confirmed" | "minimized"} result What the best mask amounts to.
 * @property {Control[]} controls
 */

/** @type {Record<Situation, Traits>} */
// prettier-ignore
const TRAITS = {
  not_started:  { label: "Not started",   tone: "held",   result: "none",        controls: ["options", "start"] },
  waiting:      { label: "Waiting for the owner", tone: "held", result: "unconfirmed", controls: ["pause", "stop"] },
  searching:    { label: "Searching",     tone: "busy",   result: "unconfirmed", controls: ["hand_over", "pause", "stop"] },
  paused:       { label: "Paused",        tone: "held",   result: "unconfirmed", controls: ["hand_over", "resume", "stop"] },
  confirming:   { label: "Confirming",    tone: "busy",   result: "unconfirmed", controls: [] },
  disconnected: { label: "Disconnected",  tone: "held",   result: "unconfirmed", controls: [] },
  unfinished:   { label: "Unfinished",    tone: "held",   result: "unconfirmed", controls: ["options", "continue"] },
  stopped:      { label: "Stopped early", tone: "held",   result: "confirmed",   controls: ["options", "continue", "download"] },
  finished:     { label: "Finished",      tone: "done",   result: "minimized",   controls: ["search_again", "download"] },
  failed:       { label: "Failed",        tone: "failed", result: "none",        controls: ["options", "retry"] },
};

/** A failure of the journal's own disk cannot be in the journal, so it comes with the activity. */
const problem = () => state.overview?.failure ?? state.activity?.trouble ?? null;

/** @returns {Situation} */
export function situation() {
  const { overview, activity } = state;
  const stage = activity?.stage ?? "idle";
  if (stage !== "idle" && isOpen()) return stage;
  if (overview?.confirmed) return overview.finished ? "finished" : "stopped";
  if (problem()) return "failed";
  if (stage !== "idle") return "disconnected";
  return overview?.settings ? "unfinished" : "not_started";
}

/** @returns {Traits} */
export function traits() {
  const own = TRAITS[situation()];
  if (situation() === "failed" && state.overview?.is_failure_final) return { ...own, controls: [] };
  // Until the crash file has crashed, nothing is known of any mask.
  return state.overview?.crash ? own : { ...own, result: "none" };
}

/** Whether the best mask may change at any moment. */
export const isBusy = () => traits().tone === "busy";
export const isConfirmed = () => situation() === "stopped" || situation() === "finished";

/** Why there is no result. */
export const failure = () => (situation() === "failed" ? problem() : null);

/** The title of the right-hand side of the views, beside the seed. */
export const resultName = () =>
  state.draft
    ? "What if"
    : { none: "Untried", unconfirmed: "Best", confirmed: "Result", minimized: "Result" }[traits().result];
