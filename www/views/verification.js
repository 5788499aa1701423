// What `unflip verify` last said of a crash.

import { h } from "www/lib/dom.js";
import { counted, moment, number } from "www/lib/format.js";

/** @import { Verdict, Verification } from "../wire.js" */

const SHOWN_FILES = 5;

/** @type {Record<Verdict, [tone: string, label: string]>} */
const VERDICTS = {
  fixed: ["done", "Fixed"],
  partly_fixed: ["held", "Partly fixed"],
  not_fixed: ["failed", "Not fixed"],
  other_crash: ["failed", "Now another crash"],
  untested: ["", "Untested"],
};

/** @param {Verification | undefined} latest */
export function verification(latest) {
  if (!latest) return null;
  const { verdict, reason, still, time, command, outdated } = latest;
  const [tone, label] = outdated ? ["", "Out of date"] : VERDICTS[verdict];
  const words = outdated
    ? [
        `The last verdict was “${VERDICTS[verdict][1]}”, but ${outdated}. Run `,
        h("code", null, "unflip verify"),
        " again.",
      ]
    : reason;
  const files = still.length > 0 && `, and ${counted(still.length, "file")} still failing`;
  return h(
    "div.verification",
    { role: "group", "aria-label": "Verdict on the new build" },
    h("p", null, h("b", null, "New build"), " ", h("span.pill", { class: tone }, label), " ", words),
    h(
      "details",
      null,
      h("summary", null, `Verified ${moment(time)}: the command`, files),
      h(
        "ul",
        null,
        [command, ...still.slice(0, SHOWN_FILES)].map((line) => h("li", null, h("code", null, line))),
        still.length > SHOWN_FILES && h("li", null, `and ${number(still.length - SHOWN_FILES)} more`),
      ),
    ),
  );
}
