import { SMALL, expectNothingCut } from "./support/layout.js";
import { button, expect, explained, finished, test } from "./support/test.js";

async function minimizeText(workshop, visit, seed, crash, ...flags) {
  const files = ["--seed", workshop.write("seed.txt", seed), "--crash", workshop.write("crash.txt", crash)];
  const link = await workshop.serve("open", ...flags, ...files, "--", workshop.compile("markup"), "@@");
  return finished(await visit(link, SMALL));
}

test("long source lines wrap, in the crash and in the trail", async ({ workshop, visit }) => {
  const page = await finished(await visit(await workshop.serve("demo"), SMALL));
  await explained(page);
  await expect(page.locator(".source > *")).toHaveCount(7);
  await expectNothingCut(page);
  await button(page.locator(".frames"), "Enlarge").click();
  await expect(page.getByRole("dialog").locator(".source > *")).toHaveCount(11);
});

test("a long line shows the place where it changes, and fits", async ({ workshop, visit }) => {
  const line = (middle) => `first\n${"x".repeat(300)}${middle}${"y".repeat(300)}\nlast\n`;
  const page = await minimizeText(workshop, visit, line("ab"), line("! "), "--unit", "line");
  await expect(page.locator(".survivors ins")).toHaveText(["! ", "! "]);
  await expectNothingCut(page);
});

test("survivors on one line each show their own change, and a short search has a readable chart", async ({
  workshop,
  visit,
}) => {
  const page = await minimizeText(workshop, visit, "say hello#$there\n", "say hello! there\n");
  await expect(page.locator(".value del")).toHaveText(["#", "$"]);
  await expect(page.locator(".value ins")).toHaveText(["!", " "]);
  await expect(page.locator(".whole-line .ins")).toContainText("say hello! there");

  const sizes = page.locator(".chart .sizes text");
  await expect(sizes).toHaveText(["1", "2"]);
  const [one, two] = await sizes.evaluateAll((labels) =>
    labels.map((label) => label.getBoundingClientRect().y),
  );
  expect(one - two).toBeGreaterThan(50);
});
