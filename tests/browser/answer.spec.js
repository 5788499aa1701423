import { readFileSync } from "node:fs";
import {
  button,
  byteAt,
  downloaded,
  expect,
  expectAccessible,
  finished,
  goTo,
  survivorRows,
  test,
  writeNote,
} from "./support/test.js";

test("the demo gives the same file in the page as headless, and its answer comes first", async ({
  workshop,
  visit,
}) => {
  const report = JSON.parse(
    workshop.run("demo", "--headless", "--json", "--rng-seed", "7", "-o", "headless.wav"),
  );
  const link = await workshop.serve("demo", "--rng-seed", "7");
  const page = await finished(await visit(link, { viewport: { width: 1024, height: 768 } }));

  expect(await downloaded(page, button(page, "Download result"))).toEqual(
    readFileSync(workshop.path("headless.wav")),
  );
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(report.answer);
  await expect(page.getByRole("heading", { level: 1 })).toBeInViewport({ ratio: 1 });
  for (const { field } of report.survivors) {
    const group = page.locator(".survivors tbody", { has: page.getByText(field.name, { exact: true }) });
    await expect(group).toBeInViewport();
    await expect(group.locator(".value")).toHaveText(`${field.before} → ${field.after}`);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(1024);
  expect(page.url()).not.toContain("token");
  await expectAccessible(page);
});

test("each survivor says what happens without it, and missing names are explained", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  await expect(page.getByRole("heading", { level: 1 })).toContainText(
    "2 of 302 bits cause SIGSEGV in copy_name",
  );
  await expect(survivorRows(page)).toHaveText([
    /0x0064.*20 → a0Another crash SIGABRT/,
    /0x02bc.*00 → 04No crash exit 0/,
  ]);
  await expect(survivorRows(page).first().getByRole("img")).toHaveAccessibleName("bit 7");
  await expect(page.locator("uf-survivors .aside")).toContainText(/fq/i);
});

test("a text file shows lines before and after, and gaps where bytes come and go", async ({
  workshop,
  visit,
}) => {
  const seed = workshop.write(
    "seed.txt",
    Buffer.from("first line\nun caf\xe9 tr\xe8s sucr\xe9\nlast line\n", "latin1"),
  );
  const crash = workshop.write(
    "crash.txt",
    Buffer.from("line\nun caf\xe9! tr\xe8s sucr\xe9\nlast line\n", "latin1"),
  );
  const link = await workshop.serve(
    "open",
    "--seed",
    seed,
    "--crash",
    crash,
    "--",
    workshop.compile("markup"),
    "@@",
  );
  const page = await finished(await visit(link));

  await expect(survivorRows(page)).toHaveText([/line 2.* 2:8.*1 byte inserted/]);
  await expect(page.locator(".survivors .line")).toHaveText(["un caf� tr�s sucr�", "un caf�! tr�s sucr�"]);
  await expect(page.getByText("it is not valid UTF-8")).toBeVisible();
  await expect(page.locator(".survivors ins")).toHaveText("!");
  await expect(byteAt(page, "seed", 18)).toHaveClass(/gap/);
  await expect(byteAt(page, "result", 18)).toHaveText("21");
  await expect(byteAt(page, "result", 0)).toHaveClass(/reverted/);

  await goTo(page, 20);
  await expect(byteAt(page, "seed", 21)).toHaveClass(/selected/);
  await expect(page.locator("uf-byte")).toContainText("0x0015 in the result");
  await byteAt(page, "result", 18).click();
  await expect(page.locator(".readings tbody tr").first().locator("td")).toHaveText(["–", "33"]);
  await byteAt(page, "seed", 0).click();
  await page.keyboard.press("t");
  await expect(page.locator(".readings tbody tr").first().locator("td")).toHaveText(["102", "–"]);
  await expectAccessible(page);
});

test("without a seed, the crash file lies beside what is kept of it", async ({ workshop, visit }) => {
  const crash = workshop.write("crash.txt", "private words! and more");
  const page = await finished(
    await visit(await workshop.serve("open", "--crash", crash, "--", workshop.compile("markup"), "@@")),
  );
  await expect(page.getByRole("heading", { level: 1 })).toContainText("2 of 23 bytes");
  await expect(survivorRows(page)).toHaveText([/0x000d.*2 bytes kept21 20!/]);
  await expect(byteAt(page, "crash", 0)).toHaveText("70");
  await expect(byteAt(page, "result", 0)).toHaveClass(/gap reverted/);
  await expect(byteAt(page, "result", 13)).toHaveClass(/survivor/);
});

test("a survivor in an archive names its member, and offsets count from there", async ({
  workshop,
  visit,
}) => {
  const seed = workshop.zip("seed.zip", { "a.txt": "first member", "b.txt": "Hello, world" });
  const crash = workshop.zip("crash.zip", { "a.txt": "First member", "b.txt": "Hello! world" });
  const link = await workshop.serve(
    "open",
    "--seed",
    seed,
    "--crash",
    crash,
    "--",
    workshop.compile("markup"),
    "@@",
  );
  const page = await finished(await visit(link));
  await expect(survivorRows(page).first()).toContainText(/b\.txt.*0x0005/);
  await page.keyboard.press("n");
  await expect(page.getByLabel("Where offsets count from")).toHaveValue("b.txt");
  await writeNote(page, "The comma");
  await expect(page.locator(".note .byline .link")).toHaveText("0x0005 of b.txt");
  await goTo(page, 0);
  await expect(page.locator(".hex .seed .bytes .selected.starts-member")).toHaveText("48");
});

test("a result that crashes much less often comes with a reliable file", async ({ workshop, visit }) => {
  const [seed, crash] = [0, 1].map((byte) => workshop.write(`file-${byte}`, Buffer.alloc(16, byte)));
  const target = [workshop.compile("../../targets/rarer"), "@@"];
  const flags = ["--effort=thorough", "--jobs=1", "--rng-seed=1", "--seed", seed, "--crash", crash];
  const page = await finished(await visit(await workshop.serve("open", ...flags, "--", ...target)));
  await expect(page.locator(".figures")).toContainText(/a file with \d bits in \d+ of 100 runs/);
  const file = await downloaded(page, button(page, "Download reliable file"));
  expect([...file.subarray(0, 3)]).toEqual([1, 1, 1]);
});

test("a flaky crash shows its rate", async ({ workshop, visit }) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.sharedCase("flaky"))));
  await expect(page.locator(".figures")).toContainText(
    /flaky: crashed in \d+ of \d+ runs, the result in \d+ of \d+ runs/,
  );
});
