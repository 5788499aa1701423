import { pathToFileURL } from "node:url";
import {
  button,
  byteAt,
  expect,
  expectAccessible,
  exported,
  finished,
  invite,
  test,
} from "./support/test.js";

const [FORMAT, CHANNELS] = [0x14, 0x16];
const step = (page, source) => page.locator(".trail tbody tr", { hasText: source });

test("the trail follows the search by itself, for a guest and in a report too", async ({
  workshop,
  visit,
}) => {
  const owner = await finished(await visit(await workshop.serve("demo")));
  const read = step(owner, "wav->channels = le16");
  await expect(read).toContainText("2 → 10");
  await expect(step(owner, "wav->layout = find_layout")).toContainText("an address → 0");
  await expect(owner.getByRole("progressbar", { name: "Explaining" })).toBeHidden();
  // A check is missing for one format, and no one instruction can put it back.
  await expect(owner.locator(".trail .first")).toHaveCount(0);
  await expect(owner.locator("uf-crash .guesses li").first()).toContainText("crashing runs");

  await read.click();
  await expect(byteAt(owner, "result", CHANNELS)).toHaveClass(/lit/);
  await expect(byteAt(owner, "result", FORMAT)).not.toHaveClass(/lit/);
  await owner.locator(".survivors tbody tr", { hasText: "audio_format" }).click();
  await expect(step(owner, "wav->format = le16")).toHaveClass(/followed/);
  await expect(read).toHaveClass(/unrelated/);
  await expectAccessible(owner);

  const guest = await visit(await invite(owner, "Reviewer"));
  const report = workshop.write("report.html", await exported(owner, "HTML report"));
  for (const page of [guest, await visit(pathToFileURL(report).href)]) {
    await expect(page.locator(".trail")).toContainText("choose_layout");
  }
  expect(String(await exported(owner, "Markdown"))).toContain("## Trail");
  expect(workshop.events().filter(({ type }) => type === "explained")).toHaveLength(1);

  const before = await owner.locator(".guesses ol").innerText();
  await owner.getByLabel("Look for longer").selectOption("2");
  await expect.poll(() => workshop.events().filter(({ type }) => type === "explained")).toHaveLength(2);
  await expect(owner.locator(".guesses ol")).not.toHaveText(before, { useInnerText: true });
});

test("an explanation can be cancelled, and asked for again", async ({ workshop, visit }) => {
  const program = workshop.compile("../../targets/mistakes");
  const [seed, crash] = [8, 0x88].map((value) => workshop.write(`${value}`, Buffer.from([0x6c, value])));
  const page = await visit(
    await workshop.serve("open", "--seed", seed, "--crash", crash, "--", program, "@@"),
  );
  await button(page, "Cancel").click();
  await button(page, "Find the trail").click();
  await expect(page.getByRole("progressbar")).toBeVisible();
});
