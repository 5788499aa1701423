import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { expectNothingCut } from "./support/layout.js";
import { expect, expectAccessible, finished, test } from "./support/test.js";

test("a verdict on a new build shows in the session that is open meanwhile", async ({ workshop, visit }) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record({ noise: 8 }))));
  const verdict = page.getByRole("group", { name: "Verdict on the new build" });
  await expect(verdict).toHaveCount(0);
  const verify = (program) =>
    workshop.run("verify", workshop.sessionId, "--max-runs=20", "--", program, "@@");

  expect(() => verify(workshop.path("record"))).toThrow();
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await expect(verdict).toContainText("Not fixed 2 of 2 files still give SIGSEGV in copy_name");
  await verdict.getByText("2 files still failing").click();
  await expect(verdict.getByRole("listitem").last()).toHaveText(/\/crash$/);
  await expectAccessible(page);
  await expectNothingCut(page);

  const source = readFileSync(new URL("support/record.c", import.meta.url), "utf8");
  const fixed = workshop.write(
    "fixed.c",
    source.replace("copy_name(is_too_long", "if (is_too_long) return;\n$&"),
  );
  execFileSync("cc", ["-g", "-o", workshop.path("record"), fixed]);
  verify(workshop.path("record"));
  await page.reload();
  await expect(verdict).toContainText(/Fixed 2 files passed in \d+ runs, and none of 20 variations/);
});
