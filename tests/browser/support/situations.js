// What the page must say and offer in each state of a search.

import { expect } from "@playwright/test";

const OF_SESSION = ["Markdown ticket", "JSON", "HTML report", "Session file"];
const SO_FAR = ["Smallest file so far", "Patch list", ...OF_SESSION];
const STILL = /^\d+ of 302 bits still give SIGSEGV/;
const NOT_ENDED = /^\d+ of 302 bits cause SIGSEGV.*the search has not ended/;

/** By the label of the state: the headline, the owner's controls, the exports, and the hex view's right side. */
export const SITUATIONS = {
  "Not started": [/has not been seen to crash yet/, ["Options…", "Start"], OF_SESSION, "Untried"],
  "Waiting for the owner": [STILL, ["Pause", "Stop"], SO_FAR, "Best"],
  Searching: [STILL, ["Continue on the runner", "Pause", "Stop"], SO_FAR, "Best"],
  Paused: [NOT_ENDED, ["Continue on the runner", "Resume", "Stop"], SO_FAR, "Best"],
  Confirming: [STILL, [], SO_FAR, "Best"],
  Disconnected: [/^\d+ of 302 bits remained when the runner was last heard/, [], SO_FAR, "Best"],
  Unfinished: [NOT_ENDED, ["Options…", "Continue"], SO_FAR, "Best"],
  "Stopped early": [
    /stopped early, so fewer may do/,
    ["Options…", "Continue", "Download result"],
    ["Smallest file so far", "Patch list", "Regression test", ...OF_SESSION],
    "Result",
  ],
  Finished: [
    /^2 of 302 bits cause SIGSEGV in copy_name record.c:\d+; no s/,
    ["Search again…", "Download result"],
    ["Minimized file", "Patch list", "Regression test", ...OF_SESSION],
    "Result",
  ],
  Failed: [/could not be minimized/, ["Options…", "Try again"], OF_SESSION, "Untried"],
};

/** All of that as the page has it at one moment. */
export const situationOn = (page) =>
  page.evaluate(() => {
    const texts = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
    return {
      label: texts(".pill")[0],
      headline: texts(".answer h1")[0],
      controls: texts(".controls button"),
      enabled: texts(".controls button:enabled"),
      exports: texts("#exports b"),
      side: texts(".hex-heading .address")[1],
      isTitleCounting: / left · /.test(document.title),
    };
  });

/** `may` is "run" for an owner with a target, "download" for anyone else, and "nothing" without a runner. */
export function expected(label, { may = "run", isGuest = false } = {}) {
  const [headline, all, exports, side] = SITUATIONS[label];
  const controls = all.filter((name) => !isGuest || name !== "Continue on the runner");
  const enabled = controls.filter(
    (name) => may === "run" || (may === "download" && name.startsWith("Download")),
  );
  const isTitleCounting = label === "Searching" || label === "Confirming";
  return {
    label,
    headline: expect.stringMatching(headline),
    controls,
    enabled,
    exports,
    side,
    isTitleCounting,
  };
}

export const GUEST = { may: "download", isGuest: true };

export const expectSituation = (page, label, person) =>
  expect.poll(() => situationOn(page), { intervals: [50] }).toEqual(expected(label, person));
