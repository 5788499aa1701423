// The crash: its frames, source and registers, and the other crashes and causes that were met.

import { define, h } from "www/lib/dom.js";
import { capitalized, counted, visible } from "www/lib/format.js";
import { download } from "www/model/download.js";
import { frameInFocus } from "www/model/fetching.js";
import { colourOf, nameOf, others } from "www/model/people.js";
import { select } from "www/model/selection.js";
import { backend, canRun, complain, isOpen, state } from "www/model/state.js";
import { causeCard } from "www/views/causes.js";
import { copyable, listing, otherCrashName } from "www/views/parts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Anchor, Crash, Frame, Signature } from "../wire.js" */

const [SHOWN_FRAMES, SOURCE_REACH] = [12, 3];

/** @param {Frame} frame */
function location({ file, line, module, offset }) {
  if (file) return `${file.split("/").at(-1)}:${line ?? "?"}`;
  return [module, offset].filter(Boolean).join("+");
}

/** @param {string} hash @param {number} index @param {Frame} frame */
function sourceOf(hash, index, { line }) {
  if (state.source?.hash !== hash || state.source.index !== index) return null;
  const { first_line, lines, missing } = state.source.answer;
  if (lines.length === 0) return missing && h("p.hint", null, `${capitalized(missing)}.`);
  const all = lines.map((text, index) => ({
    text: text.replaceAll("\t", "    "),
    number: first_line + index,
  }));
  /** @param {typeof all} shown */
  function draw(shown) {
    const indent = Math.min(...shown.filter(({ text }) => text.trim()).map(({ text }) => text.search(/\S/)));
    const row = (/** @type {(typeof all)[0]} */ { text, number }) =>
      h(number === line ? "mark" : "span", null, h("i", null, number), visible(text.slice(indent)), "\n");
    return h("span.source", null, shown.map(row));
  }
  const near = all.filter(({ number }) => Math.abs(number - (line ?? number)) <= SOURCE_REACH);
  return listing("Source", draw(near), draw(all));
}

/** @param {Crash} crash */
function backtrace({ signature: { hash }, backtrace }) {
  const focus = frameInFocus();
  /** @param {Frame} frame @param {number} index */
  function draw(frame, index) {
    const isHere = (/** @type {Anchor | null} */ anchor) =>
      anchor?.kind === "frame" && anchor.hash === hash && anchor.index === index;
    const isOpen = focus?.hash === hash && focus.index === index;
    const watchers = others().filter(({ view }) => isHere(view.selection));
    return h(
      "li",
      null,
      h(
        "button.frame",
        {
          class: [frame.hashed && "hashed", isHere(state.selection) && "selected"].filter(Boolean).join(" "),
          title: frame.file ?? frame.module,
          "aria-expanded": isOpen,
          onclick: () => select({ kind: "frame", hash, index }),
        },
        h("span.index", null, index),
        h("span.function", null, visible(frame.function ?? "??")),
        watchers.map((person) =>
          h("span.face.tiny", { class: colourOf(person), title: nameOf(person.author) }),
        ),
        h("span.place", null, visible(location(frame))),
        h(
          "span.hash-mark",
          frame.hashed ? { role: "img", "aria-label": "hashed", title: "Part of the signature" } : null,
          frame.hashed && "#",
        ),
      ),
      isOpen && sourceOf(hash, index, frame),
    );
  }
  const frames = backtrace.map(draw);
  const firstHashed = backtrace.findIndex((frame) => frame.hashed);
  const start = firstHashed > 1 ? firstHashed : 0;
  const [runtime, rest] = [frames.slice(0, start), frames.slice(start + SHOWN_FRAMES)];
  const list = (/** @type {Child[]} */ items) => h("ol.frames", null, items);
  return h(
    "div.backtrace",
    null,
    runtime.length > 0 && fold(counted(runtime.length, "skipped frame"), list(runtime)),
    list(frames.slice(start, start + SHOWN_FRAMES)),
    rest.length > 0 && fold(counted(rest.length, "more frame"), list(rest)),
  );
}

/** @param {string} title @param {Child} content */
const fold = (title, content, open = false) => h("details", { open }, h("summary", null, title), content);

/** @param {Crash} crash */
const evidence = ({ sanitizer_report, registers, instruction, output }) => [
  sanitizer_report && fold("Sanitizer report", listing("Sanitizer report", sanitizer_report), true),
  registers.length > 0 &&
    fold("Registers", [
      instruction && listing("Instruction", instruction),
      h(
        "dl.registers",
        null,
        registers.map(({ name, value }) => h("div", null, h("dt", null, name), h("dd", null, value))),
      ),
    ]),
  output && fold("Output", listing("Output", output)),
];

/** @param {[Signature, number]} other */
function otherCrash([signature, size]) {
  const { hash } = signature;
  const unfolded = state.otherCrash?.signature.hash === hash ? state.otherCrash : null;
  const unfold = async () => (state.otherCrash = unfolded ? null : await backend.crash(hash));
  return h(
    "li.card",
    { key: hash },
    h("p", null, h("b", null, visible(otherCrashName(signature)))),
    h("p.muted", null, h("code", null, hash), ` · met at ${counted(size, state.overview?.unit ?? "change")}`),
    h(
      "p.buttons",
      null,
      h(
        "button.small",
        { "aria-expanded": unfolded !== null, onclick: () => unfold().catch(complain) },
        "Frames",
      ),
      isOpen() && [
        h(
          "button.small",
          { disabled: !canRun(), onclick: () => backend.sendOnce({ type: "minimize_other", hash }) },
          "Minimize",
        ),
        h("button.small", { onclick: () => download("file", { kind: "other_crash", hash }) }, "Download"),
      ],
    ),
    unfolded && [backtrace(unfolded), evidence(unfolded)],
  );
}

/** @param {string} title @param {Child[]} cards */
const section = (title, cards) =>
  cards.length > 0 && [
    h("div.subheading", null, h("h3", null, title), h("span.count", null, cards.length)),
    h("ul", null, cards),
  ];

define("uf-crash", () => () => {
  const { overview, report } = state;
  if (!overview) return null;
  const { crash, hashes, other_crashes, header } = overview;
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
    h("div", null, section("Other crashes met", other_crashes.map(otherCrash))),
  ];
});
