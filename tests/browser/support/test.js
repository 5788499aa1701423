// Playwright's `test`, with a workshop, and failing on any error in any page's console.

import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { Workshop } from "./workshop.js";

export { expect };

/** Chromium logs this itself while a runner is away, and no page can prevent it. */
const RECONNECTING = /^WebSocket connection to .* failed/;

export const test = base.extend({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from its pattern.
  async workshop({}, use) {
    const workshop = new Workshop();
    await use(workshop);
    await workshop.close();
  },

  /** Opens a link in a browser context of its own, as another person would. */
  async visit({ browser, workshop }, use) {
    const [contexts, errors] = [[], []];
    await use(async (link, options) => {
      const context = await browser.newContext(options);
      contexts.push(context);
      context.on("weberror", (error) => errors.push(error.error().stack));
      context.on("dialog", (dialog) => errors.push(`a script ran: ${dialog.message()}`) && dialog.dismiss());
      context.on("console", (message) => {
        if (message.type() === "error" && !RECONNECTING.test(message.text())) errors.push(message.text());
      });
      const page = await context.newPage();
      await page.goto(link);
      return page;
    });
    for (const context of contexts) await context.close();
    expect(errors, `console errors, with the files in ${workshop.folder}`).toEqual([]);
  },
});

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const standing = (page) => page.locator(".pill[role=status]");
export const survivorRows = (page) => page.locator(".survivors tbody tr");
export const headline = (page) => page.locator(".answer h1");
export const noteTexts = (page) => page.locator(".note .text");
export const shownCommand = (page) => page.getByRole("alert").locator("code").textContent();
export const verdict = (page) => page.locator(".verdict");

/** One byte of the hex view; `side` is "seed" or "result". */
export const byteAt = (page, side, column) => page.locator(`.hex .${side} .bytes [data-column="${column}"]`);

export async function finished(page) {
  await expect(standing(page)).toHaveText("Finished");
  await expect(survivorRows(page).first()).toBeVisible();
  return page;
}

/** Until then its runs go on, and each new draft of the trail moves what is below it. */
export async function explained(page) {
  await expect(page.locator(".trail")).toBeVisible();
  await expect(page.getByRole("progressbar", { name: "Explaining" })).toBeHidden();
  return page;
}

export async function goTo(page, offset) {
  await page.getByLabel("Go to offset").fill(String(offset));
  await page.keyboard.press("Enter");
}

/** Starts a session from the first page. */
export async function minimizeFiles(page, { seed, crash }) {
  await page.getByLabel("Seed", { exact: true }).setInputFiles(seed);
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(crash);
  await button(page, "Minimize").click();
}

/** What a click on `control` downloads. */
export async function downloaded(page, control) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return readFileSync(await download.path());
}

export async function exported(page, name) {
  await button(page, "Export").click();
  return downloaded(page, page.getByRole("button", { name }));
}

/** Starts another search from the owner's page. */
export async function searchAgain(page, confidence) {
  await page.getByRole("button", { name: /^(Search again|Options)…$/ }).click();
  await page.getByLabel("Confidence").fill(confidence);
  await button(page, "Start the search").click();
}

/** Makes a guest link on the owner's page, perhaps for the earlier guest whose choice matches `author`. */
export async function invite(page, label, author) {
  await button(page, "Share").click();
  await page.getByLabel("Who is it for?").fill(label);
  if (author) {
    const choice = page.getByLabel("Whose notes it may edit");
    await choice.selectOption(await choice.locator("option", { hasText: author }).getAttribute("value"));
  }
  await button(page, "Make a guest link").click();
  const link = await page.locator("dialog li", { hasText: label }).locator("code").textContent();
  await button(page, "Close").click();
  return link;
}

export async function writeNote(page, text) {
  await page.getByRole("tab", { name: "Notes" }).click();
  await page.getByLabel("New note").fill(text);
  await button(page, "Add note").click();
  await expect(page.getByLabel("New note")).toHaveValue("");
}

/** axe-core takes long over hundreds of bytes, so it sees only one row of each kind. */
const SAMPLE_ROWS = ["", ":has(.survivor)", ":has(.edited)", ":has(.undecided)"].map(
  (kind) => `:nth-child(1 of .row:not(.hex-heading)${kind})`,
);

export async function expectAccessible(page) {
  const otherRows = page.locator(`.hex .row:not(.hex-heading, ${SAMPLE_ROWS})`);
  await otherRows.evaluateAll((rows) => rows.forEach((row) => (row.hidden = true)));
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    // Preloading would fetch the style sheets again, which a report's CSP forbids.
    const axe = new AxeBuilder({ page }).options({ preload: false, resultTypes: ["violations"] });
    // The themes differ only in colour.
    if (colorScheme === "dark") axe.withRules(["color-contrast", "link-in-text-block"]);
    const { violations } = await axe.setLegacyMode().analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const findings = serious.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.target} ${node.failureSummary}`),
    );
    expect(findings, `axe-core, ${colorScheme}`).toEqual([]);
  }
  await page.locator(".hex .row[hidden]").evaluateAll((rows) => rows.forEach((row) => (row.hidden = false)));
}
