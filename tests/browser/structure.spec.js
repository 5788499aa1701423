import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SMALL } from "./support/layout.js";
import {
  button,
  byteAt,
  expect,
  expectAccessible,
  finished,
  goTo,
  survivorRows,
  test,
  verdict,
} from "./support/test.js";
import { ROOT } from "./support/workshop.js";

test("sums are marked as recomputed, and a what-if recomputes them unless told not to", async ({
  workshop,
  visit,
}) => {
  const cases = join(ROOT, "tests/structured");
  execFileSync(join(cases, "build"), [workshop.folder, "crc-records"]);
  const files = ["seed", "crash"].flatMap((role) => [`--${role}`, join(cases, "crc-records", `${role}.bin`)]);
  const link = await workshop.serve("open", ...files, "--", workshop.path("crc-records"), "@@");
  const page = await finished(await visit(link));

  const fields = page.locator(".more.recomputed button");
  await expect(fields).toHaveText([/^CRC-32 at/, /^CRC-32 at/, "CRC-32 at 0x2b03"]);
  await fields.first().click();
  await expect(page.locator(".hex .result .bytes .selected")).toHaveClass(/recomputed/);
  await expect(page.locator("uf-byte .tag")).toHaveText("Recomputed");
  await expectAccessible(page);

  // The last byte of the last record's data is idle, but two sums cover it.
  await goTo(page, 11010);
  await expect(byteAt(page, "result", 11010)).toHaveClass(/selected/);
  await page.keyboard.type("5a");
  await expect(verdict(page)).toHaveText(/same crash/i);
  await page.getByLabel("Recompute sums and lengths").uncheck();
  await expect(verdict(page)).toHaveText(/exit/i);

  // The box goes with the what-if, and so does its effect.
  await button(page, "Back to the result").click();
  await goTo(page, 11010);
  await expect(byteAt(page, "result", 11010)).toHaveClass(/selected/);
  await button(page, "Try all 256 values").click();
  await expect(page.locator(".sweep li")).toHaveText(["Same crash 0x00–0xff (0–255)"]);
});

test("in a PNG, offsets say whether they count in the file or in its stream", async ({ workshop, visit }) => {
  const cases = join(ROOT, "tests/structured");
  execFileSync(join(cases, "build"), [workshop.folder, "png-pixels"]);
  const files = ["seed", "crash"].flatMap((role) => [`--${role}`, join(cases, "png-pixels", `${role}.png`)]);
  const link = await workshop.serve("open", ...files, "--", workshop.path("png-pixels"), "@@");
  const page = await finished(await visit(link, SMALL));
  await expect(page.locator("uf-survivors .heading")).toContainText(/the changes lie inside zlib stream/);
  const [part, place] = [page.getByLabel("Where offsets count from"), page.locator("uf-byte h3.code")];

  const field = page.locator(".more.recomputed button", { hasText: "CRC-32" }).first();
  const [, offset] = /at (\w+) of the file$/.exec(await field.textContent());
  const chunks = readFileSync(files[1]).subarray(0, Number(offset) + 12);
  expect(chunks.subarray(-4).toString(), "the next chunk's type follows a CRC").toMatch(/^I(DAT|END)$/);
  await field.click();
  await expect(place).toHaveText(offset);
  await expect(part).toHaveValue("");

  await survivorRows(page).first().click();
  await expect(part).toHaveValue(/^zlib stream/);
  await goTo(page, 5);
  await expect(page.locator("uf-byte .aside")).toContainText("zlib stream");
  await expect(place).toHaveText("0x0005");
  await part.selectOption("");
  await goTo(page, offset);
  await expect(page.locator("uf-byte .aside")).toContainText("CRC-32");
  await expect(place).toHaveText(offset);
});

test("with no seed, bytes that fill space are told from those that matter, and each counts once", async ({
  workshop,
  visit,
}) => {
  const bytes = Buffer.alloc(100_000, "filler");
  [bytes[33_333], bytes[99_990]] = Buffer.from("BX");
  execFileSync("cc", ["-g", "-o", workshop.path("target"), join(ROOT, "tests/targets/two_offsets.c")]);
  const crash = workshop.write("crash", bytes);
  const page = await finished(
    await visit(await workshop.serve("open", "--crash", crash, "--", workshop.path("target"), "@@")),
  );

  await expect(page.locator("h1")).toContainText(/^2 of 100,000 bytes cause .* 99,989 more only fill space/);
  const whole = page.getByRole("group", { name: "The result, 99,991 bytes" });
  await expect(whole).toHaveText("[33,333 bytes]B[66,656 bytes]X");
  await expect(whole.locator("mark")).toHaveText(["B", "X"]);
  await expect(survivorRows(page)).toHaveCount(2);
  await page.keyboard.press("n");
  await expect(byteAt(page, "result", 33_333)).toHaveClass(/survivor/);
  await expect(byteAt(page, "result", 33_334)).toHaveClass(/placeholder/);
  await survivorRows(page).first().getByRole("checkbox").uncheck();
  await expect(page.locator(".what-if")).toContainText("1 byte toggled");
});

test("a result that is text is shown whole and as text, with the bytes that matter marked", async ({
  workshop,
  visit,
}) => {
  execFileSync("cc", ["-g", "-o", workshop.path("target"), join(ROOT, "tests/targets/tagged_text.c")]);
  const crash = workshop.write("crash", "Some prose, <b>hey! and more of it.\n");
  const page = await finished(
    await visit(await workshop.serve("open", "--crash", crash, "--", workshop.path("target"), "@@")),
  );

  const whole = page.getByRole("group", { name: "The result, 7 bytes" });
  await expect(whole).toHaveText("<b>000!");
  await expect(whole.locator("mark")).toHaveText(["<b>", "!"]);
  await expect(whole.getByTitle("Only fills space")).toHaveText("000");
  await expectAccessible(page);
});
