// A team at work on a campaign.

import { readFileSync } from "node:fs";
import { buildThreeBugs, fuzz, largeCampaign, record } from "./support/campaign.js";
import { button, expect, expectAccessible, finished, invite, test, writeNote } from "./support/test.js";

const rows = (page) => page.locator(".bugs tbody tr");
const row = (page, words) => rows(page).filter({ hasText: words });
const cell = (page, words, column) => row(page, words).locator(`[data-column="${column}"]`);
const status = (page, words) => row(page, words).getByRole("combobox");

test("a campaign of AFL++ goes from triage to a verified fix, and nothing that people wrote is lost", async ({
  workshop,
  visit,
}) => {
  const program = buildThreeBugs(workshop, "fuzzed", { compiler: "afl-clang-fast" });
  const triage = (target, ...flags) =>
    JSON.parse(workshop.run("triage", "afl-out", "--json", ...flags, "--", target, "@@")).buckets;
  const inFunction = (buckets, name) => buckets.find(({ crash }) => crash.includes(name));
  fuzz(workshop, "first", record(), program);
  const first = triage(program, "-o", "bugs");

  const owner = await visit(await workshop.serve("open", "bugs"));
  await expect(rows(owner)).toHaveCount(3);
  const guest = await visit(await invite(owner, "The team"));
  await expect(rows(guest)).toHaveCount(3);
  await expect(button(guest, "Share")).toHaveCount(0);
  await guest.getByRole("button", { name: "People" }).click();
  await guest.getByLabel("Your name").fill("Gwen");
  await guest.keyboard.press("Enter");

  await status(guest, "apply_gain").selectOption("investigating");
  await expect(status(owner, "apply_gain")).toHaveValue("investigating");
  await row(guest, "apply_scale").getByRole("button").click();
  await finished(guest);
  await expect(cell(owner, "apply_scale", "Name")).toContainText("Gwen");
  await writeNote(guest, "Steps can be zero");
  await guest.getByLabel("Status", { exact: true }).selectOption("reported");
  await expect(status(owner, "apply_scale")).toHaveValue("reported");
  await row(owner, "apply_scale").getByRole("button").click();
  await owner.getByLabel("Session name").fill("Zero steps");
  await owner.keyboard.press("Enter");
  await button(owner, "Bugs").click();

  // From this seed the same crash is one bit away, not two.
  fuzz(workshop, "second", record({ 8: 0x25 }), program);
  const second = triage(program, "-o", "bugs");
  const [before, after] = [first, second].map((buckets) => inFunction(buckets, "apply_scale"));
  expect([before.bits, after.bits]).toEqual([2, 1]);
  await expect(cell(owner, "Zero steps", "Files")).toHaveText(`${after.count}`);
  await expect(cell(owner, "Zero steps", "Bits")).toHaveText(/→ 1$/);
  await button(guest, "Open it").click();
  await expect(guest).toHaveURL(new RegExp(after.session.split("/").at(-1)));
  await expect(button(guest, "Open it")).toHaveCount(0);
  await guest.getByRole("tab", { name: "Notes" }).click();
  await button(guest, "Edit").click();
  await guest.getByLabel("Edit the note").fill("Steps can be zero: ticket 7");
  await button(guest, "Save").click();
  await expect(guest.locator(".note .text")).toHaveText(["Steps can be zero: ticket 7"]);
  await button(guest, "Bugs").click();
  await expect(cell(owner, "Zero steps", "Name")).not.toContainText("Gwen");

  const verify = (target) => {
    try {
      workshop.run("verify", "bugs", "--", target, "@@");
      return 0;
    } catch (error) {
      return error.status ?? error;
    }
  };
  const verdicts = async (wanted) => {
    for (const [name, verdict] of Object.entries(wanted))
      await expect(cell(guest, name, "Verdict")).toHaveText(verdict);
  };
  const [gain, steps] = ["    sink = *gains", "    sink = 100 / steps"];
  const guarded = (line, condition) => ({ [line]: `    if (${condition})\n        return;\n${line}` });
  const reported = readFileSync(inFunction(second, "apply_gain").minimized)[4];
  const half = { ...guarded(gain, `kind == ${reported}`), ...guarded(steps, "!steps") };
  const halfFixed = buildThreeBugs(workshop, "half", { edits: half });
  expect(verify(halfFixed)).toBe(4);
  await verdicts({ apply_gain: "Partly fixed", apply_scale: "Fixed", apply_flags: "Not fixed" });
  await expectAccessible(guest);

  const whole = { ...half, ...guarded(gain, "kind >> 7"), "assert(!(flags & 0x10));": "sink = flags;" };
  expect(verify(buildThreeBugs(workshop, "whole", { edits: whole }))).toBe(0);
  await verdicts({ apply_gain: "Fixed", apply_scale: "Fixed", apply_flags: "Fixed" });

  await workshop.stopRunners();
  const written = (buckets) =>
    ["apply_gain", "apply_scale", "apply_flags"].map((name) => {
      const { name: given, status, notes } = inFunction(buckets, name);
      return [given, status, notes.map(({ author, text }) => `${author.name}: ${text}`)];
    });
  const wanted = [
    [null, "investigating", []],
    ["Zero steps", "reported", ["Gwen: Steps can be zero: ticket 7"]],
    [null, "new", []],
  ];
  expect(written(JSON.parse(readFileSync(workshop.path("bugs/triage.json"))).buckets)).toEqual(wanted);
  const moved = buildThreeBugs(workshop, "moved", { edits: { "#include": "\n\n#include" } });
  expect(written(triage(moved, "-o", "later", "--baseline", "bugs", "--per-bucket", "0"))).toEqual(wanted);
});

