// The trail from the survivors to the crash, with the suspects among its steps.

import { define, h, scrollWithin } from "www/lib/dom.js";
import { address, capitalized, counted, visible } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { isConfirmed } from "www/model/situation.js";
import { backend, canRun, hasSeed, isOpen, state } from "www/model/state.js";
import { chooseStep, explain, followsSelection, shownExplanation, survivorsOf } from "www/model/trail.js";

/** @import { Explanation, Following, Suspect, TrailStep } from "../wire.js" */
/** @import { Child } from "../lib/dom.js" */

const SHOWN_SURVIVORS = 2;
/** The longer time limits on offer, in minutes. */
const LONGER = [2, 4, 10];

/** @param {TrailStep | Suspect} site */
const place = ({ file, line, module, offset }) =>
  visible(file && line ? `${file.split("/").at(-1)}:${line}` : `${module}+${offset}`);

/** @param {Child} aside @param {Child} [action] */
const heading = (aside, action) =>
  h("div.heading", null, h("h2", null, "Trail"), h("span.aside", null, aside), action);

/** @param {string} label @param {() => void} onclick */
const button = (label, onclick) => canRun() && h("button.small", { onclick }, label);

/** @param {Following} following */
const progress = ({ done, all, doing }) =>
  heading(
    [h("progress", { "aria-label": "Explaining", value: done, max: all || 1 }), ` ${capitalized(doing)}…`],
    button("Cancel", () => backend.send({ type: "stop_explaining" })),
  );

/** Explains again with a higher time limit, which also allows more runs. */
const longer = () =>
  canRun() &&
  h(
    "select.small",
    {
      "aria-label": "Look for longer",
      onchange: (/** @type {Event} */ { target }) =>
        target instanceof HTMLSelectElement && explain(60 * Number(target.value)),
    },
    h("option", { value: "", selected: true, disabled: true }, "Look for longer"),
    LONGER.map((minutes) => h("option", { value: minutes }, `Up to ${minutes} minutes`)),
  );

/** The survivors behind a step, by field or else by offset. @param {TrailStep} step */
function origins(step) {
  const names = survivorsOf(step).map(
    ({ field, offset, crash_offset }) =>
      field?.name.split(".").at(-1) || address(hasSeed() ? offset : crash_offset),
  );
  const distinct = [...new Set(names)].map(visible);
  const more = distinct.length - SHOWN_SURVIVORS;
  const list = distinct.slice(0, SHOWN_SURVIVORS).join(", ") + (more > 0 ? ` +${more}` : "");
  return list && `from ${list}`;
}

/** @param {TrailStep} step */
function values({ clean, crashing }) {
  if (clean === crashing) return clean && h("span.muted", null, `${clean} in both`);
  return [h("span.muted", null, `${clean ?? "–"} → `), h("b", null, crashing ?? "–")];
}

/** @param {Explanation} explanation */
function steps({ trail, suspects, sure }) {
  const isFiltered = trail.some(followsSelection);
  /** @param {TrailStep} step @param {number} index */
  function row(step, index) {
    const rank = suspects.findIndex((suspect) => suspect.step === index) + 1;
    const marks = [
      step.role,
      rank === 1 && sure && "first",
      index === state.step && "chosen",
      isFiltered && (followsSelection(step) ? "followed" : "unrelated"),
    ];
    return h(
      "tr",
      { class: marks.filter(Boolean).join(" "), title: step.detail, onclick: () => chooseStep(index) },
      h("td.rank", null, rank > 0 && h("span", { title: `${sure ? "Suspect" : "Guess"} ${rank}` }, rank)),
      h("td.role", null, step.role),
      h(
        "td.where",
        null,
        h(
          "span.site",
          null,
          h("button.link", { title: step.file, "aria-pressed": index === state.step }, place(step)),
          " ",
          h("span.muted", null, visible(step.function ?? "")),
        ),
        h("span.statement", null, visible(step.source ?? "")),
      ),
      h("td.effect", null, h("span.values", null, values(step)), " ", h("span.origins", null, origins(step))),
    );
  }
  const titles = [sure ? "Suspect" : "Guess", "Step", "Place and source", "Passing → crashing run"];
  return h(
    "table.trail",
    null,
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        titles.map((title) => h("th", { scope: "col" }, title)),
      ),
    ),
    h("tbody", null, trail.map(row)),
  );
}

