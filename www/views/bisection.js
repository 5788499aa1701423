// What `unflip bisect` found: the commit that brought a bug in, or that fixed it.

import { h } from "www/lib/dom.js";
import { number, visible } from "www/lib/format.js";

/** @import { Bisection, ChangedLine, Commit } from "../wire.js" */

const SHOWN_LINES = 5;

/** @param {Commit} commit */
const commitItem = ({ hash, date, author, subject }) =>
  h(
    "li",
    null,
    h("code", { title: hash }, hash.slice(0, 12)),
    ` ${visible(subject)} `,
    h("span.muted", null, `${visible(author)}, ${visible(date)}`),
  );

/** @param {ChangedLine} changed */
const lineItem = ({ file, line, source }) =>
  h(
    "li",
    null,
    h("span", { title: visible(file ?? "") }, `${visible(file?.split("/").at(-1) ?? "")}:${line} `),
    h("code", null, visible(source)),
  );

/** @param {number} count */
const more = (count) => count > 0 && h("li", null, `and ${number(count)} more`);

/** @param {Bisection} bisection */
export function bisection({ answer, commits, candidates, lines, nearby }) {
  const changed = lines.length > 0 ? lines : nearby;
  return h(
    "div.verification",
    { role: "group", "aria-label": "Bisection" },
    h("p", null, h("b", null, "History"), ` ${visible(answer)}`),
    h("ul", null, commits.map(commitItem), more(candidates.length - commits.length)),
    changed.length > 0 &&
      h(
        "details",
        { open: true },
        h(
          "summary",
          null,
          lines.length > 0
            ? "Its changed lines that the failing run executes"
            : "The failing run executes these lines next to its changes",
        ),
        h("ul", null, changed.slice(0, SHOWN_LINES).map(lineItem), more(changed.length - SHOWN_LINES)),
      ),
  );
}
