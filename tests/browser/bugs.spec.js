// The list of a campaign's bugs, and a bug's sessions, while the evidence changes.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  button,
  expect,
  expectAccessible,
  finished,
  invite,
  noteTexts,
  test,
  writeNote,
} from "./support/test.js";
import { ROOT } from "./support/workshop.js";

const CASE = join(ROOT, "tests/causes/campaign");
const rows = (page) => page.locator(".bugs tbody tr");
const row = (page, words) => rows(page).filter({ hasText: words });

test("a bug that splits while it is open keeps what was written, and each row says what it is", async ({
  workshop,
  visit,
}) => {
  const program = workshop.compile("../../causes/campaign/target");
  function triage(numbers, ...flags) {
    const files = numbers.map((number) => join(CASE, `crashes/crash-${number}.bin`));
    const options = ["--seeds", join(CASE, "seeds"), "--per-bucket", "1", "-o", "bugs", ...flags];
    workshop.run("triage", ...files, ...options, "--", program, "@@");
  }
  triage(["06"]);
  const owner = await visit(await workshop.serve("open", "bugs"));
  await button(owner, "crash-06.bin").click();
  await writeNote(await finished(owner), "Off by one");
  await owner.getByLabel("Session name").fill("Link past the end");
  await owner.keyboard.press("Enter");
  const guest = await finished(await visit(await invite(owner, "Reviewer")));
  expect(() => workshop.run("verify", "bugs", "--", program, "@@")).toThrow();
  await expect(guest.locator(".verification")).toContainText("Not fixed");
  triage(["12"]);
  await expect(guest.locator(".verification")).toContainText("Out of date");

  triage(["01", "03", "11"], "--explain");
  await expect(guest.locator(".verification")).toContainText("Not fixed");
  await expect(noteTexts(owner)).toHaveText(["Off by one"]);
  await button(owner, "Bugs").click();
  await expect(rows(owner)).toHaveCount(3);
  await expect(row(owner, "Link past the end")).toContainText("SIGSEGV in print_links");
  // Its cause is only a guess, which names nothing.
  await expect(row(owner, "Link past the end")).not.toContainText("read_link");
  await expect(row(owner, "crash-12.bin")).toContainText("First suspect read_anchor");
  await expect(row(owner, "crash-12.bin").locator('[data-column="Verdict"]')).toHaveText("–");
  await expectAccessible(owner);
  for (const [words, found] of [
    ["off by", "Link past the end"],
    ["crash-11", "read_style"],
    ["set_block", "read_style"],
  ]) {
    await owner.getByLabel("Filter", { exact: true }).fill(words);
    await expect(rows(owner)).toHaveText([new RegExp(found)]);
  }
  await row(owner, "read_style").getByRole("button").first().click();
  await owner.getByText(/also gives \d other stack/).click();
  const first = owner.url();
  await owner.locator(".banner.parts").getByRole("button").first().click();
  await expect(owner).not.toHaveURL(first);
  await expect(owner.locator(".trail")).toContainText("slot");

  const source = readFileSync(join(CASE, "target.c"), "utf8");
  const patched = workshop.write("patched.c", source.replace("    print_links();\n", ""));
  execFileSync("cc", ["-g", "-o", workshop.path("patched"), patched]);
  expect(() => workshop.run("verify", "bugs", "--", "./patched", "@@")).toThrow();
  await button(owner, "Bugs").click();
  await button(owner, "Show all").click();
  await expect(owner.getByText("cured 2 bugs at once")).toBeVisible();
  await button(owner, "Join them").click();
  await expect(row(owner, "Link past the end").locator('[data-column="Files"]')).toHaveText("2");
});
