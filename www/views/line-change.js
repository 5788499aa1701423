// A line of text before and after a change.

import { h } from "www/lib/dom.js";
import { visible } from "www/lib/format.js";

/** How many characters are shown on each side of a change in an excerpt. */
const CONTEXT = 10;

/**
 * The characters that both lines start with, those of each that differ, and those that both end with.
 * @param {string} before
 * @param {string} after
 */
function split(before, after) {
  const [old, now] = [[...before], [...after]];
  const shorter = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === now[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === now.at(-1 - end)) end++;
  const middle = (/** @type {string[]} */ line) => line.slice(start, line.length - end);
  return [old.slice(0, start), middle(old), middle(now), old.slice(old.length - end)];
}

/** @param {string[]} characters */
const shown = (characters) => visible(characters.join(""));

/** @param {string[]} characters */
const clipped = (characters) =>
  shown(characters.slice(0, CONTEXT)) + (characters.length > CONTEXT ? "…" : "");

/** Both lines, each with the part that differs marked. @param {string} before @param {string} after */
export function linePair(before, after) {
  const [start, old, now, end] = split(before, after).map(shown);
  return [
    h("div.line.del", null, start, h("del", null, old), end),
    h("div.line.ins", null, start, h("ins", null, now), end),
  ];
}

/** What one change takes out and puts in, among its neighbours. @param {string} before @param {string} after */
export function changeInLine(before, after) {
  const [start, old, now, end] = split(before, after);
  return h(
    "div.line.own",
    null,
    [start.length > CONTEXT && "…", shown(start.slice(-CONTEXT))],
    old.length > 0 && h("del", null, clipped(old)),
    now.length > 0 && h("ins", null, clipped(now)),
    clipped(end),
  );
}
