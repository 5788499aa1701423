// The files and choices for a new session. They stay as they are while the analyst is in a session.

import { reactive } from "www/lib/reactive.js";
import { backend, complain, state } from "www/model/state.js";

/** @import { Folder } from "../lib/folder.js" */
/** @import { Reverting } from "../wire.js" */

export const picked = reactive({
  seed: /** @type {File | Folder | null} */ (null),
  crash: /** @type {File | null} */ (null),
  /** What each of the form's lists is set to, by its name; empty for the default. */
  choices: /** @type {Record<string, string>} */ ({}),
  /** The id of the session that was made from these very files. */
  session: /** @type {string | null} */ (null),
});

/** @param {{ seed?: File | Folder | null, crash?: File | null }} files */
export const pick = (files) => void Object.assign(picked, files, { session: null });

export const canSwap = () => picked.seed instanceof File && picked.crash !== null;

export function swap() {
  if (picked.seed instanceof File) pick({ seed: picked.crash, crash: picked.seed });
}

/** Starts a session from the files. */
export function upload() {
  const { seed, crash } = picked;
  const { unit, toward, unpack, structure } = picked.choices;
  if (!crash) return;
  const reverting = /** @type {Reverting} */ ({
    unit: unit || null,
    toward: (!seed && toward) || null,
    unpack: unpack ? unpack === "inside" : null,
    structure: structure ? structure === "find" : undefined,
  });
  state.toast = null;
  state.uploading = 0;
  backend.upload(seed, crash, reverting).catch((error) => {
    state.uploading = null;
    complain(`cannot read the file (${error.message}); choose it again`);
  });
}
