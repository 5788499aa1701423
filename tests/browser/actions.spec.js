import { SMALL } from "./support/layout.js";
import {
  button,
  byteAt,
  expect,
  explained,
  finished,
  goTo,
  invite,
  noteTexts,
  survivorRows,
  test,
  verdict,
  writeNote,
} from "./support/test.js";
import { FLAGS, LENGTH } from "./support/workshop.js";

const note = (page, text) => page.locator(".note", { hasText: text });

/** With time between the clicks for the first to take effect. */
async function doubleClick(control, hasActed) {
  await control.scrollIntoViewIfNeeded();
  const { x, y } = await control.boundingBox();
  const { mouse } = control.page();
  await mouse.click(x + 5, y + 5);
  await hasActed();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

test("nothing is done twice, and nothing that is being typed is lost", async ({ workshop, visit }) => {
  const owner = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  const guest = await visit(await invite(owner, "Reviewer"));
  await owner.getByRole("tab", { name: "Notes" }).click();

  process.kill(workshop.runnerId, "SIGSTOP");
  await owner.getByLabel("New note").fill("One");
  await button(owner, "Add note").dblclick();
  await owner.getByLabel("New note").press("Control+Enter");
  await owner.keyboard.type(" Two");
  process.kill(workshop.runnerId, "SIGCONT");
  await expect(owner.getByLabel("New note")).toHaveValue("Two");
  await button(owner, "Add note").click();
  await expect(noteTexts(owner)).toHaveText(["One", "Two"]);
  await writeNote(guest, "Three");

  await button(guest, "Edit").click();
  await guest.keyboard.type(" and a half");
  await doubleClick(button(note(owner, "One"), "Delete"), () => expect(note(owner, "One")).toHaveCount(0));
  await writeNote(owner, "Four");
  await expect(noteTexts(guest)).toHaveText(["Two", "Four"]);
  await expect(guest.getByLabel("Edit the note")).toBeFocused();
  await button(note(owner, "Three"), "Delete").click();
  await expect(guest.getByText("Someone has deleted this note")).toBeVisible();
  await button(guest, "Save").click();
  await expect(noteTexts(owner)).toHaveText(["Two", "Four", "Three and a half"]);

  await guest.getByLabel("New note").fill("Half a thought");
  await button(guest, "Edit").click();
  await guest.keyboard.type(", or so");
  await guest.reload();
  await expect(guest.getByLabel("New note")).toHaveValue("Half a thought");
  await expect(guest.getByLabel("Edit the note")).toHaveValue("Three and a half, or so");
  await button(guest, "Save").click();
  await expect(noteTexts(owner)).toHaveText(["Two", "Four", "Three and a half, or so"]);

  for (const label of ["Second", "Third"]) await invite(owner, label);
  await button(owner, "Share").click();
  const links = owner.locator("dialog li");
  await doubleClick(button(links.nth(1), "Revoke"), () => expect(links).toHaveCount(2));
  await owner.getByLabel("Who is it for?").fill("Fourth");
  await owner.keyboard.press("Enter");
  await owner.keyboard.press("Enter");
  await expect(links).toHaveText([/^Reviewer/, /^Third/, /^Fourth/]);
});

test("a guest has their notes again after a restart on another port, and nobody else has", async ({
  workshop,
  visit,
}) => {
  const owner = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  const guest = await visit(await invite(owner, "Team"));
  await button(guest, "People (2)").click();
  await guest.getByLabel("Your name").fill("Ada");
  await guest.keyboard.press("Enter");
  await writeNote(guest, "Mine");
  await workshop.stopRunners();
  await owner.goto(await workshop.serve("open", workshop.sessionId));

  // A colleague is the first to open the team's new link.
  const colleague = await visit(await invite(owner, "Team"));
  await writeNote(colleague, "Theirs");
  await expect(note(owner, "Theirs").locator(".byline b")).toHaveText("Guest");

  const link = await invite(owner, "Only hers", "Ada");
  await guest.goto(link);
  await guest.getByRole("tab", { name: "Notes" }).click();
  await button(guest, "Edit").click();
  await guest.keyboard.type(" still");
  await button(guest, "Save").click();
  await expect(note(colleague, "Mine still").locator(".byline b")).toHaveText("Ada");
  await expect(button(note(colleague, "Mine still"), "Edit")).toHaveCount(0);
  await expect((await visit(link)).getByRole("alert")).toContainText("for one person");
});

test("following brings the whole view along, into a smaller window too", async ({ workshop, visit }) => {
  const link = await workshop.serve("open", ...workshop.record());
  const owner = await finished(await visit(link, { viewport: { width: 1600, height: 1400 } }));
  const guest = await finished(await visit(await invite(owner, "Reviewer"), SMALL));
  await explained(owner);
  await button(guest, "Follow Owner").click();

  await byteAt(owner, "seed", LENGTH + 200).click();
  await expect(byteAt(guest, "seed", LENGTH + 200)).toBeInViewport();
  await owner.locator(".trail tbody tr").first().click();
  await expect(guest.locator(".trail tbody tr").first()).toHaveClass(/chosen/);
  await owner.getByRole("slider").fill("0");
  await expect(guest.locator("svg.map")).toHaveAccessibleName(/with 302 bits left/);
  await goTo(owner, LENGTH);
  await expect(byteAt(owner, "result", LENGTH)).toHaveClass(/selected/);
  await owner.keyboard.type("33");
  await expect(byteAt(guest, "result", LENGTH)).toHaveText("33");
  await expect(verdict(guest)).toContainText("Another crash SIGILL");

  await byteAt(guest, "seed", LENGTH).click();
  await expect(byteAt(guest, "result", LENGTH)).toHaveText("a0");
  await expect(verdict(guest)).toHaveCount(0);
});

test("keys work after a click on a survivor, and a Keep box says what the byte is", async ({
  workshop,
  visit,
}) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record()), SMALL));
  const [box, byte] = [page.getByLabel("Keep the change at 0x0064"), byteAt(page, "result", LENGTH)];
  async function expectByte(digits, checked) {
    await expect(byte).toHaveText(digits);
    await expect(box).toBeChecked({ checked });
  }
  await explained(page);
  await survivorRows(page).first().click();
  await page.keyboard.press("t");
  await expectByte("20", false);
  await page.locator("main").evaluate((main) => main.scrollTo(0, 0));
  await expect(verdict(page)).toBeInViewport({ ratio: 1 });

  await survivorRows(page).first().click();
  await page.keyboard.type("ff");
  await expectByte("ff", true);
  await box.click();
  await expectByte("20", false);
  await box.click();
  await expectByte("a0", true);
  await survivorRows(page).first().click();
  await page.keyboard.type("21");
  await expectByte("21", false);
  await box.click();
  await expectByte("a0", true);
});

test("digits that are typed ahead of a jump to an offset go where it lands", async ({ workshop, visit }) => {
  const page = await finished(await visit(await workshop.serve("open", ...workshop.record())));
  await survivorRows(page).first().click();
  await page.getByLabel("Go to offset").fill(String(FLAGS));
  // All in one task, so that the worker cannot answer in between.
  await page.getByLabel("Go to offset").evaluate((field) => {
    field.form.requestSubmit();
    for (const key of "3c") dispatchEvent(new KeyboardEvent("keydown", { key }));
  });
  await expect(byteAt(page, "result", FLAGS)).toHaveText("3c");
  await goTo(page, LENGTH);
  await expect(byteAt(page, "result", LENGTH)).toHaveText("a0");
});