test("a list of 2,000 buckets draws one page, is sent one row for a change, and keeps its filter @slow", async ({
  workshop,
  visit,
}) => {
  largeCampaign(workshop, "bugs", 2000);
  const page = await visit("about:blank");
  const changes = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => {
      if (payload.startsWith('{"type":"buckets"')) changes.push(JSON.parse(payload).changed.length);
    }),
  );
  await page.goto(await workshop.serve("open", "bugs"));
  await expect(page.locator(".bugs")).toContainText("2,000 crash files in 2,000 buckets");
  await expect(rows(page)).toHaveCount(200);

  await page.getByLabel("Filter", { exact: true }).fill("stage_199");
  await button(page, "Name").click();
  await button(page, "Name").click();
  const names = page.locator('.bugs [data-column="Name"] .link');
  const expectKept = async () => {
    await expect(names).toHaveCount(11);
    await expect(names.first()).toHaveText("crash-1999");
    await expect(page.getByLabel("Filter", { exact: true })).toHaveValue("stage_199");
  };
  await expectKept();
  await status(page, "stage_1995_").selectOption("duplicate");
  await expect(status(page, "stage_1995_")).toHaveClass(/duplicate/);
  expect(changes).toEqual([1]);

  await button(page, "crash-1995").dblclick();
  await finished(page);
  await expect(page.getByLabel("Status", { exact: true })).toHaveValue("duplicate");
  await page.goBack();
  await expectKept();
  await expect(button(page, "crash-1995")).toBeFocused();
  await page.reload();
  await expectKept();

  // A row that moves takes its control along.
  await button(page, "Status").click();
  await status(page, "stage_1990_").focus();
  await status(page, "stage_1990_").selectOption("fixed");
  await expect(names.last()).toHaveText("crash-1990");
  await expect(status(page, "stage_1990_")).toBeFocused();

  await button(page, "Share").click();
  for (const label of ["One", "Two"]) {
    await page.getByLabel("Who is it for?").fill(label);
    await button(page, "Make a guest link").dblclick();
  }
  await page.getByLabel("Who is it for?").fill("Three");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await expect(page.locator("dialog li b")).toHaveText(["One", "Two", "Three"]);
  await button(page, "Revoke").first().dblclick({ delay: 100 });
  await expect(page.locator("dialog li b")).toHaveText(["Two", "Three"]);
  await button(page, "Close").click();

  await workshop.stopRunners();
  const command = await page.locator(".banner code").textContent();
  await page.goto(await workshop.serveAgain(command));
  await expect(page.locator(".bugs")).toContainText("in 2,000 buckets");
});
