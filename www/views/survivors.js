// The survivors; or, until there are any, how far the search has come or why it failed.

import { define, h, scrollWithin } from "www/lib/dom.js";
import { address, capitalized, counted, number, visible } from "www/lib/format.js";
import { inPageWords } from "www/lib/wording.js";
import { canSwap, picked, swap, upload } from "www/model/picked.js";
import { showByte } from "www/model/selection.js";
import { goHome } from "www/model/session.js";
import { failure, isBusy, isConfirmed, situation } from "www/model/situation.js";
import { isOffline, isOpen, state } from "www/model/state.js";
import { listing, revertedWord } from "www/views/parts.js";
import { survivorTable } from "www/views/survivor-table.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Overview, Report } from "../wire.js" */

const SHOWN_FIELDS = 12;

/** @param {string} title @param {Child} [aside] @param {Child} [buttons] */
const heading = (title, aside, buttons) =>
  h("div.heading", null, h("h2", null, title), h("span.aside", null, aside), buttons);

/** @param {Overview} overview */
function belief({ chart, unit }) {
  const { guess, interval } = chart[chart.length - 1];
  if (interval) {
    const [low, high] = interval;
    const range = low === high ? counted(high, unit) : `${number(low)} to ${counted(high, unit)}`;
    return ["The crash probably needs ", h("b", null, range), ", with nine chances in ten."];
  }
  return guess === null
    ? "No estimate yet."
    : ["The crash seems to need ", h("b", null, `at least ${counted(guess, unit)}`), "."];
}

/** @param {Overview} overview */
function tally(overview) {
  const needed = overview.needed_changes;
  /** @type {[string, string, number][]} */
  const shares = [
    ["survivor", "believed needed", needed],
    ["undecided", "undecided", overview.changes - needed],
    ["reverted", revertedWord().toLowerCase(), overview.start_changes - overview.changes],
  ];
  return [
    heading(isBusy() ? "Progress" : "So far", belief(overview)),
    h(
      "div.tally",
      null,
      h(
        "dl",
        null,
        shares.map(([kind, label, count]) =>
          h("div", { class: kind }, h("dt", null, label), h("dd", null, number(count))),
        ),
      ),
      h(
        "div.shares",
        null,
        shares.map(([kind, , count]) => count > 0 && h("i", { class: kind, style: { "flex-grow": count } })),
      ),
    ),
  ];
}

/** The ways on from a failure. Files that never crashed may have been given the wrong way round. */
function otherFiles() {
  const { header, crash } = state.overview ?? {};
  const disabled = !isOpen() || state.uploading !== null;
  const maySwap = picked.session === header?.id && canSwap() && !crash;
  return [
    maySwap &&
      h("button.small", { onclick: () => (swap(), upload()), disabled }, "Swap the files and minimize"),
    h("button.small", { onclick: goHome, disabled }, "Choose other files"),
  ];
}

/** @param {string} problem */
function explanation(problem) {
  const [cause, ...details] = (isOffline() ? problem : inPageWords(problem)).trim().split("\n");
  return [
    heading("What went wrong", null, state.welcome?.command && otherFiles()),
    h(
      "div.failure",
      { role: "alert" },
      h("p", null, capitalized(cause)),
      details.length > 0 && listing("Details", details.join("\n")),
    ),
  ];
}

/**
 * What the result has besides its survivors.
 * @param {Report} report
 */
function bystanders({ placeholders, recomputed, survivors }) {
  const ofFile = [...recomputed, ...survivors].some(({ member }) => member) ? " of the file" : "";
  /** The offset is the one that the hex view and Go to use. @param {Report["recomputed"][number]} field */
  const link = ({ name, member, offset, result_offset, column }) =>
    h(
      "button.link",
      { onclick: () => showByte(column), title: `${address(result_offset)} in the result` },
      `${name} at ${address(offset)}${member ? ` of ${visible(member)}` : ofFile}`,
    );
  const more = recomputed.length - SHOWN_FIELDS;
  return [
    placeholders > 0 &&
      h(
        "p.more",
        null,
        `${counted(placeholders, "more byte")} must be there, but the crash came with ${placeholders > 1 ? "other values in them" : "another value in it"} too.`,
      ),
    recomputed.length > 0 &&
      h(
        "p.more.recomputed",
        null,
        h("span.tag.recomputed", null, "Recomputed"),
        recomputed.slice(0, SHOWN_FIELDS).map(link),
        more > 0 && `and ${number(more)} more`,
      ),
  ];
}

define("uf-survivors", (host, effect) => {
  effect(() => {
    if (state.selection) requestAnimationFrame(() => scrollWithin(host.querySelector("tr.selected")));
  });

  return () => {
    const { overview, report } = state;
    if (!overview) return null;
    const problem = failure();
    if (problem) return explanation(problem);
    if (!report || !overview.crash || (!isConfirmed() && report.unlisted > 0)) return tally(overview);
    const { survivors, unlisted, format, names_missing, unit } = report;
    const names = [
      format && `Fields of ${format}, named by fq`,
      names_missing && `${format ? "Some have no name" : "No field names"}: ${visible(names_missing)}`,
    ];
    return [
      heading(situation() === "finished" ? "Survivors" : "Changes left", names.filter(Boolean).join(". ")),
      h(
        "div.scroller",
        { tabindex: 0, role: "group", "aria-label": "Survivors" },
        survivors.length > 0
          ? survivorTable(survivors)
          : h("p.more", null, "No byte matters: the length of the file alone gives the crash."),
        unlisted > 0 &&
          h("p.more", null, `And ${counted(unlisted, `more ${unit}`)}, which the patch list has.`),
        bystanders(report),
      ),
    ];
  };
});
