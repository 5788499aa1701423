// How a person has filtered and sorted a list. It is the same when they come back to it.

import { effect, reactive } from "www/lib/reactive.js";
import { recall, remember } from "www/lib/storage.js";

export const PAGE_ROWS = 200;

const DEFAULTS = { words: "", status: "", sortedBy: "", isReversed: false };

/** @typedef {typeof DEFAULTS & { limit: number, opened: string | null }} ListView `opened` is a row's key. */

/** @type {Map<string, ListView>} */
const views = new Map();

/** @param {string} key */
function stored(key) {
  try {
    const fields = Object.entries(JSON.parse(recall("localStorage", key) ?? "{}"));
    return Object.fromEntries(
      fields.filter(([name, value]) => typeof value === typeof Reflect.get(DEFAULTS, name)),
    );
  } catch {
    return {};
  }
}

/** @param {string} name Of the list. @returns {ListView} */
export function listView(name) {
  const known = views.get(name);
  if (known) return known;
  const key = `list.${name}`;
  /** @type {ListView} */
  const view = reactive({ ...DEFAULTS, ...stored(key), limit: PAGE_ROWS, opened: null });
  effect(() => {
    const { words, status, sortedBy, isReversed } = view;
    remember("localStorage", key, JSON.stringify({ words, status, sortedBy, isReversed }));
  });
  views.set(name, view);
  return view;
}