/** The chosen step in words if it is no suspect, then the suspects. @param {Explanation} explanation */
function reasons({ trail, suspects, caveats, sure }) {
  const chosen = state.step === null ? undefined : trail[state.step];
  /** @param {Suspect} suspect @param {number} index */
  const item = (suspect, index) =>
    h(
      "li",
      { class: suspect.step === state.step ? "chosen" : null, onclick: () => chooseStep(suspect.step) },
      h("span.rank", { class: index === 0 && sure ? "first" : null }, h("span", null, index + 1)),
      h(
        "p",
        null,
        suspect.function !== suspects[index - 1]?.function && [
          h("b", null, visible(suspect.function ?? "")),
          " ",
        ],
        h("button.link", null, place(suspect)),
        " ",
        visible(suspect.reason),
      ),
    );
  return [
    chosen &&
      !suspects.some(({ step }) => step === state.step) &&
      h("p.detail", null, h("code", null, place(chosen)), " ", visible(chosen.detail)),
    h("ol", { "aria-label": `${sure ? "Suspects" : "Guesses"}, likeliest first` }, suspects.map(item)),
    caveats.map((caveat) => h("p.caveat", null, visible(caveat))),
  ];
}

/** What the evidence points to where it singles out no function. It belongs below the stack. */
export function guesses() {
  const explanation = shownExplanation();
  if (!explanation || explanation.sure || explanation.suspects.length === 0) return null;
  const hint = state.activity?.following ? "So far." : "The evidence does not single out a function.";
  return h("div.guesses", null, h("h3", null, "Guesses"), h("p.hint", null, hint), reasons(explanation));
}

define("uf-trail", (host, effect) => {
  const view = reactive({ isFolded: false });
  effect(() => {
    const wanted = state.step === null ? "tr.first" : "tr.chosen";
    if (shownExplanation()) requestAnimationFrame(() => scrollWithin(host.querySelector(wanted)));
  });

  return () => {
    if (!isConfirmed()) return null;
    const following = isOpen() && state.activity?.following;
    const explanation = shownExplanation();
    const section = (/** @type {Child[]} */ ...content) =>
      h("section.trail-view", { "aria-label": "Trail" }, content);
    if (following && !following.draft) return section(progress(following));
    if (!explanation) {
      const invitation = "Follow the survivors to the lines that may need fixing.";
      return (
        canRun() &&
        section(
          heading(
            invitation,
            button("Find the trail", () => explain()),
          ),
        )
      );
    }
    if (explanation.failure) {
      const why = h("p.caveat", null, `${capitalized(visible(explanation.failure))}.`);
      const retry =
        !explanation.is_final &&
        h(
          "span.more",
          null,
          button("Try again", () => explain()),
          longer(),
        );
      return section(heading("There is none; the result stands.", retry), why);
    }
    const { trail, suspects, sure, is_final } = explanation;
    const fold = h(
      "button.small.quiet",
      { "aria-expanded": !view.isFolded, onclick: () => (view.isFolded = !view.isFolded) },
      view.isFolded ? "Show" : "Hide",
    );
    const scroller = (/** @type {string} */ label, /** @type {Child} */ content) =>
      h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, content);
    const more = !(sure && is_final) && longer();
    const steady = heading(
      `${counted(trail.length, "line")} from the survivors to the crash`,
      h("span.more", null, more, fold),
    );
    return h(
      "section.trail-view",
      { "aria-label": "Trail", class: sure ? null : "unsure" },
      following ? progress(following) : steady,
      sure &&
        h(
          "div.heading.suspects",
          null,
          h("h2", null, "Suspects"),
          h("span.aside", null, view.isFolded ? place(suspects[0]) : "Likeliest first"),
        ),
      !view.isFolded && [
        scroller("Steps", steps(explanation)),
        sure && scroller("Suspects", reasons(explanation)),
      ],
    );
  };
});
