import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inPageWords } from "../../www/lib/wording.js";
import { GUEST, SITUATIONS, expectSituation } from "./support/situations.js";
import {
  button,
  byteAt,
  expect,
  explained,
  exported,
  finished,
  headline,
  invite,
  searchAgain,
  shownCommand,
  standing,
  survivorRows,
  test,
  verdict,
} from "./support/test.js";
import { FLAGS, LENGTH, ROOT } from "./support/workshop.js";

test("headline, controls and exports agree in every state, for the owner and for a guest", async ({
  workshop,
  visit,
}) => {
  const args = workshop.record({ held: true });
  workshop.breakTarget();
  const link = await workshop.serve("open", ...args);
  const owner = await visit(link);
  const guest = await visit(await invite(owner, "Reviewer"));
  const seen = new Set();
  async function both(label) {
    seen.add(label);
    await expectSituation(owner, label);
    await expectSituation(guest, label, GUEST);
  }

  /** Every export has the page's count of runs. */
  async function expectRunsExported() {
    await expect(async () => {
      const { runs } = JSON.parse(await exported(owner, "JSON"));
      expect(await owner.locator(".figures li").allTextContents()).toContain(`${runs} runs`);
      expect(String(await exported(owner, "Markdown"))).toContain(`in ${runs} runs`);
      expect(String(await exported(owner, "HTML report"))).not.toMatch(/<noscript>[^/]*\\n/);
    }).toPass();
  }

  await both("Failed");
  await expectRunsExported();
  const ticket = String(await exported(owner, "Markdown"));
  expect(ticket).toContain("\nTo try it by hand:\n");
  expect(ticket).not.toContain("\\n");
  const [{ runs }, shown] = [
    JSON.parse(workshop.run("sessions", "show", workshop.sessionId, "--json")),
    owner.locator(".figures"),
  ];
  await expect(shown).toContainText(`${runs} runs`);
  expect(workshop.run("sessions")).toContain("(failed)");
  await button(owner, "Sessions").click();
  await expect(owner.locator(".sessions .tag")).toHaveText("failed");
  await button(owner, "crash.rec").click();
  workshop.release();
  workshop.write("gate", "");
  await button(owner, "Try again").click();
  await both("Searching");
  await owner.goto("about:blank");
  await expectSituation(guest, "Waiting for the owner", GUEST);
  seen.add("Waiting for the owner");
  await owner.goto(link);
  await button(owner, "Pause").click();
  await both("Paused");
  await expectRunsExported();

  // A copy of a session has no target, so nothing starts when it is opened.
  const journal = workshop.events().map((line) => `${JSON.stringify(line)}\n`);
  for (const [label, lines] of [
    ["Unfinished", journal],
    ["Not started", journal.slice(0, 1)],
  ]) {
    cpSync(workshop.path(`state/sessions/${workshop.sessionId}`), workshop.path(label), { recursive: true });
    workshop.write(`${label}/journal.jsonl`, lines.join(""));
    await expectSituation(await visit(await workshop.serve("open", label)), label, { may: "download" });
    seen.add(label);
  }

  workshop.hold();
  await button(owner, "Stop").click();
  await both("Confirming");
  workshop.release();
  await both("Stopped early");
  await button(owner, "Continue").click();
  await both("Finished");

  workshop.hold();
  await searchAgain(owner, "0.9");
  await both("Searching");
  await workshop.stopRunners("SIGKILL");
  await expectSituation(owner, "Disconnected", { may: "nothing" });
  await expectSituation(guest, "Disconnected", { may: "nothing" });
  expect([...seen, "Disconnected"].sort()).toEqual(Object.keys(SITUATIONS).sort());

  await expect(guest.getByRole("alert")).toContainText("ask the owner for a new link");
  workshop.release();
  await finished(await visit(await workshop.serveAgain(await shownCommand(owner))));
});

test("a result stands as it was when a later search fails or is stopped", async ({ workshop, visit }) => {
  const args = workshop.record({ held: true });
  workshop.release();
  const page = await finished(await visit(await workshop.serve("open", "--strategy", "cert", ...args)));
  await explained(page);
  const [answer, rows] = [await headline(page).textContent(), await survivorRows(page).allTextContents()];
  async function expectItStands(notice) {
    await expect(page.locator(".notices > li")).toHaveText([notice]);
    await expect(standing(page)).toHaveText("Finished");
    await expect(headline(page)).toHaveText(answer);
    await expect(survivorRows(page)).toHaveText(rows);
    await expect(page.locator(".trail")).toBeVisible();
    await button(page, "Search again…").click();
    await expect(page.getByLabel("Confidence")).toHaveValue("0.999");
    await button(page, "Close").click();
  }

  workshop.breakTarget();
  await searchAgain(page, "0.5");
  await expectItStands(/^A later search failed, so this result stands: the crash file does not crash/);

  workshop.release();
  workshop.hold();
  await searchAgain(page, "0.6");
  await button(page, "Stop").click();
  await expect(standing(page)).toHaveText("Confirming");
  workshop.release();
  await expectItStands(/^A later search was stopped/);
});

