// A mask is a flat list that alternates between changes skipped and changes kept.

/** @import { Mask } from "../wire.js" */

/**
 * The changes at which the mask turns on or off.
 * @param {Mask} mask
 */
export function edges(mask) {
  let edge = 0;
  return mask.map((step) => (edge += step));
}

/** @param {number[]} sorted @returns {Mask} */
const fromEdges = (sorted) => sorted.map((edge, index) => edge - (sorted[index - 1] ?? 0));

/**
 * @param {Mask} mask
 * @returns {(change: number) => boolean}
 */
export function membership(mask) {
  const sorted = edges(mask);
  return (change) => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (sorted[middle] <= change) low = middle + 1;
      else high = middle;
    }
    return low % 2 === 1;
  };
}

/**
 * The changes that exactly one of the masks keeps.
 * @param {Mask} one
 * @param {Mask} other
 * @returns {Mask}
 */
export function toggled(one, other) {
  const turns = new Set(edges(one));
  for (const edge of edges(other)) if (!turns.delete(edge)) turns.add(edge);
  return fromEdges([...turns].sort((a, b) => a - b));
}

/**
 * The changes that `mask` keeps and `removed` does not.
 * @param {Mask} mask
 * @param {Mask} removed
 * @returns {Mask}
 */
export function without(mask, removed) {
  const [inMask, isRemoved] = [membership(mask), membership(removed)];
  const keeps = (/** @type {number} */ change) => inMask(change) && !isRemoved(change);
  const all = [...new Set([...edges(mask), ...edges(removed)])].sort((a, b) => a - b);
  return fromEdges(all.filter((edge) => keeps(edge) !== keeps(edge - 1)));
}

/** @param {number[]} changes Without repeats. */
export const maskOf = (changes) => changes.map((change) => [change, 1]).reduce(toggled, []);

/**
 * How many of the changes from `start` up to `end` the mask keeps.
 * @param {Mask} mask
 * @param {number} start
 * @param {number} end
 */
export function countOf(mask, start, end) {
  const within = edges(mask).map((edge) => Math.min(Math.max(edge, start), end));
  return within.reduce((sum, edge, index) => sum + (index % 2 ? edge : -edge), 0);
}
