// The owner's dialog for guest links.

import { h, submitted } from "www/lib/dom.js";
import { inCampaign, ownRows } from "www/model/campaign.js";
import { backend, isOpen, state } from "www/model/state.js";
import { choices, copyable } from "www/views/parts.js";

/** @import { Link } from "../wire.js" */

const inSession = () => state.screen === "session";

/** @param {boolean} campaign */
const scopeName = (campaign) =>
  campaign ? "The whole campaign" : ownRows().length > 0 ? "Only this bucket" : "Only this session";

/** @param {Link} link */
function draw({ id, label, campaign }) {
  const revoke = () => backend.sendOnce({ type: "revoke_link", id });
  return h(
    "li.card",
    { key: id },
    h(
      "p.spread",
      null,
      h("b", null, label),
      h("span.aside", null, inCampaign() && scopeName(campaign).toLowerCase()),
      h("button.small", { onclick: revoke, disabled: !isOpen() }, "Revoke"),
    ),
    state.linkAddresses[id]
      ? copyable("the link", state.linkAddresses[id])
      : h("p.muted", null, "A link is shown only when it is made."),
  );
}

export function share() {
  const make = submitted(({ label, scope }, form) => {
    const campaign = !inSession() || scope === "campaign";
    backend.sendOnce({ type: "make_link", label: label.trim() || "Guest", campaign });
    /** @type {HTMLInputElement} */ (form.elements.namedItem("label")).value = "";
  });
  const seen = !inSession()
    ? "every bucket of this campaign"
    : inCampaign()
      ? "what the link is for"
      : "this session";
  const links = state.links.filter(({ campaign }) => campaign || inSession());
  return [
    h(
      "p.hint",
      null,
      `A guest can view ${seen}, download, set statuses and write notes, but cannot run the target. `,
      "Revoking a link disconnects everyone who used it.",
    ),
    h(
      "form.buttons",
      { onsubmit: make },
      h("input.grow", {
        name: "label",
        maxlength: 100,
        autocomplete: "off",
        placeholder: "Who is it for?",
        "aria-label": "Who is it for?",
        // A second Enter would make a link with no label.
        onkeydown: (/** @type {KeyboardEvent & { target: HTMLInputElement }} */ event) =>
          void (event.key === "Enter" && !event.target.value && event.preventDefault()),
      }),
      inCampaign() &&
        inSession() &&
        h(
          "select",
          { name: "scope", "aria-label": "What it shows" },
          choices(["session", "campaign"], "session", (scope) => scopeName(scope === "campaign")),
        ),
      h("button.primary", { disabled: !isOpen() }, "Make a guest link"),
    ),
    h("ul", null, links.map(draw)),
  ];
}