test("a suspended runner is noticed, and a what-if is not passed off as the result", async ({
  workshop,
  visit,
}) => {
  const args = workshop.record({ held: true });
  workshop.release();
  const page = await finished(await visit(await workshop.serve("open", ...args)));
  await survivorRows(page).first().click();
  await page.getByLabel("Keep the change at 0x0064").uncheck();
  await expect(verdict(page)).toContainText("Another crash");
  await expect(byteAt(page, "result", LENGTH)).toHaveText("20");
  workshop.hold();
  await searchAgain(page, "0.9");
  await expect(standing(page)).toHaveText("Searching");

  process.kill(workshop.runnerId, "SIGSTOP");
  await expect(page.getByRole("alert")).toContainText("The runner does not answer");
  await expect(standing(page)).toHaveText("Disconnected");
  await button(page, "Back to the result").click();
  await expect(byteAt(page, "result", LENGTH)).toHaveText("a0");

  process.kill(workshop.runnerId, "SIGCONT");
  workshop.release();
  await finished(page);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("the command for going on serves a campaign again", async ({ workshop, visit }) => {
  const { seed, crash } = workshop.recordFiles();
  mkdirSync(workshop.path("seeds"));
  copyFileSync(seed, workshop.path("seeds/seed"));
  workshop.run("triage", crash, "--seeds", "seeds", "-o", "my bugs", "--", workshop.compile("record"), "@@");
  const page = await visit(await workshop.serve("open", "my bugs"));
  await page.locator(".sessions tbody button.link").first().click();
  await finished(page);
  await workshop.stopRunners();
  await page.goto(await workshop.serveAgain(await shownCommand(page)));
  await expect(page.locator(".sessions")).toContainText("1 crash file in 1 bucket");
});

test("a sweep shows its progress, can be stopped in a run that hangs, and goes on", async ({
  workshop,
  visit,
}) => {
  const args = workshop.record({ held: true });
  workshop.release();
  const page = await finished(await visit(await workshop.serve("open", ...args)));
  await explained(page);
  await survivorRows(page).last().click();
  await expect(byteAt(page, "result", FLAGS)).toHaveClass(/selected/);
  workshop.write("gate", "");
  await button(page, "Try all 256 values").click();
  await expect(page.locator(".sweep")).toContainText(/Tried [1-9]\d* of 256/);
  await button(page, "Stop trying").click();
  await expect(page.locator(".sweep")).toContainText(/Stopped after [1-9]\d* of 256/);

  // With its runs still stalled, the sweep would keep this one waiting.
  workshop.write("gate", "");
  await page.getByRole("button", { name: /^Try the other/ }).click();
  await expect(page.locator(".sweep")).toContainText(/Tried [1-9]\d+ of 256/);
  workshop.release();
  await expect(page.locator(".sweep li")).toHaveText([
    "Same crash 128 values, the bits xxxxx1xx",
    "No crash exit 0 128 values, the bits xxxxx0xx",
  ]);
});

test("messages name the page's controls, not the flags for them", async ({ workshop, visit }) => {
  const flag =
    /--(seed|crash|unit|toward|no-unpack|no-structure|strategy|effort|confidence|rng-seed|max-runs)\b/;
  const sources = ["core", "runner"].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true })
      .filter((path) => /(^|\/)src\/.*\.rs$/.test(path) && !/^(src\/cli|campaign)\//.test(path))
      .map((path) => readFileSync(join(ROOT, folder, path), "utf8").split("#[cfg(test)]\nmod tests")[0]),
  );
  const lines = sources
    .flatMap((text) => text.replace(/\\\n\s*/g, "").split("\n"))
    .map((line) => line.trim());
  const messages = lines.filter(
    (line) => !line.startsWith("//") && flag.test(line) && !line.includes("on the command line"),
  );
  expect(messages.length).toBeGreaterThan(10);
  expect(messages.map(inPageWords).filter((message) => flag.test(message))).toEqual([]);

  const { seed, crash } = workshop.recordFiles();
  const page = await visit(await workshop.serve("open", "--", workshop.compile("record"), "@@"));
  await page.getByLabel("Seed", { exact: true }).setInputFiles(crash);
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(crash);
  await button(page, "Minimize").click();
  await expect(page.locator(".toast")).toContainText("or give no seed");
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(seed);
  await button(page, "Minimize").click();
  await expect(page.getByRole("alert")).toContainText("Are the seed and the crash file swapped?");
});
