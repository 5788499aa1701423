import { join } from "node:path";
import { button, expect, expectAccessible, finished, survivorRows, test, verdict } from "./support/test.js";
import { expectNothingCut } from "./support/layout.js";
import { ROOT } from "./support/workshop.js";

test("the crash shows its frames, source and registers, and leads to other causes and crashes", async ({
  workshop,
  visit,
}) => {
  const page = await finished(
    await visit(await workshop.serve("open", ...workshop.record({ legacy: true }))),
  );
  const panel = page.getByRole("tabpanel", { name: "Crash" });
  await expect(panel.locator(".kind")).toHaveText("SIGSEGV");
  await expect(panel.locator(".class")).toContainText(/^Write near null/);
  await expect(panel.locator(".frame.hashed .function")).toHaveText(["copy_name", "read_record", "main"]);
  await expect(panel.locator("mark")).toContainText("buffer[0] = 0; /* the planted fault */");
  await panel.getByRole("button", { name: "read_record" }).click();
  await expect(panel.locator("mark")).toContainText("copy_name(is_too_long");
  await panel.getByText("Registers").click();
  await expect(panel.locator(".registers dt").getByText(/^(rsp|sp)$/)).toBeVisible();

  const callout = page.getByRole("region", { name: "Answer" }).locator(".other-causes");
  await expect(callout).toContainText(/^A second cause.*5 other bits, at 0x07d0/);
  await expect(callout).toBeInViewport();
  const cause = panel.locator(".card", { hasText: "5 bits that give the same crash" });
  await expect(cause).toContainText("0x07d0");
  const withOneBit = await page.evaluate(async () => {
    const { causeCard } = await import("www/views/causes.js");
    return JSON.stringify(causeCard({ bits: 1, survivors: [], unlisted: 0 }, 0));
  });
  expect(withOneBit).toMatch(/"1 bit".* that gives the same crash/);
  await button(cause, "Try it").click();
  await expect(verdict(page)).toHaveText("Same crash");

  const other = panel.locator(".card", { hasText: "SIGABRT in read_record" });
  await button(other, "Frames").click();
  await expect(other.locator(".frame.hashed .function")).toHaveText(["read_record", "main"]);
  await expectAccessible(page);
  await button(other, "Minimize").click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText(/^1 of \d+ bits? causes SIGABRT/);
  await expect(survivorRows(page)).toHaveText([/0x02bc/]);
  await finished(page);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download result").click(),
  ]);
  expect(download.suggestedFilename()).toMatch(/^crash-other-crash-\w{8}\.min\.rec$/);
});

test("a sanitizer's report is shown whole", async ({ workshop, visit }) => {
  const page = await visit(
    await workshop.serve("open", "--max-runs", "8", ...workshop.sharedCase("asan-overflow")),
  );
  await expect(page.getByLabel("Sanitizer report")).toContainText("AddressSanitizer");
  await expect(page.locator(".kind")).toContainText("buffer-overflow");
  await expectNothingCut(page);
  await button(page.locator("details", { hasText: "Sanitizer report" }), "Enlarge").click();
  await expect(page.getByRole("dialog")).toContainText(/ERROR: AddressSanitizer[^]*SUMMARY/);
});

test("an uncaught exception shows the runtime's frames with their source", async ({ workshop, visit }) => {
  const [seed, crash] = [workshop.write("seed", "vrapped 1"), workshop.write("crash", "wrapped 7")];
  const target = ["/usr/bin/python3", join(ROOT, "tests/targets/traces.py"), "@@"];
  const page = await finished(
    await visit(await workshop.serve("open", "--seed", seed, "--crash", crash, "--", ...target)),
  );
  const panel = page.getByRole("tabpanel", { name: "Crash" });
  await expect(panel.locator(".kind")).toHaveText("uncaught ValueError");
  await expect(panel.locator(".frame.hashed .function").first()).toHaveText("left");
  await expect(panel.locator("mark")).toContainText("return TABLE[number]");
});
