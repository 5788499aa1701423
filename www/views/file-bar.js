// The ways to move about the hex view, and the verdict on a what-if.

import { define, h, submitted, withValue } from "www/lib/dom.js";
import { counted, parseNumber, visible } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { nearbyCells, shownCells } from "www/model/cells.js";
import { columnInFocus, goToOffset, stepToSurvivor } from "www/model/selection.js";
import { canRun, complain, isOpen, state } from "www/model/state.js";
import { resetDraft, setRecomputing, toggledCount } from "www/model/what-if.js";
import { openCrashButton } from "www/views/other-crashes.js";
import { choices, iconButton, outcomeBadge, revertedWord } from "www/views/parts.js";

/** A column of each part that offsets can count in, by its member's name; the file's own has none. */
function knownParts() {
  const { survivors = [], recomputed = [] } = state.report ?? {};
  const nearby = nearbyCells().flatMap((cell, index) =>
    cell ? [{ ...cell, column: (state.window?.column ?? 0) + index }] : [],
  );
  const places = [...recomputed, ...survivors, ...nearby].sort((one, other) => one.column - other.column);
  return new Map(places.map(({ member, column }) => [member ?? "", column]));
}

/** The part that the analyst has chosen for Go to. It holds until the cursor moves to another part. */
const view = reactive({ chosen: /** @type {{ part: string, instead: string } | null} */ (null) });

define("uf-file-bar", () => () => {
  const [parts, inFocus] = [knownParts(), shownCells()(columnInFocus())?.member ?? ""];
  const part = view.chosen?.instead === inFocus && parts.has(view.chosen.part) ? view.chosen.part : inFocus;

  /** @param {Record<string, string>} fields @param {HTMLFormElement} form */
  function goTo({ offset }, form) {
    const number = parseNumber(offset);
    if (number === null) return complain(`"${offset}" is not an offset; write it as 0x1f4, 0001f4 or 500`);
    form.reset();
    view.chosen = null;
    document.getElementById("hex")?.focus();
    goToOffset(number, parts.get(part) ?? columnInFocus());
  }

  const disabled = !state.report?.survivors.length;
  const sample = (/** @type {string} */ kind, /** @type {string} */ label) =>
    h("li", null, h("span.sample", { class: kind, "aria-hidden": true }, "4f"), label);
  return h(
    "div.heading",
    null,
    h("h2", null, "Hex"),
    iconButton("left", "Previous survivor (p)", {
      disabled,
      "data-repeats": true,
      onclick: () => stepToSurvivor(-1),
    }),
    iconButton("right", "Next survivor (n)", {
      disabled,
      "data-repeats": true,
      onclick: () => stepToSurvivor(1),
    }),
    h(
      "form",
      { onsubmit: submitted(goTo) },
      h("input.small", {
        id: "go-to",
        name: "offset",
        size: 15,
        autocomplete: "off",
        placeholder: "Go to offset (g)",
        "aria-label": "Go to offset",
      }),
    ),
    [...parts.keys()].some(Boolean) &&
      h(
        "select.part",
        {
          "aria-label": "Where offsets count from",
          value: part,
          onchange: withValue((part) => (view.chosen = { part, instead: inFocus })),
        },
        choices([...parts.keys()], part, (name) => `in ${visible(name) || "the file"}`),
      ),
    h(
      "ul.legend",
      null,
      sample("survivor", state.overview?.finished ? "Survivor" : "Needed"),
      !(state.overview?.finished && state.draft) && sample("undecided", "Undecided"),
      sample("reverted", revertedWord()),
      nearbyCells().some((cell) => cell?.holds_place) && sample("placeholder", "Fills space"),
      nearbyCells().some((cell) => cell?.derived) && sample("recomputed", "Recomputed"),
      state.draft && sample("edited", "Yours"),
    ),
  );
});

define("uf-what-if", () => () => {
  const { draft, verdict } = state;
  if (!draft) {
    return (
      canRun() &&
      state.overview?.crash &&
      h(
        "p.what-if.idle",
        null,
        h("b", null, "What if"),
        "Select a byte, then press ",
        h("kbd", null, "t"),
        " to toggle its change or type two hex digits. The target runs at once.",
      )
    );
  }
  const toggles = toggledCount(draft);
  const edits = [
    toggles > 0 && `${counted(toggles, state.overview?.unit ?? "change")} toggled`,
    draft.typed.length > 0 && `${counted(draft.typed.length, "byte")} typed`,
  ];
  const isKnown = verdict?.serial === draft.serial;
  return h(
    "p.what-if",
    null,
    h("b", null, "What if"),
    h("span.nowrap", null, `${edits.filter(Boolean).join(", ") || "No edits"}:`),
    h(
      "span.verdict",
      { role: "status" },
      !isKnown
        ? isOpen()
          ? "Running…"
          : "Not run: the runner is away"
        : verdict.outcome
          ? outcomeBadge(verdict.outcome)
          : "Could not run",
    ),
    isKnown && verdict.outcome && openCrashButton(verdict.outcome),
    (state.report?.recomputes || !draft.recomputes) &&
      h(
        "label.nowrap",
        { title: "Otherwise they stay as they are in the result" },
        h("input", {
          type: "checkbox",
          checked: draft.recomputes,
          disabled: !canRun(),
          onchange: () => setRecomputing(!draft.recomputes),
        }),
        " Recompute sums and lengths",
      ),
    h("button.small", { onclick: resetDraft }, "Back to the result"),
  );
});
