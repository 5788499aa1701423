// The ways to move about the hex view, and the verdict on a what-if.

import { define, h, submitted } from "www/lib/dom.js";
import { counted, parseNumber, visible } from "www/lib/format.js";
import { nearbyCells, shownCells } from "www/model/cells.js";
import { columnInFocus, goToOffset, stepToSurvivor } from "www/model/selection.js";
import { canRun, complain, isOpen, state } from "www/model/state.js";
import { resetDraft, setRecomputing, toggledCount } from "www/model/what-if.js";
import { iconButton, outcomeBadge, revertedWord } from "www/views/parts.js";

/** @param {Record<string, string>} fields @param {HTMLFormElement} form */
function goTo({ offset }, form) {
  const number = parseNumber(offset);
  if (number === null) return complain(`"${offset}" is not an offset; write it as 0x1f4, 0001f4 or 500`);
  form.reset();
  document.getElementById("hex")?.focus();
  goToOffset(number);
}

define("uf-file-bar", () => () => {
  const member = shownCells()(columnInFocus())?.member;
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
    h("code.aside", null, member && `in ${visible(member)}`),
    h(
      "ul.legend",
      null,
      sample("survivor", state.overview?.finished ? "Survivor" : "Needed"),
      !(state.overview?.finished && state.draft) && sample("undecided", "Undecided"),
      sample("reverted", revertedWord()),
      nearbyCells().some((cell) => cell?.holds_place) && sample("placeholder", "Holds a place"),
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
    h("span.nowrap", null, `${edits.filter(Boolean).join(", ")}:`),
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
    state.report?.recomputes &&
      h(
        "label.nowrap",
        { title: "Otherwise they stay as they are in the result" },
        h("input", {
          type: "checkbox",
          checked: state.recomputes,
          disabled: !canRun(),
          onchange: () => setRecomputing(!state.recomputes),
        }),
        " Recompute sums and lengths",
      ),
    h("button.small", { onclick: resetDraft }, "Back to the result"),
  );
});
