// Going on after the runner stops, by the very command that the page shows, and after other setbacks.

import { mkdirSync, readFileSync, rmSync } from "node:fs";
import {
  button,
  downloaded,
  expect,
  finished,
  minimizeFiles,
  shownCommand,
  standing,
  test,
} from "./support/test.js";
import { FLAGS, LENGTH } from "./support/workshop.js";

/** The seed with only the two needed changes. */
const minimized = (workshop) =>
  Object.assign(readFileSync(workshop.path("seed.rec")), { [LENGTH]: 0xa0, [FLAGS]: 4 });

test("a search that was stopped with nothing reverted goes on, and its output is no input", async ({
  workshop,
  visit,
}) => {
  const args = ["-o", "out.rec", "--max-runs", "2", ...workshop.record()];
  const page = await visit(await workshop.serve("open", ...args));
  await expect(standing(page)).toHaveText("Stopped early");
  await workshop.stopRunners();
  expect(readFileSync(workshop.path("out.rec"))).toEqual(readFileSync(workshop.path("crash.rec")));

  await page.goto(await workshop.serveAgain(await shownCommand(page)));
  await finished(page);
  expect(readFileSync(workshop.path("out.rec"))).toEqual(minimized(workshop));
  await workshop.stopRunners();
  expect(() => workshop.run("minimize", workshop.sessionId, "-o", "crash.rec")).toThrow(/never modified/);
});

for (const place of ["in the session", "in the list"]) {
  test(`files that were picked in the page keep their output and target, ${place}`, async ({
    workshop,
    visit,
  }) => {
    const target = ["--timeout", "170", "--", workshop.compile("record"), "@@", workshop.write("gate", "")];
    const page = await visit(await workshop.serve("open", "-o", "my out.rec", ...target));
    await minimizeFiles(page, workshop.recordFiles());
    await expect(page.locator("uf-chart .caption")).toContainText(/\d+ tried/);
    if (place === "in the list") await button(page, "Sessions").click();
    await workshop.stopRunners("SIGKILL");
    workshop.release();

    await page.goto(await workshop.serveAgain(await shownCommand(page)));
    if (place === "in the list")
      for (const name of ["crash.rec", "Continue"]) await button(page, name).click();
    await finished(page);
    expect(readFileSync(workshop.path("my out.rec"))).toEqual(minimized(workshop));
    await button(page, "Sessions").click();
    await expect(page.locator(".starter")).toContainText("record @@");
  });
}

test("a runner that is suspended while it compares the files is noticed", async ({ workshop, visit }) => {
  const { seed, crash } = workshop.recordFiles();
  const target = ["--timeout", "170", "--", workshop.compile("record"), "@@", workshop.path("gate")];
  const page = await visit("about:blank");
  let heartbeats = 0;
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => (heartbeats += payload === '{"type":"pong","id":0}')),
  );
  await page.goto(await workshop.serve("open", ...target));

  // Choosing among seeds runs the target, which is held back.
  mkdirSync(workshop.path("seeds"));
  workshop.write("seeds/one", readFileSync(seed));
  workshop.hold();
  await page.getByLabel("or a folder of seeds").setInputFiles(workshop.path("seeds"));
  await page.getByLabel("Crash file", { exact: true }).setInputFiles(crash);
  await button(page, "Minimize").click();
  await expect(button(page, "Comparing…")).toBeVisible();
  const before = heartbeats;
  await expect.poll(() => heartbeats).toBeGreaterThan(before);

  process.kill(workshop.runnerId, "SIGSTOP");
  await expect(page.getByRole("alert")).toContainText("The runner does not answer");
  process.kill(workshop.runnerId, "SIGCONT");
  workshop.release();
  await finished(page);
});

test("a result that cannot be written is still a result, and is offered", async ({ workshop, visit }) => {
  mkdirSync(workshop.path("results"));
  const page = await visit(
    await workshop.serve("open", "-o", "results/out", ...workshop.record({ held: true })),
  );
  await expect(standing(page)).toHaveText("Searching");
  rmSync(workshop.path("results"), { recursive: true });
  workshop.release();
  await finished(page);
  await expect(page.locator(".notices")).toContainText(
    /Cannot write "results\/out".* the page can download it/,
  );
  expect(await downloaded(page, button(page, "Download result"))).toEqual(minimized(workshop));
  expect(await workshop.stopRunners()).toEqual([1]);
});

test("files that were given the wrong way round are remembered, and can be swapped", async ({
  workshop,
  visit,
}) => {
  const { seed, crash } = workshop.recordFiles();
  const page = await visit(await workshop.serve("open", "--", workshop.compile("record"), "@@"));
  await page.getByLabel("Smallest piece").selectOption("byte");
  await minimizeFiles(page, { seed: crash, crash: seed });
  await expect(standing(page)).toHaveText("Failed");
  await expect(page.locator(".controls button")).toHaveCount(0);

  await button(page, "Choose other files").click();
  await expect(page.locator(".drop code")).toHaveText([/^crash.rec/, /^seed.rec/]);
  await expect(page.getByLabel("Smallest piece")).toHaveValue("byte");
  await page.goBack();
  await button(page, "Swap the files and minimize").click();
  await finished(page);
  await expect(page.locator("h1")).toContainText(/^2 of \d+ bytes/);
});
