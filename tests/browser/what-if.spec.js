// Editing bytes, and going on from what an edit finds.

import { SMALL } from "./support/layout.js";
import {
  button,
  byteAt,
  expect,
  explained,
  finished,
  goTo,
  headline,
  survivorRows,
  test,
  verdict,
} from "./support/test.js";
import { FLAGS, LENGTH } from "./support/workshop.js";

const selected = (page) => page.locator(".hex .result .bytes .selected");

test("in the demo, a Keep box leaves its neighbour alone, and a step's bytes come into sight", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("demo"), SMALL));
  await explained(page);
  const step = page.locator(".trail tbody tr", { hasText: "wav->channels = le16" });
  await step.click();
  await expect(byteAt(page, "result", 0x16)).toBeInViewport({ ratio: 1 });
  await expect(step).toBeInViewport({ ratio: 0.9 });
  // Nothing lies over either.
  for (const it of [byteAt(page, "result", 0x16), step]) await it.click({ trial: true });

  const boxes = page.getByLabel("Keep the change at 0x0022");
  await byteAt(page, "result", 0x22).click();
  await page.keyboard.type("30");
  await expect(boxes.first()).not.toBeChecked();
  await boxes.last().uncheck();
  await expect(byteAt(page, "result", 0x22)).toHaveText("10");
  await expect(boxes.first()).not.toBeChecked();

  await page.getByLabel("Session name").fill("Too many channels");
  await page.keyboard.press("Enter");
  await expect(page.locator("uf-crash .copyable").first()).toContainText("Too-many-channels.min.wav");
});

test("typing goes on to the next byte, and starts at the byte that is shown", async ({ workshop, visit }) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  await goTo(page, 16);
  for (let step = 0; step < 3; step++) await page.keyboard.press("Shift+ArrowRight");
  await expect(selected(page)).toHaveCount(4);
  await expect(page.locator("uf-byte h3.code")).toHaveText("0x0010");
  await page.keyboard.type("c0ffee");
  for (const [index, digits] of ["c0", "ff", "ee", "13"].entries())
    await expect(byteAt(page, "result", 16 + index)).toHaveText(digits);
  await expect(selected(page)).toHaveAttribute("data-column", "19");
});

test("an edit does not wait for the hang of the one before", async ({ workshop, visit }) => {
  const args = workshop.record({ held: true });
  workshop.release();
  const page = await finished(await visit(await workshop.serve("open", "--jobs", "1", ...args)));
  await explained(page);
  workshop.hold();
  await goTo(page, LENGTH);
  await page.keyboard.type("33");
  await expect.poll(() => workshop.heldRuns).toBe(1);
  // That run waits for as long as the gate is there, and the next few get through.
  workshop.write("gate", "");
  await page.getByLabel("Keep the change at 0x0064").check();
  await page.getByLabel("Keep the change at 0x02bc").uncheck();
  await expect(verdict(page)).toHaveText("No crash exit 0");
});

for (const finder of ["a what-if", "a sweep"]) {
  test(`a crash that ${finder} finds can be opened and minimized`, async ({ workshop, visit }) => {
    const page = await finished(await visit(await workshop.serve("open", ...workshop.record()), SMALL));
    await survivorRows(page).last().getByRole("checkbox").uncheck();
    await expect(byteAt(page, "result", FLAGS)).toHaveText("00");
    await goTo(page, LENGTH);
    await expect(selected(page)).toHaveAttribute("data-column", `${LENGTH}`);
    if (finder === "a sweep") await button(page, "Try all 256 values").click();
    else await page.keyboard.type("31");
    await button(page.locator(".what-if, .sweep li", { hasText: "SIGILL" }), "Open the crash").click();
    const card = page.locator(".card", { hasText: "SIGILL" });
    await expect(card.locator(".frame").first()).toContainText("skip_reserved");
    await expect(button(card, "Minimize")).toBeInViewport();
    await button(card, "Minimize").click();
    await expect(headline(page)).toContainText(/^2 of 2 bits cause SIGILL in skip_reserved/);
  });
}

test("an opened crash stays in sight while guesses arrive above it, until the analyst acts", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record()), SMALL));
  await explained(page);
  await survivorRows(page).last().getByRole("checkbox").uncheck();
  await expect(byteAt(page, "result", FLAGS)).toHaveText("00");
  await goTo(page, LENGTH);
  await page.keyboard.type("31");
  await button(page.locator(".what-if", { hasText: "SIGILL" }), "Open the crash").click();
  const minimize = button(page.locator(".card", { hasText: "SIGILL" }), "Minimize");
  await expect(minimize).toBeInViewport();
  // This stands for guesses that come late, which no test can time.
  const arrive = (count) =>
    page.evaluate(async (count) => {
      const { state } = await import("www/model/state.js");
      const { explanation } = state.report;
      const suspects = Array(count).fill(explanation.suspects[0]);
      // The browser's own anchoring follows the card only where that is the first thing in sight.
      document.querySelector("uf-crash").style.overflowAnchor = "none";
      state.report = { ...state.report, explanation: { ...explanation, sure: false, suspects } };
      for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
    }, count);
  await arrive(20);
  await expect(minimize).toBeInViewport();
  await page.keyboard.press("Shift");
  await arrive(40);
  await expect(minimize).not.toBeInViewport();
});

test("a trail that cannot be had is not offered again", async ({ workshop, visit }) => {
  const [seed, crash] = ["good", "gbod"].map((text) => workshop.write(text, text));
  const script = ["--script", "--", "sh", "-c", 'grep -q b "$0"', "@@"];
  const page = await finished(
    await visit(await workshop.serve("open", "--seed", seed, "--crash", crash, ...script)),
  );
  await expect(page.locator("uf-trail")).toContainText("There is none");
  await expect(button(page, "Try again")).toHaveCount(0);
  await expect(page.locator(".class")).toContainText("The script found the file interesting.");
});
