// Notes that are being written or edited. They outlast a reload, and follow their bug to a better session.

import { reactive } from "www/lib/reactive.js";
import { recall, remember } from "www/lib/storage.js";
import { state } from "www/model/state.js";

/** @import { Note } from "../wire.js" */

/**
 * @typedef {object} Unsent
 * @property {string} session Where it was last typed in.
 * @property {string | null} bug The id of that session's bug, in a campaign.
 * @property {Note | null} note The note as it was when Edit was clicked; null for a new one.
 * @property {string} text
 */

/** @returns {Unsent[]} */
function load() {
  try {
    return [...JSON.parse(recall("sessionStorage", "unsent") ?? "[]")];
  } catch {
    return [];
  }
}

const kept = reactive({ all: load() });

const place = () => ({ session: state.overview?.header.id ?? "", bug: state.bug?.bucket?.id ?? null });

/** What is unsent in this session, or in another of the same bug. */
export function unsentHere() {
  const { session, bug } = place();
  return kept.all.filter((it) => it.session === session || (bug !== null && it.bug === bug));
}

/**
 * Whether `unsent` is an edit of this session's `note`. In a campaign a note has one key in all sessions.
 * @param {Unsent} unsent
 * @param {Note} note
 */
export function edits({ session, note: edited }, note) {
  if (note.origin) return edited?.origin?.key === note.origin.key;
  return session === state.overview?.header.id && edited?.id === note.id;
}

/** @param {Unsent | undefined} old @param {Pick<Unsent, "note" | "text"> | null} next */
export function replaceUnsent(old, next) {
  // An edit keeps the session that its note's id belongs to.
  const session = old?.note ? { session: old.session } : {};
  const others = kept.all.filter((it) => it !== old);
  kept.all = next ? [...others, { ...place(), ...session, ...next }] : others;
  remember("sessionStorage", "unsent", JSON.stringify(kept.all));
}
