import {
  button,
  byteAt,
  expect,
  expectAccessible,
  finished,
  goTo,
  standing,
  survivorRows,
  test,
  verdict,
} from "./support/test.js";
import { FLAGS, LENGTH } from "./support/workshop.js";

test("the hex view works by keyboard, reads a byte every way, and keeps the selection in the address", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  const selected = page.locator(".hex .result .bytes .selected");
  const reading = (name) =>
    page.locator(".readings tr", { has: page.getByText(name, { exact: true }) }).locator("td");

  await page.keyboard.press("n");
  await expect(selected).toHaveText("a0");
  await expect(selected).toHaveClass(/high survivor/);
  await expect(byteAt(page, "seed", LENGTH)).toHaveClass(/space/);
  await expect(byteAt(page, "result", 104)).toHaveClass(/ascii reverted/);
  await expect(page.locator(".bit-table tbody tr")).toHaveText([
    "Seed0010000020",
    "Crash file10100000a0",
    "Result10100000a0",
  ]);
  await expect(reading("i8")).toHaveText(["32", "-96"]);
  await expect(reading("u16")).toHaveText([`${0x6520}`, `${0x65a0}`]);
  await button(page, "Big-endian").click();
  await expect(reading("u64")).toHaveText([`${0x2065666768696a6bn}`, `${0xa065666768696a6bn}`]);
  await expect(reading("f32")).toHaveText(["1.943094e-19", "-1.943094e-19"]);

  await page.keyboard.press("n");
  await expect(selected).toHaveText("04");
  await page.keyboard.press("p");
  await expect(selected).toHaveText("a0");
  await page.keyboard.press("g");
  await page.keyboard.type("0xfa0\n");
  await expect(byteAt(page, "result", 0xfa0)).toHaveClass(/selected/);
  await page.keyboard.press("Shift+ArrowRight");
  await expect(page).toHaveURL(/at=0xfa0-0xfa1$/);
  await page.reload();
  await expect(selected).toHaveCount(2);
  await expect(byteAt(page, "result", 0xfa0)).toBeInViewport();

  await goTo(page, "000020");
  await expect(byteAt(page, "result", 0x20)).toHaveClass(/selected/);
  await goTo(page, "0x5000");
  await expect(page.locator(".toast")).toHaveText("The seed ends before 0x5000.");
});

test("the map jumps where it is clicked, and the chart takes it back to any try", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  const [map, caption] = [page.locator("svg.map"), page.locator("uf-chart .caption")];
  await expect(map).toHaveAccessibleName(/with 2 bits left/);

  const { width } = await map.boundingBox();
  await map.click({ position: { x: (width * FLAGS) / 4096, y: 20 } });
  await expect(byteAt(page, "result", FLAGS)).toHaveClass(/selected/);

  await page.locator("svg.chart").hover({ position: { x: 20, y: 50 } });
  await expect(caption).toHaveText("The crash file: 302 bits");
  await expect(map).toHaveAccessibleName(/with 302 bits left/);
  await page.mouse.move(0, 0);
  await expect(map).toHaveAccessibleName(/with 2 bits left/);

  await page.getByRole("slider").fill("8");
  await expect(caption).toContainText("Try 8:");
  const [, best] = /Best (\d+)/.exec(await caption.textContent());
  await expect(map).toHaveAccessibleName(new RegExp(`with ${best} bits left`));
  await button(page, "Back to now").click();
  await expect(map).toHaveAccessibleName(/with 2 bits left/);
});

test("a toggled change or a typed byte is run at once, and a sweep shows the threshold", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  await page.getByLabel("Keep the change at 0x02bc").uncheck();
  await expect(verdict(page)).toHaveText("No crash exit 0");
  await button(page, "Back to the result").click();

  await goTo(page, 104);
  await expect(byteAt(page, "result", 104)).toHaveClass(/selected/);
  await page.keyboard.press("t");
  await expect(verdict(page)).toHaveText("Same crash");
  await expect(byteAt(page, "result", 104)).toHaveText("69");
  await page.keyboard.press("Escape");

  await survivorRows(page).first().click();
  await button(page, "Flip bit 7, now 1").click();
  await expect(verdict(page)).toContainText("Another crash SIGABRT");
  await byteAt(page, "result", LENGTH).click();
  await page.keyboard.type("41");
  await expect(verdict(page)).toHaveText("Same crash");
  await page.keyboard.press("ArrowLeft");
  await page.getByLabel("Type a byte in hex").fill("40");
  await page.keyboard.press("Enter");
  await expect(verdict(page)).toContainText("Another crash");

  await button(page, "Try all 256 values").click();
  await expect(page.locator(".sweep li")).toHaveText([
    "Same crash 0x41–0xff (65–255)",
    "Another crash SIGABRT in read_record record.c:46 60 values: 0x00–0x30, 0x32, 0x34, 0x36, 0x38–0x3a, 0x3c–0x40 Open",
    "Another crash SIGILL in skip_reserved record.c:35 5 values: 0x31, 0x33, 0x35, 0x37, 0x3b Open",
  ]);
  await expectAccessible(page);
});

test("a file too long for a scroll bar can be browsed while it is searched", async ({ workshop, visit }) => {
  const size = 32 * 2 ** 20;
  const page = await visit(
    await workshop.serve("open", ...workshop.record({ size, noise: 100_000, held: true })),
  );
  await expect(standing(page)).toHaveText("Searching");

  await page.locator("#hex").press("End");
  await expect(byteAt(page, "seed", size - 1)).toHaveText(((size - 1) % 251).toString(16));
  await expect(byteAt(page, "seed", size - 1)).toBeInViewport();
  await goTo(page, 0x1000000);
  await expect(byteAt(page, "seed", 0x1000000)).toBeInViewport();

  // Rows are placed by style, so their order on the screen is not that of the document.
  const topAddresses = () =>
    page.locator(".hex .seed .address").evaluateAll((addresses) =>
      addresses
        .toSorted((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
        .slice(0, 3)
        .map((address) => parseInt(address.textContent, 16)),
    );
  await expect(byteAt(page, "seed", 0x1000000)).not.toBeEmpty();
  await expect(page.locator(".hex .seed .address").first()).toHaveText(/^0/);
  const [top] = await topAddresses();
  await page.locator("#hex").hover();
  await page.mouse.wheel(0, 60);
  await expect.poll(topAddresses).toEqual([3, 4, 5].map((rows) => top + rows * 8));
  await page.locator("#hex").evaluate((scroller) => scroller.scrollTo(0, 0));
  await expect.poll(topAddresses).toEqual([0, 8, 16]);
  expect(await page.locator("*").count()).toBeLessThan(5000);

  workshop.release();
  await finished(page);
  await expect(page.locator(".figures")).toContainText("100,002 → 2 bits");
});
