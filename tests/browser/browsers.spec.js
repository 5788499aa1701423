import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { findProgram } from "./support/programs.js";
import { expect, test } from "./support/test.js";

test("Firefox runs the search, a what-if, a note and an export", async ({ workshop }) => {
  const link = await workshop.serve("demo", "--rng-seed", "7", "-o", "result.wav");
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findProgram("FIREFOX", ["firefox-esr", "firefox"]),
    timeout: 120_000,
    extraPrefsFirefox: { "browser.download.folderList": 2, "browser.download.dir": workshop.folder },
  });
  try {
    const [page, errors] = [await browser.newPage(), []];
    page.on("pageerror", (error) => errors.push(error.message));
    const text = (selector) =>
      expect.poll(() => page.evaluate((it) => document.querySelector(it)?.textContent ?? "", selector));
    await page.setViewport({ width: 1280, height: 900 });
    await page.goto(link);
    await text(".pill").toBe("Finished");
    await text(".trail").toContain("choose_layout");
    // Clicks go by position here, so nothing may move any more.
    await page.waitForSelector("progress[aria-label=Explaining]", { hidden: true, timeout: 120_000 });
    await text("h1").toBe(JSON.parse(workshop.run("sessions", "show", workshop.sessionId, "--json")).answer);

    await page.click(".survivors tbody tr .change");
    await page.keyboard.press("t");
    await text(".verdict").toMatch(/^(No|Another) crash/);
    await page.click("#tab-notes");
    await page.type("textarea", "Seen in Firefox");
    await page.click("uf-notes button.primary");
    await text(".note .text").toBe("Seen in Firefox");

    await page.click(".actions > [popovertarget]");
    await page.click("#exports button");
    await expect(() =>
      expect(readFileSync(workshop.path("crash.min.wav"))).toEqual(readFileSync(workshop.path("result.wav"))),
    ).toPass({ timeout: 60_000 });
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
  }
});

test("a browser that is too old is told so, and keeps its link", async ({ workshop, visit }) => {
  workshop.run("minimize", "--report", "report.html", "-o", "min.rec", ...workshop.record());
  const link = await workshop.serve("open", workshop.sessionId);
  const page = await visit("about:blank");
  // Firefox 115 lacks this, among other things.
  await page.addInitScript(() => delete HTMLElement.prototype.popover);
  await page.goto(link);
  await expect(page.getByRole("alert")).toContainText(/too old.*Firefox 125/);
  expect(page.url()).toBe(link);
  await page.goto(pathToFileURL(workshop.path("report.html")).href);
  await expect(page.getByRole("alert")).toContainText(/too old[^]*2 of 302 bits cause SIGSEGV/);
});
