import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import {
  button,
  byteAt,
  expect,
  expectAccessible,
  exported,
  finished,
  invite,
  survivorRows,
  test,
} from "./support/test.js";
import { FLAGS, LENGTH } from "./support/workshop.js";

test("every export downloads, and the session file opens read-only without its target", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  await page.getByRole("tab", { name: "Notes" }).click();
  await page.getByLabel("New note").fill("Check the length first");
  await button(page, "Add note").click();
  await expect(page.locator(".note")).toHaveCount(1);

  const expected = readFileSync(workshop.path("seed.rec"));
  [expected[LENGTH], expected[FLAGS]] = [0xa0, 4];
  expect(await exported(page, "Minimized file")).toEqual(expected);
  expect(String(await exported(page, "Patch list"))).toMatch(/20\b.*\ba0/);
  expect(JSON.parse(await exported(page, "JSON")).survivors).toMatchObject([
    { offset: LENGTH, bit: 7 },
    { offset: FLAGS, bit: 2 },
  ]);
  expect(String(await exported(page, "Markdown"))).toContain("Check the length first");

  expect(String(await exported(page, "Regression test"))).toMatch(/^PK/);

  const file = workshop.write("shared.unflip", await exported(page, "Session file"));
  const colleague = await finished(await visit(await workshop.serve("open", file)));
  await expect(button(colleague, "Search again…")).toBeDisabled();
  await colleague.getByRole("tab", { name: "Notes" }).click();
  await expect(colleague.locator(".note")).toContainText("Check the length first");
  await expect(colleague.getByLabel("New note")).toHaveCount(0);
});

test("the HTML report opens offline with the same views", async ({ workshop, visit }) => {
  workshop.run("minimize", "--report", "report.html", "-o", "min.rec", ...workshop.record({ size: 2 ** 20 }));
  const page = await finished(
    await visit(pathToFileURL(workshop.path("report.html")).href, { offline: true }),
  );
  await expect(page.getByRole("heading", { level: 1 })).toContainText("2 of 302 bits cause SIGSEGV");
  await expect(page.locator("uf-crash mark")).toContainText("the planted fault");
  await expectAccessible(page);

  await survivorRows(page).last().click();
  await expect(byteAt(page, "result", FLAGS)).toHaveText("04");
  await expect(page.locator(".bit-table")).toContainText("Result0000010004");
  await page.getByRole("slider").fill("0");
  await expect(page.locator("svg.map")).toHaveAccessibleName(/with 302 bits left/);
  await page.locator("#hex").press("End");
  await expect(page.getByText("The report carries only the bytes around each survivor.")).toBeVisible();
});

test("markup in names, lines, output, frames and notes stays text, live and in the report", async ({
  workshop,
  visit,
}) => {
  const markup = (place) => `<img src=x onerror=alert('${place}')>`;
  const line = `</script>! </noscript><!--${markup("line")}`;
  const seed = workshop.write("seed.txt", `${line.replace("!", "a")}\n`);
  const crash = workshop.write(markup("name"), `${line}\n`);
  const link = await workshop.serve(
    "open",
    "--seed",
    seed,
    "--crash",
    crash,
    "--",
    workshop.compile("markup"),
    markup("argument"),
    "@@",
  );
  const owner = await finished(await visit(link));
  const guest = await visit(await invite(owner, markup("label")));
  await guest.getByRole("button", { name: "People" }).click();
  await guest.getByLabel("Your name").fill("<img src=x onerror=alert(1)>");
  await guest.keyboard.press("Enter");
  await expect(button(owner, "Follow <img src=x onerror=alert(1)>")).toBeVisible();
  await guest.getByRole("tab", { name: "Notes" }).click();
  await guest.getByLabel("New note").fill(markup("note"));
  await button(guest, "Add note").click();
  await expect(owner.locator(".note")).toHaveCount(1);

  const file = workshop.write("report.html", await exported(owner, "HTML report"));
  const report = await finished(await visit(pathToFileURL(file).href));
  for (const page of [owner, report]) {
    await expect(page).toHaveTitle(`${markup("name")} · unflip`);
    await expect(page.locator(".survivors .line.ins")).toHaveText(line);
    await expect(page.locator(".frame .place").first()).toContainText(markup("frame"));
    await expect(page.locator("uf-crash")).toContainText(line);
    await expect(page.locator(".note .text")).toHaveText(markup("note"));
    await expect(page.locator("img")).toHaveCount(0);
  }
});
