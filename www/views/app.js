// The frame of the page.

import { define, h } from "www/lib/dom.js";
import { capitalized, counted } from "www/lib/format.js";
import { effect } from "www/lib/reactive.js";
import { restartCommand } from "www/model/session.js";
import { isBusy } from "www/model/situation.js";
import { state } from "www/model/state.js";
import { copyable, iconButton } from "www/views/parts.js";
import "www/views/answer.js";
import "www/views/campaign.js";
import "www/views/chart.js";
import "www/views/dialogs.js";
import "www/views/file-bar.js";
import "www/views/file-map.js";
import "www/views/hex.js";
import "www/views/home.js";
import "www/views/keys.js";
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

/** What is wrong with the connection, what to do about it, and with which command. */
function trouble() {
  const { connection } = state;
  const reopen = "Open the link that unflip printed when it started, or ask the owner for a new guest link.";
  switch (connection.kind) {
    case "no_token":
      return ["This address lacks its access token.", reopen];
    case "denied":
      return [connection.reason, reopen];
    case "lost": {
      const reason = connection.reason && `${capitalized(connection.reason)}. `;
      const command = restartCommand();
      const next = command ? "this gives a new link:" : "ask the owner for a new link.";
      const advice = `${reason}What it has stored is safe. If it has ended, ${next}`;
      return ["No connection to the runner. Reconnecting…", advice, command];
    }
    case "silent":
      return [
        "The runner does not answer.",
        "It may be suspended (after Ctrl-Z, type fg), or the network may be down. The page goes on when it is back.",
      ];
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
  const [heading, advice, command] = problem ?? ["Connecting…", ""];
  const waiting = screen === "loading";
  return [
    h("uf-top-bar"),
    problem &&
      !waiting &&
      h(
        "div.banner",
        { role: "alert" },
        h("b", null, heading),
        " ",
        advice,
        command && copyable("the command", command),
      ),
    screen === "session" && h("uf-bug-banner"),
    h(
      "main",
      { class: screen, key: screen === "session" ? state.overview?.header.id : screen },
      waiting &&
        h(
          "div.notice",
          { role: problem ? "alert" : null },
          h("h1", null, heading),
          h("p", null, advice),
          command && copyable("the command", command),
        ),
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

// Whatever is cut short for want of room shows its whole text to the pointer.
addEventListener("pointerover", ({ target }) => {
  const cut = target instanceof Element && target.closest(".aside, .caption, .verdict");
  if (cut instanceof HTMLElement) cut.title = cut.scrollWidth > cut.clientWidth ? cut.innerText : "";
});
