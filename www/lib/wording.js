// The runner words its messages for the command line. Where the page has a control for a flag, the page
// names the control. A test looks through the runner's source for phrases that are missing here.

/** @type {[flags: string, controls: string][]} */
const PHRASES = [
  ["Are --seed and --crash swapped?", "Are the seed and the crash file swapped?"],
  ["leave out --seed", "give no seed"],
  ["use --strategy auto,", "choose the strategy “auto” in the search's options,"],
  ["--effort thorough tries", "searching again with the effort “thorough” tries"],
  ["use --no-unpack to", "set Archives to “Use the raw bytes” to"],
  ["--no-unpack uses", "a new session with Archives set to “Use the raw bytes” uses"],
  [
    "--no-structure turns that off",
    "a new session with “Checksums and syntax” set to “Ignore them” turns that off",
  ],
  ["try --toward empty, or another fill byte", "set “With no seed” to “Only shrink”"],
  ["a coarser --unit, or --toward empty", "a larger “Smallest piece”, or no seed and “Only shrink”"],
];

/**
 * Indented lines are a target's output or a command, and stay as they are.
 * @param {string} message
 */
export const inPageWords = (message) =>
  message.replace(/^\S.*/gm, (line) => PHRASES.reduce((text, [flag, own]) => text.replace(flag, own), line));
