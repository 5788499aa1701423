// One crash's frames, source, registers and output.

import { h } from "www/lib/dom.js";
import { capitalized, counted, visible } from "www/lib/format.js";
import { frameInFocus } from "www/model/fetching.js";
import { colourOf, nameOf, others } from "www/model/people.js";
import { select } from "www/model/selection.js";
import { state } from "www/model/state.js";
import { listing } from "www/views/parts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Anchor, Crash, Frame } from "../wire.js" */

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
export function backtrace({ signature: { hash }, backtrace }) {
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
export const fold = (title, content, open = false) =>
  h("details", { open }, h("summary", null, title), content);

/** @param {Crash} crash */
export const evidence = ({ sanitizer_report, registers, instruction, output }) => [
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
