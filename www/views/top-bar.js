// The session's name and status, who is here, and the ways out of the page.

import { define, h } from "www/lib/dom.js";
import { capitalized, moment } from "www/lib/format.js";
import { remember } from "www/lib/storage.js";
import { colleagues, inCampaign } from "www/model/campaign.js";
import { download } from "www/model/download.js";
import { offeredExports } from "www/model/exports.js";
import { colourOf, nameOf, others } from "www/model/people.js";
import { goHome } from "www/model/session.js";
import { backend, canWrite, isOffline, isOpen, isOwner, state } from "www/model/state.js";
import { icon, iconButton } from "www/views/parts.js";
import { statusControl } from "www/views/status.js";

/** @import { Export } from "../model/exports.js" */
/** @import { Person, Overview, Status } from "../wire.js" */

const MAX_FACES = 4;

function switchTheme() {
  const isDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  state.theme = isDark ? "light" : "dark";
  remember("localStorage", "theme", state.theme);
}

/** @param {Overview} overview */
function identity({ name, status, header }) {
  const rename = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    if (target.value.trim()) backend.send({ type: "rename", name: target.value });
    else target.value = name;
  };
  const mark = (/** @type {Status} */ status) => backend.send({ type: "mark", status });
  return [
    isOwner() && !state.activity?.read_only
      ? h("input.session-name", {
          value: name,
          readonly: !canWrite(),
          maxlength: 100,
          spellcheck: "false",
          "aria-label": "Session name",
          onchange: rename,
        })
      : h("span.session-name", { title: name }, name),
    canWrite()
      ? statusControl(header.id, status, mark, { "aria-label": "Status" })
      : h("span.status", { class: status }, capitalized(status)),
    h(
      "span.muted.nowrap",
      null,
      isOffline() ? `Report on a session of ${moment(header.created)}` : !isOwner() && "You are a guest",
    ),
  ];
}

const campaignName = () => [
  h("span.session-name", null, state.welcome?.campaign),
  !isOwner() && h("span.muted.nowrap", null, "You are a guest"),
];

/** @param {Person} person */
function face(person) {
  const [name, followed] = [nameOf(person.author), state.following === person.id];
  return h(
    "button.face",
    {
      key: person.id,
      class: colourOf(person),
      title: `${followed ? "Stop following" : "Follow"} ${name}`,
      "aria-label": `Follow ${name}`,
      "aria-pressed": followed,
      onclick: () => (state.following = followed ? null : person.id),
    },
    [...name][0].toUpperCase(),
  );
}

function exportMenu() {
  const item = (/** @type {Export} */ [format, label, about]) =>
    h(
      "button",
      { key: format, popovertarget: "exports", disabled: !isOpen(), onclick: () => download(format) },
      h("b", null, label),
      h("small", null, about),
    );
  return [
    h("button", { popovertarget: "exports", disabled: !isOpen() }, icon("download"), "Export"),
    h(
      "div.menu",
      { id: "exports", popover: "auto", role: "group", "aria-label": "Exports" },
      offeredExports().map(item),
    ),
  ];
}

define("uf-top-bar", () => () => {
  const overview = state.screen === "session" ? state.overview : null;
  const isShared = overview && !isOffline();
  const hasCompany = isShared || (inCampaign() && state.screen === "home");
  const crowd = inCampaign() ? colleagues().length + 1 : state.people.length;
  const followed = others().find(({ id }) => id === state.following);
  return h(
    "header.top-bar",
    null,
    h("span.brand", null, h("span.logo", null, h("i"), h("i"), h("i"), h("i")), "unflip"),
    h(
      "nav",
      { "aria-label": "Session" },
      overview &&
        (isOwner() || inCampaign()) && [
          h("button.quiet", { onclick: goHome, disabled: !isOpen() }, inCampaign() ? "Bugs" : "Sessions"),
          h("span.slash"),
        ],
      overview && identity(overview),
      !overview && inCampaign() && campaignName(),
    ),
    h(
      "div.actions",
      null,
      isShared && followed && h("span.muted.nowrap", null, `Following ${nameOf(followed.author)}`),
      isShared && h("span.faces", null, others().slice(0, MAX_FACES).map(face)),
      hasCompany &&
        h(
          "button.quiet",
          { onclick: () => (state.dialog = "people") },
          crowd > 1 ? `People (${crowd})` : "People",
        ),
      (hasCompany || state.links.length > 0) &&
        isOwner() &&
        h("button", { onclick: () => (state.dialog = "share"), disabled: !isOpen() }, "Share"),
      isShared && exportMenu(),
      overview && iconButton("keys", "Keyboard shortcuts", { onclick: () => (state.dialog = "keys") }),
      iconButton("theme", "Switch between light and dark", { onclick: switchTheme }),
    ),
  );
});
