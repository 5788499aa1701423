// The answer in one sentence, the figures behind it, and the controls of the search.

import { define, h } from "www/lib/dom.js";
import { capitalized, counted, duration, number } from "www/lib/format.js";
import { inPageWords } from "www/lib/wording.js";
import { download } from "www/model/download.js";
import { nameOf } from "www/model/people.js";
import { isBusy, isConfirmed, situation, traits } from "www/model/situation.js";
import { backend, canRun, hasSeed, isOffline, isOpen, isOwner, state } from "www/model/state.js";
import { bisection } from "www/views/bisection.js";
import { otherCauses } from "www/views/causes.js";
import { disagreement } from "www/views/disagreement.js";
import { crashName, icon, listing } from "www/views/parts.js";
import { verification } from "www/views/verification.js";
import { wholeResult } from "www/views/whole.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Control } from "../model/situation.js" */
/** @import { Crash, Rate, Overview } from "../wire.js" */

/**
 * The page names its controls in place of flags. An HTML report has none, and keeps the flags.
 * @param {string} message
 */
const worded = (message) => (isOffline() ? message : inPageWords(message));

/**
 * Stresses the count that a sentence starts with, and the kind of crash.
 * @param {string} text
 * @param {Crash | null} crash
 */
function stressed(text, crash) {
  const count = /^[\d,]+ of [\d,]+ \w+/.exec(text)?.[0] ?? "";
  const kind = crash?.signature.kind ?? "";
  const at = text.indexOf(kind, count.length);
  const rest =
    at < 0
      ? text.slice(count.length)
      : [text.slice(count.length, at), h("em", null, kind), text.slice(at + kind.length)];
  return [h("b", null, count), rest];
}

/** @param {Overview} overview */
function sentence({ crash, changes, start_changes, unit, name, header }) {
  if (situation() === "failed") return `${name} could not be minimized.`;
  if (!crash && isBusy())
    return `Checking that ${header.crash_name} crashes${hasSeed() ? ", and that the seed does not" : ""}…`;
  if (!crash) return `${header.crash_name} has not been seen to crash yet.`;
  if (state.report) return stressed(worded(state.report.answer), crash);
  const kept = `${number(changes)} of ${counted(start_changes, unit)}`;
  const gives = `${changes === 1 ? "gives" : "give"} ${crashName(crash.signature)}`;
  if (situation() === "disconnected")
    return stressed(`${kept} remained when the runner was last heard.`, null);
  return stressed(`${kept} ${isConfirmed() ? "" : "still "}${gives}.`, crash);
}

/** @param {Rate} rate */
const rateWords = ({ hits, runs }) => `${number(hits)} of ${counted(runs, "run")}`;

/** @param {Overview} overview */
function figures(overview) {
  const { start_changes, changes, unit, phase, runs_left, rate_before, rate_after, settings } = overview;
  const { runs, seconds } = isConfirmed() || !state.clock ? overview : state.clock;
  const isFlaky = rate_before && [rate_before, rate_after].some((rate) => rate && rate.hits < rate.runs);
  const driver = state.people.find(({ id }) => id === state.activity?.driver);
  const place = !driver
    ? "on the runner"
    : driver.id === state.welcome?.person
      ? "in this tab"
      : `in ${nameOf(driver.author)}'s tab`;
  const reliable = state.report?.reliable;
  const isSearching = situation() === "searching";
  return [
    h("b", null, changes < start_changes && `${number(start_changes)} → `, counted(changes, unit)),
    counted(runs, "run"),
    seconds > 0 && duration(seconds),
    seconds > 0 &&
      runs > 0 &&
      `${runs < 10 * seconds ? (runs / seconds).toFixed(1) : number(runs / seconds)} runs/s`,
    isFlaky &&
      `flaky: crashed in ${rateWords(rate_before)}${rate_after ? `, the result in ${rateWords(rate_after)}` : ""}`,
    isConfirmed() &&
      reliable &&
      (reliable.slowdown
        ? `slow: the result takes ${number(reliable.slowdown.after / reliable.slowdown.before)} times as long to crash as the crash file`
        : `a file with ${counted(reliable.changes, unit)} in ${rateWords(reliable.rate)}`),
    settings &&
      `${settings.strategy}${settings.effort === "thorough" ? ", thorough" : ""}${isSearching ? ` ${place}` : ""}`,
    isSearching && phase && `${phase}${runs_left ? ` (about ${counted(runs_left, "more run")})` : ""}`,
  ].map((figure) => figure && h("li", null, figure));
}

