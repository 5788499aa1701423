// Numbers, times and untrusted text, as people read them.

const numbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} value */
export const number = (value) => numbers.format(value);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value */
export const hex = (value, digits = 2) => value.toString(16).padStart(digits, "0");

/** @param {number} offset */
export const address = (offset) => `0x${hex(offset, 4)}`;

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** @param {string} time In RFC 3339. */
export function moment(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? time : times.format(date);
}

/**
 * Reads `0x1f` and `1fh` as hex, `31` as decimal, and `1f`, which can be nothing else, as hex. So is
 * `000020`: the hex view prints every offset with a zero in front.
 * @param {string} text
 */
export function parseNumber(text) {
  const digits = text.trim().toLowerCase();
  if (/^[1-9]\d*$/.test(digits)) return Number(digits);
  const match = /^(?:0x)?([\da-f]+)h?$/.exec(digits);
  return match && parseInt(match[1], 16);
}

/**
 * Shows the characters that would hide themselves or reorder their neighbours.
 * @param {string} line
 */
export function visible(line) {
  return line.replace(/[\p{Cc}\p{Cf}]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 0x20 ? String.fromCodePoint(0x2400 + code) : `\\u{${hex(code)}}`;
  });
}
