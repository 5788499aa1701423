// Checks on what a person can see.

import { expect } from "@playwright/test";

/** The smallest window that the page is laid out for. */
export const SMALL = { viewport: { width: 1024, height: 640 } };

/** No source, report, frame or survivor runs out of its box sideways, and nor does the page. */
export async function expectNothingCut(page) {
  const boxes = "html, main, .scroller, .panel, .listing, .source > *, .function, .statement, .site, h1";
  const cut = () =>
    page
      .locator(boxes)
      .evaluateAll((all) =>
        all
          .filter((box) => box.scrollWidth > box.clientWidth + 1)
          .map((box) => `${box.tagName}.${box.className}: ${box.textContent.slice(0, 60)}`),
      );
  await expect.poll(cut, { timeout: 10_000 }).toEqual([]);
}
