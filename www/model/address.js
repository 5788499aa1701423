// The session and the selection, kept in the address's fragment.

import { hex, parseNumber } from "www/lib/format.js";
import { whenChanged } from "www/lib/reactive.js";
import { select, selectBytes } from "www/model/selection.js";
import { isOffline, state } from "www/model/state.js";

export const readAddress = () => new URLSearchParams(location.hash.slice(1));

export function selectFromAddress() {
  const address = readAddress();
  const [first, last = first] = (address.get("at") ?? "").split("-").map(parseNumber);
  const frame = /^(\w+)\.(\d+)$/.exec(address.get("frame") ?? "");
  if (first !== null && last !== null) selectBytes(first, last);
  else if (frame) select({ kind: "frame", hash: frame[1], index: Number(frame[2]) });
}

function describe() {
  const { screen, overview, selection } = state;
  if (screen === "home") return "sessions";
  if (screen === "loading" || !overview) return null;
  const address = new URLSearchParams(isOffline() ? {} : { session: overview.header.id });
  if (selection?.kind === "bytes") {
    const ends = new Set([selection.start, selection.end - 1]);
    address.set("at", [...ends].map((column) => `0x${hex(column)}`).join("-"));
  } else if (selection?.kind === "frame") {
    address.set("frame", `${selection.hash}.${selection.index}`);
  }
  return String(address);
}

/** @param {URLSearchParams} address */
const placeOf = (address) => address.get("session") ?? (address.has("sessions") ? "sessions" : null);

/** Each session and the list get an entry in the history; selections do not. @param {string} fragment */
function writeAddress(fragment) {
  const from = placeOf(readAddress());
  if (from && from !== placeOf(new URLSearchParams(fragment))) history.pushState(null, "", `#${fragment}`);
  else history.replaceState(null, "", `#${fragment}`);
}

export function keepAddress() {
  // Browsers ignore a page that rewrites its address too often.
  whenChanged(describe, writeAddress, 150);
}