/** @param {"pause" | "resume" | "stop" | "continue_on_runner"} type */
const sends = (type) => ({ disabled: !canRun(), onclick: () => backend.sendOnce({ type }) });

/** @param {string} label */
const optionsButton = (label) =>
  h("button", { disabled: !canRun(), onclick: () => (state.dialog = "options") }, label);

/** @param {string} label */
function startButton(label) {
  const earlier = state.overview?.settings;
  // A limit on runs that has been reached would end the next search at once.
  const settings = earlier ? { ...earlier, max_runs: null } : state.welcome?.settings;
  const onclick = () => settings && backend.sendOnce({ type: "start", settings });
  return h(
    "button",
    { class: isConfirmed() ? null : "primary", disabled: !canRun(), onclick },
    icon("play"),
    label,
  );
}

function downloadButtons() {
  const { reliable, unit = "change" } = state.report ?? {};
  return [
    reliable &&
      h(
        "button",
        {
          disabled: !isOpen(),
          onclick: () => download("file", { kind: "reliable" }),
          title: `It keeps ${counted(reliable.changes, unit)}, and crashed ${reliable.slowdown ? "quickly " : ""}in ${rateWords(reliable.rate)}`,
        },
        icon("download"),
        reliable.slowdown ? "Download quick file" : "Download reliable file",
      ),
    h(
      "button.primary",
      { disabled: !isOpen(), onclick: () => download("file") },
      icon("download"),
      "Download result",
    ),
  ];
}

/**
 * Each control has its own place in the list, so that a button under the pointer never turns into another.
 * @type {Record<Control, () => Child>}
 */
const CONTROLS = {
  hand_over: () =>
    isOwner() &&
    state.activity?.driver !== null &&
    h(
      "button.quiet",
      { ...sends("continue_on_runner"), title: "The search then outlives this tab" },
      "Continue on the runner",
    ),
  pause: () => h("button", sends("pause"), icon("pause"), "Pause"),
  resume: () => h("button", sends("resume"), icon("play"), "Resume"),
  stop: () => h("button", sends("stop"), icon("stop"), "Stop"),
  options: () => optionsButton("Options…"),
  search_again: () => optionsButton("Search again…"),
  start: () => startButton("Start"),
  continue: () => startButton("Continue"),
  retry: () => startButton("Try again"),
  download: downloadButtons,
};

/** @param {string} message */
function notice(message) {
  const [first, ...details] = worded(message).trim().split("\n");
  const rest = h("details", null, h("summary", null, "Details"), listing("Details", details.join("\n")));
  return h("li", { key: message }, capitalized(first), details.length > 0 && rest);
}

define("uf-answer", () => () => {
  const { overview, activity } = state;
  if (!overview) return null;
  const { tone, label, controls } = traits();
  const trouble = situation() !== "failed" && activity?.trouble;
  const notices = [...new Set([...overview.notices, trouble, activity?.cannot_run])];
  return h(
    "section.answer",
    { "aria-label": "Answer" },
    h("h1", null, sentence(overview)),
    h(
      "div.controls",
      null,
      !isOffline() &&
        Object.entries(CONTROLS).map(([name, draw]) => controls.some((it) => it === name) && draw()),
    ),
    h(
      "div.standing",
      null,
      h("span.pill", { class: tone, role: "status" }, label),
      h("ul.figures", null, figures(overview)),
    ),
    disagreement(overview.crash?.disagreement),
    wholeResult(isConfirmed() ? state.report?.whole : undefined),
    otherCauses(isConfirmed() ? state.report : null),
    state.report?.bisections?.map(bisection),
    verification(state.report?.verification),
    h(
      "ul.notices",
      null,
      notices.map((message) => message && notice(message)),
    ),
  );
});
