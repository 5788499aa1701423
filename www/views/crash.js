// The panel on the session's crash, and on the other causes and crashes that were met.

import { define, h } from "www/lib/dom.js";
import { capitalized, visible } from "www/lib/format.js";
import { state } from "www/model/state.js";
import { backtrace, evidence, fold } from "www/views/backtrace.js";
import { causeCard } from "www/views/causes.js";
import { otherCrashCards } from "www/views/other-crashes.js";
import { copyable } from "www/views/parts.js";
import { guesses } from "www/views/trail.js";

/** @import { Child } from "../lib/dom.js" */

/** @param {string} title @param {Child[]} cards */
const section = (title, cards) =>
  cards.length > 0 && [
    h("div.subheading", null, h("h3", null, title), h("span.count", null, cards.length)),
    h("ul", null, cards),
  ];

function draw() {
  const { overview, report } = state;
  if (!overview) return null;
  const { crash, hashes, header } = overview;
  const target = fold(
    "Target",
    [
      copyable("the command", header.command),
      h("p.hint", null, `Seed: ${header.seed_name ?? "none"}. Crash file: ${header.crash_name}.`),
    ],
    !crash,
  );
  if (!crash) return [h("p.hint", null, "No crash has been seen."), target];
  const { signature, signal, fault_address } = crash;
  const details = [
    signal !== signature.kind && signal,
    signature.detail,
    fault_address && `at ${fault_address}`,
  ];
  return [
    h(
      "div.subheading",
      null,
      h("h3.kind", null, signature.kind),
      h("span.aside", null, details.filter(Boolean).join(" ")),
      h(
        "code.muted",
        { title: "The hash of the signature, which covers the frames marked #" },
        `#${signature.hash}`,
      ),
    ),
    report?.class &&
      h(
        "p.hint.class",
        null,
        h("b", null, `${capitalized(report.class.label)}.`),
        ` ${report.class.evidence}`,
      ),
    hashes.length > 1 &&
      h(
        "p.hint",
        null,
        `One file alternates between ${hashes.length} stacks, which all count: ${hashes.join(", ")}.`,
      ),
    backtrace(crash),
    guesses(),
    h(
      "div.folds",
      null,
      evidence(crash),
      report?.reproduce &&
        fold("Reproduce", [
          report.reproduce_file &&
            h(
              "p.hint",
              null,
              "Save the result as ",
              h("code", null, visible(report.reproduce_file)),
              ", and run:",
            ),
          copyable("the command", report.reproduce),
        ]),
      target,
    ),
    h("div", null, section("Other causes", report?.causes.map(causeCard) ?? [])),
    h("div", null, section("Other crashes met", otherCrashCards())),
  ];
}

define("uf-crash", (host) => () => {
  // Guesses may arrive later and push the card down, so it is followed through each drawing.
  if (state.summoned?.view === "other_crash")
    requestAnimationFrame(() =>
      host.querySelector(".unfolded > .buttons")?.scrollIntoView({ block: "center" }),
    );
  return draw();
});
