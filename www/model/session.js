// What the runner says, and moving between sessions.

import { readAddress, selectFromAddress } from "www/model/address.js";
import { inCampaign, takeChanges } from "www/model/campaign.js";
import { picked } from "www/model/picked.js";
import { backend, blankSession, complain, isOpen, state } from "www/model/state.js";

/** @import { News } from "../backend.js" */

/** The session that this socket has joined, or will join again when it reconnects. */
let joined = /** @type {string | null} */ (null);
let rejoining = false;
/** Whether a session has been left. Messages about it may still arrive, and are ignored. */
let hasLeft = false;

/** @param {string} session */
export function join(session) {
  if (session === joined && state.overview) state.screen = "session";
  else backend.send({ type: "join", session });
}

export function goHome() {
  state.screen = "home";
  // Leaving lets the others see that this person is no longer on that bug. A tab stays during a search,
  // which may need it as its driver.
  if (inCampaign() && joined && !rejoining && state.activity?.stage === "idle") {
    backend.send({ type: "leave" });
    [joined, hasLeft] = [null, true];
    Object.assign(state, blankSession());
  }
  backend.send({ type: "list" });
}

/** The shell command that serves what the owner is looking at again. */
export const restartCommand = () =>
  (state.screen === "session" && state.restart) || state.welcome?.restart?.command;

/** Follows an address that was typed, pasted or gone back to. */
export function obeyAddress() {
  if (readAddress().has("sessions")) return goHome();
  const session = readAddress().get("session");
  if (session && isOpen()) join(session);
  if (!session || session === joined) selectFromAddress();
}

/** @param {News} news */
export function receive(news) {
  if (hasLeft && ["overview", "activity", "people", "bug"].includes(news.type)) return;
  switch (news.type) {
    case "welcome": {
      state.welcome = news;
      state.connection = { kind: "open" };
      rejoining = joined !== null;
      const address = readAddress();
      const atHome = address.has("sessions");
      const session = joined ?? address.get("session") ?? (atHome ? null : news.session);
      if (session) backend.send({ type: "join", session });
      if (!session || atHome) goHome();
      else if (inCampaign()) backend.send({ type: "list" });
      break;
    }
    case "joined":
      if (news.header.id !== joined) Object.assign(state, blankSession());
      if (!rejoining) state.screen = state.overview ? "session" : "loading";
      joined = news.header.id;
      rejoining = hasLeft = false;
      if (state.uploading !== null) picked.session = joined;
      state.uploading = null;
      state.joins++;
      break;
    case "overview": {
      const isFirst = !state.overview;
      state.overview = news.overview;
      if (state.screen === "loading") state.screen = "session";
      if (isFirst && (readAddress().get("session") ?? joined) === joined) selectFromAddress();
      break;
    }
    case "activity": {
      // The clock ticks many times a second, and few views show it.
      const { runs, seconds, ...activity } = news;
      state.clock = { runs, seconds };
      if (JSON.stringify(activity) !== JSON.stringify(state.activity)) state.activity = activity;
      break;
    }
    case "sessions":
      state.sessions = news.sessions;
      break;
    case "buckets":
      takeChanges(news.changed);
      break;
    case "bug":
      state.bug = news.row;
      break;
    case "own_sessions":
      state.ownSessions = news.sessions;
      break;
    case "present":
      state.present = news.people;
      break;
    case "people":
      state.people = news.people;
      break;
    case "restart":
      state.restart = news.command;
      break;
    case "links":
      state.links = news.links;
      break;
    case "link_made": {
      const address = new URL(news.base ?? location.href);
      address.hash = `token=${news.token}`;
      state.linkAddresses = { ...state.linkAddresses, [news.id]: address.href };
      break;
    }
    case "uploading":
      if (state.uploading !== null) state.uploading = news.share;
      break;
    case "error":
      complain(news.message);
      state.refusals++;
      state.uploading = null;
      rejoining = false;
      if (state.screen === "loading") goHome();
      break;
    case "silence":
      state.connection = { kind: news.isSilent ? "silent" : "open" };
      break;
    case "closed":
      // A reload is the one sure way to drop all that the page and its Worker were sent. The new page
      // is denied before it is sent anything, and shows only the reason.
      if (news.denied && state.welcome?.role === "guest") {
        history.replaceState(null, "", "#");
        location.reload();
      }
      state.connection = { kind: news.denied ? "denied" : "lost", reason: news.reason };
      state.uploading = null;
      state.people = [];
      state.present = [];
      break;
    case "broken":
      state.connection = { kind: "broken", reason: news.message };
      break;
  }
}
