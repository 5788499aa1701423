// What can be exported, as far as the search has come.

import { traits } from "www/model/situation.js";
import { hasSeed } from "www/model/state.js";

/** @typedef {[format: import("../wire.js").ExportFormat, label: string, about: string]} Export */

/** @type {Export[]} */
const OF_THE_SESSION = [
  ["markdown", "Markdown ticket", "For a bug tracker or a coding agent"],
  ["json", "JSON", "For scripts"],
  ["html", "HTML report", "These views in one file that opens offline"],
  ["session", "Session file", "Both files and the journal, for unflip open"],
];

/** @type {Export} */
const REGRESSION = [
  "regression",
  "Regression test",
  "The file, and a script that fails until the bug is fixed",
];

/** @returns {Export[]} */
export function offeredExports() {
  const { result } = traits();
  if (result === "none") return OF_THE_SESSION;
  const about = {
    minimized: hasSeed()
      ? "The seed with only the survivors applied"
      : "What the crash needs of the crash file",
    confirmed: "It gives the crash; a smaller one may too",
    unconfirmed: "Not yet confirmed by a fresh run",
  }[result];
  return [
    ["file", result === "minimized" ? "Minimized file" : "Smallest file so far", about],
    ["patch", "Patch list", "Offsets, with old and new bytes"],
    ...(result === "unconfirmed" ? [] : [REGRESSION]),
    ...OF_THE_SESSION,
  ];
}
