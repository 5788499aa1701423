// The frame of the page, and the keys that work all over it.

import { define, h } from "www/lib/dom.js";
import { capitalized, counted } from "www/lib/format.js";
import { effect } from "www/lib/reactive.js";
import { stepToSurvivor } from "www/model/selection.js";
import { isBusy, isOwner, state } from "www/model/state.js";
import { iconButton } from "www/views/parts.js";
import "www/views/answer.js";
import "www/views/chart.js";
import "www/views/dialogs.js";
import "www/views/file-bar.js";
import "www/views/file-map.js";
import "www/views/hex.js";
import "www/views/home.js";
import "www/views/side.js";
import "www/views/survivors.js";
import "www/views/top-bar.js";
import "www/views/trail.js";

const sessionScreen = () => [
  h("uf-answer"),
  h("uf-trail"),
  h(
    "div.workspace",
    null,
    h("div.wide", null, h("uf-survivors"), h("uf-file-map"), h("uf-file-bar"), h("uf-hex"), h("uf-what-if")),
    h("div.narrow", null, h("uf-chart"), h("uf-side")),
  ),
];

/** What is wrong with the connection, and what to do about it. */
function trouble() {
  const { connection } = state;
  const reopen = "Open the link that unflip printed when it started, or ask the owner for a new guest link.";
  switch (connection.kind) {
    case "no_token":
      return ["This address lacks its access token.", reopen];
    case "denied":
      return ["This link is not valid, or has been revoked.", reopen];
    case "lost": {
      const reason = connection.reason && `${capitalized(connection.reason)}. `;
      const id = isOwner() && state.overview?.header.id;
      const resume = id ? ` If the runner has ended, go on with: unflip open ${id}` : "";
      return ["No connection to the runner. Reconnecting…", `${reason}Nothing is lost.${resume}`];
    }
    case "broken":
      return [
        "The page's search engine has stopped.",
        `${capitalized(connection.reason)}. Reload to go on; nothing is lost.`,
      ];
    default:
      return null;
  }
}

define("uf-app", () => () => {
  const { screen, toast } = state;
  const problem = trouble();
  const [heading, advice] = problem ?? ["Connecting…", ""];
  const waiting = screen === "loading";
  return [
    h("uf-top-bar"),
    problem && !waiting && h("p.banner", { role: "alert" }, h("b", null, heading), " ", advice),
    h(
      "main",
      { class: screen, key: screen },
      waiting &&
        h("div.notice", { role: problem ? "alert" : null }, h("h1", null, heading), h("p", null, advice)),
      screen === "home" && h("uf-home"),
      screen === "session" && sessionScreen(),
    ),
    h("uf-dialogs"),
    h(
      "div.toasts",
      { role: "status" },
      toast &&
        h(
          "div.toast",
          { class: toast.isError ? "error" : null },
          h("span", null, toast.text),
          iconButton("close", "Dismiss", { onclick: () => (state.toast = null) }),
        ),
    ),
  ];
});

effect(() => {
  const overview = state.screen === "session" ? state.overview : null;
  const left = overview && isBusy() && `${counted(overview.changes, overview.unit)} left`;
  document.title = [left, overview?.name, "unflip"].filter(Boolean).join(" · ");
});

effect(() => {
  if (state.theme) document.documentElement.dataset.theme = state.theme;
});

/** @type {Record<string, () => void>} */
const KEYS = {
  n: () => stepToSurvivor(1),
  p: () => stepToSurvivor(-1),
  g: () => document.getElementById("go-to")?.focus(),
  "?": () => (state.dialog = "keys"),
};

addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const isTyping =
    target instanceof Element && target.closest("input:not([type=checkbox]), textarea, select, dialog");
  if (isTyping || ctrlKey || metaKey || altKey || state.screen !== "session" || !Object.hasOwn(KEYS, key))
    return;
  event.preventDefault();
  if (key === "n" || key === "p") document.getElementById("hex")?.focus();
  KEYS[key]();
});
