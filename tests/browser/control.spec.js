import { mkdirSync, readFileSync } from "node:fs";
import { button, expect, expectAccessible, finished, standing, test } from "./support/test.js";

test("a running search shows its belief, and can be paused and resumed", async ({ workshop, visit }) => {
  const page = await visit(await workshop.serve("open", ...workshop.record({ held: true })));
  await expect(standing(page)).toHaveText("Searching");
  await expect(page.locator(".figures")).toContainText(/[\d.]+ runs\/s.*in this tab.*narrowing/);
  await expect(page.locator("uf-survivors")).toContainText(/The crash probably needs \d+/);
  await expect(page.locator(".map .doubt").first()).toBeAttached();
  await expect(page.locator(".map .undecided")).toHaveAttribute("d", /M/);
  await expectAccessible(page);

  await button(page, "Pause").click();
  await expect(standing(page)).toHaveText("Paused");
  workshop.release();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("the search has not ended");
  await button(page, "Resume").click();
  await finished(page);
});

test("a stopped search says that it is unfinished, and goes on with other options", async ({
  workshop,
  visit,
}) => {
  const page = await visit(await workshop.serve("open", ...workshop.record({ held: true })));
  await expect(page.locator("uf-chart .caption")).toContainText(/\d+ tried/);
  await button(page, "Pause").click();
  await expect(standing(page)).toHaveText("Paused");
  workshop.release();
  await button(page, "Stop").click();
  await expect(standing(page)).toHaveText("Stopped early");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("fewer may do");

  await button(page, "Options…").click();
  await page.getByLabel("Strategy").selectOption("cert");
  await expectAccessible(page);
  await button(page, "Start the search").click();
  await finished(page);
  await expect(page.locator(".figures")).toContainText(/302 → 2 bits.*cert/);
});

test("the empty page takes files by picker and by drop, and a failure names the next step", async ({
  workshop,
  visit,
}) => {
  const { seed, crash } = workshop.recordFiles();
  const page = await visit(await workshop.serve("open", "--", workshop.compile("record"), "@@"));
  await expect(button(page, "Minimize")).toBeDisabled();
  await expectAccessible(page);

  await page.getByLabel("Seed", { exact: true }).setInputFiles(seed);
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(seed);
  await button(page, "Minimize").click();
  await expect(page.locator(".toast")).toContainText("identical");

  await page
    .getByLabel("Crash file", { exact: true })
    .setInputFiles(workshop.write("short.rec", "too short"));
  await button(page, "Minimize").click();
  await expect(standing(page)).toHaveText("Failed");
  await expect(page.getByRole("alert")).toContainText(/does not crash[^]*the record is cut short/);
  await expectAccessible(page);

  await button(page, "Choose other files").click();
  const files = [crash, seed].map((path) => [path.split("/").at(-1), [...readFileSync(path)]]);
  const dataTransfer = await page.evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const [name, bytes] of files) transfer.items.add(new File([Uint8Array.from(bytes)], name));
    return transfer;
  }, files);
  await page.locator(".drop").first().dispatchEvent("drop", { dataTransfer });
  await expect(page.locator(".drop code")).toHaveText([/^seed.rec/, /^crash.rec/]);
  await button(page, "Minimize").click();
  await finished(page);
});

test("an upload can be reverted by bytes, or only blanked", async ({ workshop, visit }) => {
  const { seed, crash } = workshop.recordFiles();
  const page = await visit(await workshop.serve("open", "--", workshop.compile("record"), "@@"));
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(crash);
  await page.getByLabel("With no seed").selectOption("fill");
  await button(page, "Minimize").click();
  await finished(page);
  await expect(page.locator(".figures")).toContainText("→ 2 bytes");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download result").click(),
  ]);
  const blanked = readFileSync(await download.path());
  expect([blanked.length, blanked.filter(Boolean).length]).toEqual([4096, 2]);

  await button(page, "Sessions").click();
  await page.getByLabel("Seed", { exact: true }).setInputFiles(seed);
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(crash);
  await page.getByLabel("Smallest piece").selectOption("byte");
  await button(page, "Minimize").click();
  await expect(page.locator(".figures")).toContainText("302 → 2 bytes");
});

test("a folder of seeds can be picked or dropped, and gives its nearest harmless file", async ({
  workshop,
  visit,
}) => {
  const { seed, crash } = workshop.recordFiles();
  const [harmless, crashing] = [seed, crash].map((path) => readFileSync(path));
  for (const folder of ["queue", ".state"]) mkdirSync(workshop.path(`corpus/${folder}`), { recursive: true });
  workshop.write("corpus/queue/parent", harmless);
  workshop.write("corpus/.state/parent", harmless);
  workshop.write("corpus/parent", Buffer.from(crashing).fill(1, 3000, 3001));
  workshop.write("corpus/empty", "");
  workshop.write(`corpus/queue/${"é".repeat(127)}`, "far");
  for (let index = 0; index < 150; index++) workshop.write(`corpus/${index}`, `far ${index}`);

  const page = await visit(await workshop.serve("open", "--", workshop.compile("record"), "@@"));
  async function minimize() {
    await expect(page.locator(".drop code")).toHaveText([/^corpus · 153 files/, /^crash.rec/]);
    await button(page, "Minimize").click();
    await finished(page);
    await expect(page.locator(".figures")).toContainText("302 → 2 bits");
    await expect(page.locator("body")).toContainText(
      'Using "corpus/queue › parent" as the seed, as one nearer',
    );
  }

  await expectAccessible(page);
  await page.getByLabel("or a folder of seeds").setInputFiles(workshop.path("corpus"));
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(crash);
  await minimize();

  await button(page, "Sessions").click();
  const { x, y } = await page.locator(".drop").first().boundingBox();
  const data = { items: [], files: [crash, workshop.path("corpus")], dragOperationsMask: 1 };
  const devtools = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"])
    await devtools.send("Input.dispatchDragEvent", { type, x: x + 20, y: y + 20, data });
  await minimize();
});

test("a missing token, a wrong one and a lost runner are each shown plainly", async ({ workshop, visit }) => {
  const link = await workshop.serve("open", ...workshop.record());
  const page = await visit(link.split("#")[0]);
  await expect(page.getByRole("alert")).toContainText("lacks its access token");
  await page.goto(link.replace(/=.*/, `=${"0".repeat(64)}`));
  await expect(page.getByRole("alert")).toContainText("not valid");
  await page.goto(link);
  await finished(page);
  await workshop.stopRunners();
  await expect(page.getByRole("alert")).toContainText("No connection to the runner");
  await expect(button(page, "Export")).toBeDisabled();
});
