// The answer in one sentence, the figures behind it, and the controls of the search.

import { define, h } from "www/lib/dom.js";
import { capitalized, counted, duration, number } from "www/lib/format.js";
import { download } from "www/model/download.js";
import { nameOf } from "www/model/people.js";
import { backend, canRun, failure, isOffline, isOpen, isOwner, stage, state } from "www/model/state.js";
import { crashName, icon } from "www/views/parts.js";

/** @import { Crash, Rate, Overview } from "../wire.js" */

/** @param {Overview} overview @returns {[tone: string, label: string]} */
function standing({ finished, confirmed, settings }) {
  if (!isOpen() && stage() !== "idle") return ["held", "Disconnected"];
  if (stage() === "searching") return ["busy", "Searching"];
  if (stage() === "confirming") return ["busy", "Confirming"];
  if (stage() === "paused") return ["held", "Paused"];
  if (stage() === "waiting") return ["held", "Waiting for the owner"];
  if (failure()) return ["failed", "Failed"];
  if (finished) return ["done", "Finished"];
  if (confirmed) return ["held", "Stopped early"];
  return ["held", settings ? "Unfinished" : "Not started"];
}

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
function sentence({ confirmed, crash, changes, start_changes, unit, header }) {
  if (failure()) return `${header.crash_name} could not be minimized.`;
  if (state.report) return stressed(state.report.answer, crash);
  if (!crash) return `Checking that ${header.crash_name} crashes, and that the seed does not…`;
  const kept = `${number(changes)} of ${counted(start_changes, unit)}`;
  return stressed(
    `${kept} ${confirmed ? "" : "still "}${changes === 1 ? "gives" : "give"} ${crashName(crash.signature)}.`,
    crash,
  );
}

/** @param {Rate} rate */
const rateWords = ({ hits, runs }) => `${number(hits)} of ${counted(runs, "run")}`;

/** @param {Overview} overview */
function figures(overview) {
  const { start_changes, changes, unit, phase, runs_left, rate_before, rate_after, settings } = overview;
  const { runs, seconds } = overview.confirmed || !state.clock ? overview : state.clock;
  const isFlaky = rate_before && (rate_after || rate_before.hits < rate_before.runs);
  const driver = state.people.find(({ id }) => id === state.activity?.driver);
  const place = !driver
    ? "on the runner"
    : driver.id === state.welcome?.person
      ? "in this tab"
      : `in ${nameOf(driver.author)}'s tab`;
  const reliable = state.report?.reliable;
  const isSearching = stage() === "searching";
  return [
    h("b", null, changes < start_changes && `${number(start_changes)} → `, counted(changes, unit)),
    counted(runs, "run"),
    seconds > 0 && duration(seconds),
    seconds > 0 &&
      runs > 0 &&
      `${runs < 10 * seconds ? (runs / seconds).toFixed(1) : number(runs / seconds)} runs/s`,
    isFlaky &&
      `flaky: crashed in ${rateWords(rate_before)}${rate_after ? `, the result in ${rateWords(rate_after)}` : ""}`,
    overview.confirmed &&
      reliable &&
      `a file with ${counted(reliable.changes, unit)} in ${rateWords(reliable.rate)}`,
    settings &&
      `${settings.strategy}${settings.effort === "thorough" ? ", thorough" : ""}${isSearching ? ` ${place}` : ""}`,
    isSearching && phase && `${phase}${runs_left ? ` (about ${counted(runs_left, "more run")})` : ""}`,
  ].map((figure) => figure && h("li", null, figure));
}

/** @param {Overview} overview */
function controls({ confirmed, finished, settings, unit }) {
  /** @param {"pause" | "resume" | "stop" | "continue_on_runner"} type */
  const sends = (type) => ({ disabled: !canRun(), onclick: () => backend.send({ type }) });
  if (stage() !== "idle") {
    const isPaused = stage() === "paused";
    return [
      isOwner() &&
        state.activity?.driver !== null &&
        h(
          "button.quiet",
          { ...sends("continue_on_runner"), title: "The search then outlives this tab" },
          "Continue on the runner",
        ),
      h(
        "button",
        sends(isPaused ? "resume" : "pause"),
        icon(isPaused ? "play" : "pause"),
        isPaused ? "Resume" : "Pause",
      ),
      h("button", sends("stop"), icon("stop"), "Stop"),
    ];
  }
  const reliable = state.report?.reliable;
  const chosen = settings ?? state.welcome?.settings;
  // A limit on runs that has been reached would end the next search at once.
  const start = () =>
    chosen && backend.send({ type: "start", settings: settings ? { ...chosen, max_runs: null } : chosen });
  return [
    h(
      "button",
      { disabled: !canRun(), onclick: () => (state.dialog = "options") },
      finished ? "Search again…" : "Options…",
    ),
    !finished &&
      h(
        "button",
        { class: confirmed ? null : "primary", disabled: !canRun(), onclick: start },
        icon("play"),
        failure() ? "Try again" : settings ? "Continue" : "Start",
      ),
    confirmed &&
      reliable &&
      h(
        "button",
        {
          disabled: !isOpen(),
          onclick: () => download("file", { kind: "reliable" }),
          title: `It keeps ${counted(reliable.changes, unit)}, and crashed in ${rateWords(reliable.rate)}`,
        },
        icon("download"),
        "Download reliable file",
      ),
    confirmed &&
      h(
        "button.primary",
        { disabled: !isOpen(), onclick: () => download("file") },
        icon("download"),
        "Download result",
      ),
  ];
}

define("uf-answer", () => () => {
  const { overview, activity } = state;
  if (!overview) return null;
  const [tone, label] = standing(overview);
  const notices = [...new Set(overview.notices), activity?.cannot_run];
  return h(
    "section.answer",
    { "aria-label": "Answer" },
    h("h1", null, sentence(overview)),
    h("div.controls", null, !isOffline() && controls(overview)),
    h(
      "div.standing",
      null,
      h("span.pill", { class: tone, role: "status" }, label),
      h("ul.figures", null, figures(overview)),
    ),
    h(
      "ul.notices",
      null,
      notices.map((notice) => notice && h("li", null, capitalized(notice))),
    ),
  );
});
