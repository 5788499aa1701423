// Notes that are being written or edited. They outlast a reload, and follow their bug to a better session.

import { reactive } from "www/lib/reactive.js";
import { recall, remember } from "www/lib/storage.js";
import { ownRows } from "www/model/campaign.js";
import { state } from "www/model/state.js";

/** @import { Note } from "../wire.js" */

/**
 * @typedef {object} Unsent
 * @property {string} session Where it was last typed in.
 * @property {string | null} bucket That session's, in a campaign.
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

function place() {
  const session = state.overview?.header.id ?? "";
  // A session that a better one has replaced is no longer in the list. Its bucket then comes from
  // `present`, which lags behind a move and so counts only once it names this session.
  const isPlaced = state.present.some((it) => it.id === state.welcome?.person && it.session === session);
  const row = state.sessions?.find(({ id }) => id === session) ?? (isPlaced ? ownRows()[0] : null);
  return { session, bucket: row?.bucket?.id ?? null };
}

/** What is unsent in this session, or in another of the same bucket. */
export function unsentHere() {
  const { session, bucket } = place();
  return kept.all.filter((it) => it.session === session || (bucket !== null && it.bucket === bucket));
}

/**
 * Whether `unsent` is an edit of this session's `note`. Another session may number the note differently.
 * @param {Unsent} unsent
 * @param {Note} note
 */
export function edits({ session, note: edited }, note) {
  if (session === state.overview?.header.id) return edited?.id === note.id;
  return edited?.author.id === note.author.id && edited.time === note.time && edited.text === note.text;
}

/** @param {Unsent | undefined} old @param {Pick<Unsent, "note" | "text"> | null} next */
export function replaceUnsent(old, next) {
  // An edit keeps the session that its note's id belongs to.
  const session = old?.note ? { session: old.session } : {};
  const others = kept.all.filter((it) => it !== old);
  kept.all = next ? [...others, { ...place(), ...session, ...next }] : others;
  remember("sessionStorage", "unsent", JSON.stringify(kept.all));
}
