import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import {
  button,
  byteAt,
  expect,
  expectAccessible,
  finished,
  goTo,
  invite,
  noteTexts,
  standing,
  test,
  writeNote,
} from "./support/test.js";
import { LENGTH } from "./support/workshop.js";

test("three people share notes, and another tab takes over when the driver closes mid-search", async ({
  workshop,
  visit,
}) => {
  const link = await workshop.serve("open", ...workshop.record({ held: true }));
  const driver = await visit(link);
  await expect(driver.locator(".figures")).toContainText("in this tab");
  const [second, guest] = [await visit(link), await visit(await invite(driver, "Reviewer"))];
  await expect(guest.locator(".figures")).toContainText("in Owner's tab");
  await expect(button(guest, "Pause")).toBeDisabled();
  await expect(button(guest, "Share")).toHaveCount(0);

  await writeNote(driver, "On the session");
  await byteAt(guest, "seed", LENGTH).click();
  await writeNote(guest, "On a byte");
  await second.getByRole("button", { name: "read_record" }).click();
  await writeNote(second, "On a frame");
  for (const page of [driver, second, guest]) {
    await expect(noteTexts(page)).toHaveText(["On the session", "On a byte", "On a frame"]);
    await expect(page.locator(".note .byline .link")).toHaveText(["0x0064", "frame 1 (read_record)"]);
  }
  await expect(byteAt(second, "seed", LENGTH)).toHaveClass(/watched.*noted/);

  await expect(button(guest, "Edit")).toHaveCount(1);
  await button(guest, "Edit").click();
  await guest.getByLabel("Edit the note").fill("A length");
  await button(guest, "Save").click();
  await button(second.locator(".note", { hasText: "On a frame" }), "Delete").click();
  await second.getByLabel("Status").selectOption("investigating");
  await expect(guest.getByLabel("Status")).toHaveValue("investigating");
  await expectAccessible(guest);

  await driver.close();
  await expect(second.locator(".figures")).toContainText("in this tab");
  workshop.release();
  for (const page of [second, guest]) {
    await finished(page);
    await expect(noteTexts(page)).toHaveText(["On the session", "A length"]);
  }
  await expect(guest.getByRole("checkbox")).toHaveCount(0);

  await button(guest, "Follow Owner").click();
  await goTo(second, 4000);
  await expect(byteAt(guest, "seed", 4000)).toHaveClass(/selected/);

  await button(second, "Share").click();
  await button(second, "Revoke").click();
  await expect(guest.getByRole("alert")).toContainText("revoked");
  await expect(guest.locator("body")).not.toContainText(/A length|read_record|crash\.rec/);
  await expect(guest).toHaveTitle("unflip");
});

test("a search that continues on the runner outlives its tab", async ({ workshop, visit }) => {
  const owner = await visit(await workshop.serve("open", ...workshop.record({ held: true })));
  const guest = await visit(await invite(owner, "Watcher"));
  await button(owner, "Continue on the runner").click();
  await expect(guest.locator(".figures")).toContainText("on the runner");
  await owner.close();
  workshop.release();
  await finished(guest);
});

test("a tab reconnects through a tunnel that drops, and finishes its search", async ({ workshop, visit }) => {
  const link = new URL(await workshop.serve("open", ...workshop.record({ held: true })));
  const [port, sockets] = [link.port, []];
  let isUp = true;
  const tunnel = createServer((near) => {
    if (!isUp) return near.destroy();
    const far = connect(port, "127.0.0.1");
    sockets.push(near, far);
    for (const socket of [near, far]) socket.on("error", () => socket.destroy());
    near.pipe(far).pipe(near);
  });
  await once(tunnel.listen(0, "127.0.0.1").unref(), "listening");
  link.port = tunnel.address().port;

  const page = await visit(link.href);
  await expect(page.locator("uf-chart .caption")).toContainText(/\d+ tried/);
  await byteAt(page, "seed", LENGTH).click();
  isUp = false;
  sockets.forEach((socket) => socket.destroy());
  await expect(page.getByRole("alert")).toContainText("Reconnecting");
  await expect(standing(page)).toHaveText("Disconnected");
  isUp = true;
  workshop.release();
  await finished(page);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(byteAt(page, "result", LENGTH)).toHaveClass(/survivor selected/);
  tunnel.close();
});

test("the list has every stored session, with its name and status", async ({ workshop, visit }) => {
  workshop.run("demo", "--headless");
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  await page.getByLabel("Session name").fill("Name overflow");
  await page.getByLabel("Status").focus();
  await page.getByLabel("Status").selectOption("reported");
  await expect(page).toHaveTitle("Name overflow · unflip");
  await button(page, "Sessions").click();
  await expect(page.locator(".sessions tbody tr")).toHaveCount(2);
  await expectAccessible(page);
  await page.getByLabel("Filter by status").selectOption("reported");
  await expect(page.locator(".sessions tbody tr")).toHaveText([
    /Name overflowSIGSEGV in copy_name.*302 → 2.*Reported/,
  ]);
  await page.getByLabel("Filter by status").selectOption("");
  await button(page, "crash.wav").click();
  await expect(page).toHaveTitle("crash.wav · unflip");
  await finished(page);
});

test("the list has buckets that are not minimized yet, and follows the triage", async ({
  workshop,
  visit,
}) => {
  const { seed, crash } = workshop.recordFiles();
  mkdirSync(workshop.path("seeds"));
  copyFileSync(seed, workshop.path("seeds/seed"));
  const target = ["--", workshop.compile("record"), "@@"];
  const triage = (...flags) =>
    workshop.run("triage", crash, "--seeds", "seeds", "-o", "bugs", ...flags, ...target);
  triage("--per-bucket", "0");
  const page = await visit(await workshop.serve("open", "bugs"));
  const rows = page.locator(".sessions tbody tr");
  await expect(rows).toHaveText([/crash.rec.*SIGSEGV.*Not minimized yet/]);
  await expect(rows.getByRole("button")).toBeDisabled();
  triage();
  await rows.getByRole("button").click();
  await finished(page);
});

test("a campaign's buckets can be sorted and filtered, and each opens as a session", async ({
  workshop,
  visit,
}) => {
  const { seed, crash } = workshop.recordFiles();
  for (const folder of ["crashes", "seeds"]) mkdirSync(workshop.path(folder));
  copyFileSync(seed, workshop.path("seeds/seed"));
  workshop.write("crashes/long-1", readFileSync(crash));
  workshop.write("crashes/long-2", readFileSync(crash).fill(1, 4000));
  workshop.write("crashes/short", readFileSync(crash).fill(0x20, LENGTH, LENGTH + 1));
  workshop.run("triage", "crashes", "--seeds", "seeds", "-o", "bugs", "--", workshop.compile("record"), "@@");

  const page = await visit(await workshop.serve("open", "bugs"));
  const rows = page.locator(".sessions tbody tr");
  await expect(page.locator(".sessions")).toContainText("3 crash files in 2 buckets");
  await expect(rows).toHaveText([/SIGSEGV/, /SIGABRT/]);
  await button(page, "Bits").click();
  await expect(rows).toHaveText([/SIGABRT/, /SIGSEGV/]);
  await page.getByLabel("Filter", { exact: true }).fill("copy_name");
  await expect(rows).toHaveText([/SIGSEGV/]);
  await rows.getByRole("button").click();
  await finished(page);
  await writeNote(page, "One bug");
  await page.goBack();
  await expect(rows.first().locator('[data-column="Notes"]')).toHaveText("1");
});
