// All that the page knows. Views read it, and are drawn again when what they read is replaced.

import { Disconnected } from "www/backend/live.js";
import { capitalized } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { recall } from "www/lib/storage.js";

/** @import { Backend } from "../backend.js" */
/** @import * as wire from "../wire.js" */

/**
 * @typedef {{ kind: "connecting" | "open" | "offline" | "no_token" }
 *   | { kind: "lost" | "denied" | "broken", reason: string }} Connection
 * @typedef {{ column: number, cells: (wire.Cell | undefined)[] }} Window
 * @typedef {wire.Override & { column: number }} Typed
 *
 * @typedef {object} Draft A candidate of the analyst's own making.
 * @property {number} serial Tells it from every other draft.
 * @property {wire.Mask} base The best mask when the draft began.
 * @property {wire.Mask} mask
 * @property {Typed[]} typed
 *
 * @typedef {{ column: number, outcomes: wire.Outcome[] | null }} Sweep
 */

/** What belongs to one session, as it is before that session is known. */
export const blankSession = () => ({
  overview: /** @type {wire.Overview | null} */ (null),
  activity: /** @type {Omit<wire.Activity, "runs" | "seconds"> | null} */ (null),
  clock: /** @type {Pick<wire.Activity, "runs" | "seconds"> | null} */ (null),
  /** Only while no search is running. */
  report: /** @type {wire.Report | null} */ (null),
  people: /** @type {wire.Person[]} */ ([]),
  links: /** @type {wire.Link[]} */ ([]),

  selection: /** @type {wire.Anchor | null} */ (null),
  /** The end of a byte selection that the arrow keys move. */
  cursor: 0,
  /** The first column in sight. */
  top: 0,
  /** A column that the hex view should bring into sight. */
  reveal: /** @type {number | null} */ (null),
  /** The chosen step of the trail. */
  step: /** @type {number | null} */ (null),
  panel: "crash",
  following: /** @type {number | null} */ (null),

  /** The overview's revision, updated at a pace that windows can be fetched at. */
  revision: 0,
  /** The cells in sight, and those from the selection on. */
  window: /** @type {Window | null} */ (null),
  inspected: /** @type {Window | null} */ (null),
  /** The try that the map goes back to, and the map as it was then. */
  scrubbed: /** @type {number | null} */ (null),
  pastMap: /** @type {wire.FileMap | null} */ (null),
  /** The frame whose source is shown, and the other crash that is unfolded. */
  source: /** @type {{ hash: string, index: number, answer: wire.Answer & { kind: "source" } } | null} */ (
    null
  ),
  otherCrash: /** @type {wire.Crash | null} */ (null),

  draft: /** @type {Draft | null} */ (null),
  /** Whether a what-if has its checksums and lengths recomputed. */
  recomputes: true,
  /** How the draft with this serial ended. */
  verdict: /** @type {{ serial: number, outcome: wire.Outcome | null } | null} */ (null),
  sweep: /** @type {Sweep | null} */ (null),
});

export const state = reactive({
  connection: /** @type {Connection} */ ({ kind: "connecting" }),
  welcome: /** @type {Extract<wire.ToPage, { type: "welcome" }> | null} */ (null),
  screen: /** @type {"loading" | "home" | "session"} */ ("loading"),
  sessions: /** @type {wire.Listing[] | null} */ (null),
  /** Rises at each join, after which all that was fetched is fetched again. */
  joins: 0,
  /** The share of an upload that has been sent. */
  uploading: /** @type {number | null} */ (null),
  /** The addresses of the guest links made in this tab, by id. */
  linkAddresses: /** @type {Record<number, string>} */ ({}),
  name: recall("localStorage", "name") ?? "",
  theme: recall("localStorage", "theme"),
  /** How many columns the hex view shows. */
  span: 0,
  dialog: /** @type {"options" | "share" | "people" | "keys" | null} */ (null),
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
export const canWrite = () => isOpen() && state.activity?.read_only === false;
export const canRun = () => isOpen() && isOwner() && state.activity?.cannot_run === null;
export const stage = () => state.activity?.stage ?? "idle";

/** Whether the best mask may change at any moment. */
export const isBusy = () => stage() === "searching" || stage() === "confirming";

/** Why the latest search has no result. The journal cannot hold a failure of its own disk. */
export const failure = () => (isBusy() ? null : (state.activity?.trouble ?? state.overview?.failure));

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
  state.toast = { text: capitalized(text), isError: true };
}
