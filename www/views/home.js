// Where no session is open: files to start one from, and the sessions that there are.

import { define, h, submitted, withValue } from "www/lib/dom.js";
import { droppedFolder, pickedFolder, totalSize } from "www/lib/folder.js";
import { counted, size } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { inCampaign } from "www/model/campaign.js";
import { canSwap, pick, picked, swap, upload } from "www/model/picked.js";
import { complain, isOpen, state } from "www/model/state.js";
import { choices, icon, iconButton } from "www/views/parts.js";
import "www/views/bugs.js";
import "www/views/sessions.js";

/** @import { Folder } from "../lib/folder.js" */
/** @typedef {"seed" | "crash"} Slot */

/** Names that fuzzers and people give to crash files. */
const CRASH_NAME = /crash|sig[:_]|^sig[a-z]+\.|poc/i;

// A file dropped beside the form would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

/** @param {string} name @param {string} title @param {Record<string, string>} labels */
function choice(name, title, labels) {
  const value = picked.choices[name] ?? "";
  const options = choices(["", ...Object.keys(labels)], value, (value) => labels[value] ?? "Default");
  const onchange = withValue((value) => (picked.choices = { ...picked.choices, [name]: value }));
  return h("label", null, title, h("select", { name, onchange }, options));
}

/** @param {boolean} hasSeed */
const revertingControls = (hasSeed) =>
  h(
    "p.reverting",
    null,
    choice("unit", "Smallest piece", { bit: "Bit", byte: "Byte", line: "Line" }),
    choice("unpack", "Archives", { inside: "Look inside", raw: "Use the raw bytes" }),
    choice("structure", "Checksums and syntax", { find: "Find them", ignore: "Ignore them" }),
    !hasSeed && choice("toward", "With no seed", { empty: "Only shrink", fill: "Only blank" }),
  );

/** @param {File | Folder} input */
const extent = (input) =>
  "files" in input
    ? `${counted(input.files.length, "file")}, ${size(totalSize(input.files))}`
    : size(input.size);

define("uf-home", () => {
  const view = reactive({ hovered: /** @type {Slot | null} */ (null) });

  /** @param {Slot} slot @param {File[]} files */
  function take(slot, files) {
    if (files.length === 1) pick({ [slot]: files[0] });
    if (files.length < 2) return;
    const [first, second] = files;
    const isCrashFirst = CRASH_NAME.test(first.name) && !CRASH_NAME.test(second.name);
    pick(isCrashFirst ? { seed: second, crash: first } : { seed: first, crash: second });
  }

  /**
   * A folder can only hold seeds, so a file that comes with one is the crash file.
   * @param {Slot} slot
   * @param {DragEvent} event
   */
  function drop(slot, { dataTransfer }) {
    view.hovered = null;
    const entries = [...(dataTransfer?.items ?? [])].map((item) => item.webkitGetAsEntry());
    const folder = entries.find((entry) => entry?.isDirectory);
    const files = [...(dataTransfer?.files ?? [])].filter(({ name }) => name !== folder?.name);
    if (!folder) return take(slot, files);
    if (slot === "crash" && files.length === 0)
      return complain("the crash file is a folder; choose one file in it, or run `unflip triage` on it");
    take("crash", files.slice(0, 1));
    droppedFolder(/** @type {FileSystemDirectoryEntry} */ (folder)).then(
      (seed) => pick({ seed }),
      (error) => complain(`cannot read the folder (${error.message}); choose it again`),
    );
  }

  const folderPicker = () =>
    h(
      "label.folder",
      null,
      "or a folder of seeds",
      h("input.spoken", {
        type: "file",
        webkitdirectory: true,
        onchange: (/** @type {{ target: HTMLInputElement }} */ { target }) => {
          if (target.files) pick({ seed: pickedFolder(target.files) });
          target.value = "";
        },
      }),
    );

  /** @param {Slot} slot @param {string} title @param {string} about */
  function dropZone(slot, title, about) {
    const file = picked[slot];
    const onchange = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
      take(slot, [...(target.files ?? [])]);
      target.value = "";
    };
    return h(
      "div.slot",
      null,
      h(
        "label.drop",
        {
          class: [file && "filled", view.hovered === slot && "hovered"].filter(Boolean).join(" "),
          ondragover: () => void (view.hovered = slot),
          ondragleave: () => void (view.hovered = null),
          ondrop: (/** @type {DragEvent} */ event) => drop(slot, event),
        },
        icon("file"),
        h("b", null, title),
        h("span.muted", null, about),
        file
          ? h("code", null, `${file.name} · ${extent(file)}`)
          : h("span.choose", null, "Drop it here, or choose a file"),
        h("input.spoken", { type: "file", "aria-label": title, onchange }),
      ),
      !file && slot === "seed" && folderPicker(),
      file && iconButton("close", `Remove ${file.name}`, { onclick: () => pick({ [slot]: null }) }),
    );
  }

  /** @param {string} command */
  function starter(command) {
    const { seed, crash } = picked;
    const { uploading } = state;
    return h(
      "form.starter",
      { onsubmit: submitted(upload) },
      h(inCampaign() ? "h2" : "h1", null, "Which changes cause the crash?"),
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
        canSwap() && h("button", { type: "button", onclick: swap }, "Swap the files"),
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
        seed &&
          "files" in seed &&
          "The seed will be the nearest file in the folder that does not give the crash.",
      ),
    );
  }

  return () => {
    const command = state.welcome?.command;
    // A campaign's bugs are what the analyst came for.
    return [inCampaign() && h("uf-bugs"), command && starter(command), h("uf-sessions")];
  };
});
