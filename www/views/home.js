// Where no session is open: files to start one from, and the sessions that there are.

import { define, h, submitted } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { reactive } from "../lib/reactive.js";
import { upload } from "../model/session.js";
import { isOpen, state } from "../model/state.js";
import { choices, icon, iconButton } from "./parts.js";
import "./sessions.js";

/** @import { Reverting } from "../wire.js" */
/** @typedef {"seed" | "crash"} Slot */

/** Names that fuzzers and people give to crash files. */
const CRASH_NAME = /crash|sig[:_]|^sig[a-z]+\.|poc/i;

// A file dropped beside the form would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

/** @param {string} name @param {string} title @param {Record<string, string>} labels */
function choice(name, title, labels) {
  const options = choices(["", ...Object.keys(labels)], "", (value) => labels[value] ?? "Default");
  return h("label", null, title, h("select", { name }, options));
}

/** @param {boolean} hasSeed */
const revertingControls = (hasSeed) =>
  h(
    "p.reverting",
    null,
    choice("unit", "Smallest piece", { bit: "Bit", byte: "Byte", line: "Line" }),
    choice("unpack", "Zip and gzip", { inside: "Look inside", raw: "Use the raw bytes" }),
    !hasSeed && choice("toward", "With no seed", { empty: "Only shrink", fill: "Only blank" }),
  );

/** @param {Record<string, string>} fields */
const reverting = ({ unit, toward, unpack }) =>
  /** @type {Reverting} */ ({
    unit: unit || null,
    toward: toward || null,
    unpack: unpack ? unpack === "inside" : null,
  });

define("uf-home", () => {
  const form = reactive({
    seed: /** @type {File | null} */ (null),
    crash: /** @type {File | null} */ (null),
    hovered: /** @type {Slot | null} */ (null),
  });

  /** @param {Slot} slot @param {FileList | null | undefined} list */
  function take(slot, list) {
    const files = [...(list ?? [])];
    form.hovered = null;
    if (files.length === 1) form[slot] = files[0];
    if (files.length < 2) return;
    const [first, second] = files;
    [form.seed, form.crash] =
      CRASH_NAME.test(first.name) && !CRASH_NAME.test(second.name) ? [second, first] : [first, second];
  }

  /** @param {Slot} slot @param {string} title @param {string} about */
  function dropZone(slot, title, about) {
    const file = form[slot];
    const pick = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
      take(slot, target.files);
      target.value = "";
    };
    return h(
      "div.slot",
      null,
      h(
        "label.drop",
        {
          class: [file && "filled", form.hovered === slot && "hovered"].filter(Boolean).join(" "),
          ondragover: () => void (form.hovered = slot),
          ondragleave: () => void (form.hovered = null),
          ondrop: (/** @type {DragEvent} */ event) => take(slot, event.dataTransfer?.files),
        },
        icon("file"),
        h("b", null, title),
        h("span.muted", null, about),
        file
          ? h("code", null, `${file.name} · ${size(file.size)}`)
          : h("span.choose", null, "Drop it here, or choose a file"),
        h("input.spoken", { type: "file", "aria-label": title, onchange: pick }),
      ),
      file && iconButton("close", `Remove ${file.name}`, { onclick: () => (form[slot] = null) }),
    );
  }

  /** @param {string} command */
  function starter(command) {
    const { seed, crash } = form;
    const { uploading } = state;
    return h(
      "form.starter",
      { onsubmit: submitted((fields) => crash && upload(seed, crash, reverting(fields))) },
      h("h1", null, "Which changes cause the crash?"),
      h(
        "p.lead",
        null,
        "Give unflip a file that crashes the target, and the harmless seed that it was mutated from. It reverts every change that the same crash does not need, and explains the rest.",
      ),
      h(
        "div.slots",
        null,
        dropZone("seed", "Seed", "The file before fuzzing; optional"),
        dropZone("crash", "Crash file", "The file that crashes the target"),
      ),
      revertingControls(seed !== null),
      h(
        "p.spread",
        null,
        h("span.aside", null, "Target ", h("code", null, command)),
        seed &&
          crash &&
          h(
            "button.quiet",
            { type: "button", onclick: () => Object.assign(form, { seed: crash, crash: seed }) },
            "Swap",
          ),
        uploading !== null && h("progress", { value: uploading, "aria-label": "Upload" }),
        h(
          "button.primary",
          { disabled: !crash || !isOpen() || uploading !== null },
          uploading === null ? "Minimize" : uploading < 1 ? "Sending…" : "Comparing…",
        ),
      ),
      h(
        "p.hint",
        null,
        crash &&
          !seed &&
          "Without a seed, the default is to shrink the file and then blank the bytes that do not matter.",
      ),
    );
  }

  return () => {
    const command = state.welcome?.command;
    // A campaign's buckets are what the analyst came for.
    const hasBuckets = state.sessions?.some(({ count }) => count !== null);
    return [hasBuckets && h("uf-sessions"), command && starter(command), !hasBuckets && h("uf-sessions")];
  };
});
