// Browsers may refuse storage, notably to a report opened from disk. The page then forgets.

/** @typedef {"localStorage" | "sessionStorage"} Place */

/** @param {Place} place @param {string} key */
export function recall(place, key) {
  try {
    return window[place].getItem(`unflip.${key}`);
  } catch {
    return null;
  }
}

/** @param {Place} place @param {string} key @param {string} value @returns {boolean} Whether it could. */
export function remember(place, key, value) {
  try {
    window[place].setItem(`unflip.${key}`, value);
    return true;
  } catch {
    return false;
  }
}
