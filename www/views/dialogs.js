// Options, guest links, people and keys.

import { define, h, submitted, withValue } from "www/lib/dom.js";
import { address } from "www/lib/format.js";
import { colourOf, nameOf, others, setName } from "www/model/people.js";
import { backend, canRun, state } from "www/model/state.js";
import { drawElsewhere, peopleElsewhere } from "www/views/campaign.js";
import { choices, iconButton, lines } from "www/views/parts.js";
import { share } from "www/views/share.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Effort, Person, Strategy } from "../wire.js" */

/** @type {Record<string, string>} */
const LABELS = {
  auto: "auto: each try chosen for what it teaches",
  cert: "cert: the method of CERT's tech note",
  normal: "normal",
  thorough: "thorough: more runs, to escape local minima",
};

const KEYS = [
  ["n  p", "Next and previous survivor"],
  ["g", "Go to an offset of the seed: 0x20, 000020 or 32"],
  ["← ↑ → ↓", "Move in the hex view; with Shift, select a range"],
  ["Home  End", "First and last byte"],
  ["t  Space", "Toggle the byte's change, and run the target"],
  ["0–9  a–f", "Type a byte, and run the target"],
  ["Esc", "Back to the result, then clear the selection"],
  ["Ctrl+Enter", "Send a note"],
  ["?", "This list"],
];

const close = () => document.querySelector("dialog")?.close();

/** @param {string} label @param {Child} control */
const labelled = (label, control) => h("label.labelled", null, h("span", null, label), control);

function options() {
  const settings = state.overview?.settings ?? state.welcome?.settings;
  if (!settings) return null;
  const start = submitted(({ strategy, effort, confidence, rng_seed, max_runs }) => {
    const chosen = {
      strategy: /** @type {Strategy} */ (strategy),
      effort: /** @type {Effort} */ (effort),
      confidence: Number(confidence),
      rng_seed,
      max_runs: max_runs ? Number(max_runs) : null,
    };
    backend.sendOnce({ type: "start", settings: { ...settings, ...chosen } });
    close();
  });
  const checkSeed = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    const fits = /^\d+$/.test(target.value) && BigInt(target.value) < 2n ** 64n;
    target.setCustomValidity(fits ? "" : "Write a whole number below 2^64.");
  };
  return h(
    "form",
    { onsubmit: start },
    h("p.hint", null, "The search goes on from the best result so far, which stands if it comes to nothing."),
    labelled(
      "Strategy",
      h(
        "select",
        { name: "strategy" },
        choices(["auto", "cert"], settings.strategy, (value) => LABELS[value]),
      ),
    ),
    labelled(
      "Effort",
      h(
        "select",
        { name: "effort" },
        choices(["normal", "thorough"], settings.effort, (value) => LABELS[value]),
      ),
    ),
    labelled(
      "Confidence",
      h("input", {
        name: "confidence",
        type: "number",
        min: 1e-9,
        max: 1 - 1e-9,
        step: "any",
        required: true,
        defaultValue: settings.confidence,
      }),
    ),
    labelled(
      "RNG seed",
      h("input", {
        name: "rng_seed",
        inputmode: "numeric",
        required: true,
        defaultValue: settings.rng_seed,
        oninput: checkSeed,
      }),
    ),
    labelled(
      "Most runs",
      h("input", {
        name: "max_runs",
        type: "number",
        min: 1,
        max: 2 ** 32 - 1,
        placeholder: "No limit",
        defaultValue: settings.max_runs,
      }),
    ),
    h(
      "p.buttons.end",
      null,
      h("button", { type: "button", onclick: close }, "Cancel"),
      h("button.primary", { disabled: !canRun() }, "Start the search"),
    ),
  );
}

function people() {
  /** @param {Person} person */
  function draw(person) {
    const {
      id,
      role,
      author,
      view: { selection },
    } = person;
    const at =
      selection?.kind === "bytes"
        ? `at ${address(selection.start)}`
        : selection?.kind === "frame" && `at frame ${selection.index}`;
    const follow = () => {
      state.following = id;
      close();
    };
    return h(
      "li.card.spread",
      { key: id },
      h("span.face.tiny", { class: colourOf(person) }),
      h("b", null, nameOf(author)),
      h(
        "span.aside",
        null,
        [role, id === state.activity?.driver && "drives the search", at].filter(Boolean).join(" · "),
      ),
      h("button.small", { onclick: follow }, "Follow"),
    );
  }
  return [
    h(
      "form",
      { onsubmit: submitted(close) },
      labelled(
        "Your name",
        h("input", {
          defaultValue: state.name,
          maxlength: 40,
          autocomplete: "name",
          onchange: withValue(setName),
        }),
      ),
    ),
    others().length + peopleElsewhere().length === 0 && h("p.hint", null, "Nobody else is here."),
    h("ul", null, others().map(draw), peopleElsewhere().map(drawElsewhere)),
  ];
}

const keys = () =>
  h(
    "dl.keys",
    null,
    KEYS.map(([keys, action]) => [
      h(
        "dt",
        null,
        keys.split(/ +/).map((key) => h("kbd", null, key)),
      ),
      h("dd", null, action),
    ]),
  );

/** @type {Record<string, [string, () => Child]>} */
const DIALOGS = {
  options: ["Search options", options],
  share: ["Guest links", share],
  people: ["People", people],
  keys: ["Keyboard shortcuts", keys],
  listing: ["", () => state.enlarged && lines(state.enlarged.label, state.enlarged.text)],
};

define("uf-dialogs", () => () => {
  if (!state.dialog) return null;
  const [fixedTitle, content] = DIALOGS[state.dialog];
  const title = fixedTitle || state.enlarged?.label;
  return h(
    "dialog",
    {
      key: state.dialog,
      class: state.dialog === "listing" ? "enlarged" : null,
      "aria-label": title,
      mounted: (/** @type {HTMLDialogElement} */ dialog) => dialog.showModal(),
      onclose: () => (state.dialog = null),
    },
    h("h2", null, title),
    h("div", null, content()),
    iconButton("close", "Close", { onclick: close }),
  );
});
