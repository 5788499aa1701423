// All that the page knows. Views read it, and are drawn again when what they read is replaced.

import { Disconnected } from "www/backend/live.js";
import { capitalized } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { recall } from "www/lib/storage.js";
import { inPageWords } from "www/lib/wording.js";

/** @import { Backend } from "../backend.js" */
/** @import * as wire from "../wire.js" */

/**
 * @typedef {{ kind: "connecting" | "open" | "silent" | "offline" | "no_token" }
 *   | { kind: "lost" | "denied" | "broken", reason: string }} Connection
 * @typedef {{ column: number, cells: (wire.Cell | undefined)[], version: number }} Window Its version
 *   is the revision of the best mask or the serial of the draft that it shows.
 * @typedef {wire.Override & { column: number }} Typed
 *
 * @typedef {object} Draft A candidate of the analyst's own making.
 * @property {number} serial Tells it from every other draft.
 * @property {wire.Mask} base The best mask.
 * @property {wire.Mask} mask
 * @property {Typed[]} typed
 * @property {boolean} recomputes Whether its checksums and lengths are recomputed.
 * @property {boolean} [isBorrowed] Whether it is that of the person being followed.
 *
 * @typedef {{ column: number, outcomes: wire.Outcome[], isRunning: boolean }} Sweep Outcomes start at value 0.
 */

/** What belongs to one session, as it is before that session is known. */
export const blankSession = () => ({
  overview: /** @type {wire.Overview | null} */ (null),
  activity: /** @type {Omit<wire.Activity, "runs" | "seconds"> | null} */ (null),
  clock: /** @type {Pick<wire.Activity, "runs" | "seconds"> | null} */ (null),
  /** Only while no search is running. */
  report: /** @type {wire.Report | null} */ (null),
  people: /** @type {wire.Person[]} */ ([]),
  /** In a campaign, the row of the bug that the session shows. */
  bug: /** @type {wire.Listing | null} */ (null),
  /** For the owner: the shell command that goes on with this session once the runner has ended. */
  restart: /** @type {string | null} */ (null),

  selection: /** @type {wire.Anchor | null} */ (null),
  /** The end of a byte selection that the arrow keys move. */
  cursor: 0,
  /** The first column in sight. */
  top: 0,
  /** The first digit of a byte that is being typed at the cursor. */
  halfTyped: "",
  /** A column that the hex view should bring into sight. */
  reveal: /** @type {number | null} */ (null),
  /** A view that the page should scroll to, since a low window does not hold them all. */
  summoned: /** @type {{ view: "hex" | "other_crash" } | null} */ (null),
  /** The chosen step of the trail. */
  step: /** @type {number | null} */ (null),
  panel: "crash",
  following: /** @type {number | null} */ (null),

  /** The overview's revision, updated at a pace that windows can be fetched at. */
  revision: 0,
  /** The cells in sight, and those from the selection on: of the best mask, and of the draft. */
  window: /** @type {Window | null} */ (null),
  inspected: /** @type {Window | null} */ (null),
  draftWindow: /** @type {Window | null} */ (null),
  draftInspected: /** @type {Window | null} */ (null),
  /** The try that the map goes back to, and the map as it was then. */
  scrubbed: /** @type {number | null} */ (null),
  pastMap: /** @type {wire.FileMap | null} */ (null),
  /** The frame whose source is shown, and the other crash that is unfolded. */
  source: /** @type {{ hash: string, index: number, answer: wire.Answer & { kind: "source" } } | null} */ (
    null
  ),
  otherCrash: /** @type {wire.Crash | null} */ (null),

  draft: /** @type {Draft | null} */ (null),
  /** What Keep boxes have been set to, by their first change, until the draft has taken that in. */
  wishes: /** @type {Record<number, boolean>} */ ({}),
  /** For each other crash that a what-if or a sweep has given, by its hash: a what-if that gives it. */
  finds: /** @type {Record<string, wire.Experiment>} */ ({}),
  /** How the draft with this serial ended. */
  verdict: /** @type {{ serial: number, outcome: wire.Outcome | null } | null} */ (null),
  sweep: /** @type {Sweep | null} */ (null),
});

export const state = reactive({
  connection: /** @type {Connection} */ ({ kind: "connecting" }),
  welcome: /** @type {Extract<wire.ToPage, { type: "welcome" }> | null} */ (null),
  /** Rises whenever `unflip verify` may have stored a new verdict. */
  verdicts: 0,
  screen: /** @type {"loading" | "home" | "session"} */ ("loading"),
  sessions: /** @type {wire.Listing[] | null} */ (null),
  /** In a campaign, where `sessions` has the bugs: the sessions begun in the page, and everyone here. */
  ownSessions: /** @type {wire.Listing[]} */ ([]),
  present: /** @type {wire.Presence[]} */ ([]),
  /** Rises at each join, after which all that was fetched is fetched again. */
  joins: 0,
  /** Rises whenever the runner refuses a message. */
  refusals: 0,
  /** The share of an upload that has been sent. */
  uploading: /** @type {number | null} */ (null),
  /** Every live guest link, for the owner. */
  links: /** @type {wire.Link[]} */ ([]),
  /** The addresses of the guest links made in this tab, by id. */
  linkAddresses: /** @type {Record<number, string>} */ ({}),
  name: recall("localStorage", "name") ?? "",
  theme: recall("localStorage", "theme"),
  /** How many columns the hex view shows. */
  span: 0,
  dialog: /** @type {"options" | "share" | "people" | "keys" | "listing" | null} */ (null),
  /** What the listing dialog shows. */
  enlarged: /** @type {{ label: string, text: import("../lib/dom.js").Child } | null} */ (null),
  toast: /** @type {{ text: string, isError: boolean } | null} */ (null),
  ...blankSession(),
});

/** @type {Backend} */
export let backend;

/** @param {Backend} chosen */
export function setBackend(chosen) {
  backend = chosen;
}

export const isOffline = () => state.connection.kind === "offline";
export const isOpen = () => state.connection.kind === "open";
export const isOwner = () => state.welcome?.role === "owner";
export const hasSeed = () => state.overview?.header.seed_name !== null;
export const recomputes = () => state.draft?.recomputes ?? true;
export const canWrite = () => isOpen() && state.activity?.read_only === false;
export const canRun = () => isOpen() && isOwner() && state.activity?.cannot_run === null;

/** @param {string} text */
export function announce(text) {
  const toast = { text, isError: false };
  state.toast = toast;
  setTimeout(() => state.toast === toast && (state.toast = null), 4000);
}

/**
 * Shows an error until it is dismissed.
 * @param {unknown} error
 */
export function complain(error) {
  if (error instanceof Disconnected) return;
  const text = error instanceof Error ? error.message : String(error);
  state.toast = { text: capitalized(inPageWords(text)), isError: true };
}
