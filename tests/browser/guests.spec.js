// Guest links and unsent words, while a triage replaces the session that they were made in.

import { buildThreeBugs, record } from "./support/campaign.js";
import { button, expect, finished, invite, noteTexts, test, writeNote } from "./support/test.js";

/** Serves a campaign of one bug. `improve` has the triage find a smaller result for it. */
async function campaign(workshop) {
  const program = buildThreeBugs(workshop, "build");
  const triage = (name, seed) => {
    workshop.write(`${name}-seed`, record(seed));
    workshop.write(name, record({ ...seed, 8: 0x65, 20: name.length }));
    workshop.run("triage", name, "--seeds", `${name}-seed`, "-o", "bugs", "--", program, "@@");
  };
  triage("first", {});
  return { link: await workshop.serve("open", "bugs"), improve: () => triage("second", { 8: 0x25 }) };
}

const openRow = async (page) => {
  await page.locator(".bugs tbody tr").getByRole("button").first().click();
  return finished(page);
};

test("a better result leaves every link listed, and unsent words where they were", async ({
  workshop,
  visit,
}) => {
  const { link, improve } = await campaign(workshop);
  const owner = await openRow(await visit(link));
  const guest = await finished(await visit(await invite(owner, "Reviewer")));
  await writeNote(owner, "Steps");
  await button(owner, "Edit").click();
  await owner.keyboard.type(" can be zero");
  await owner.getByLabel("New note").fill("Half a thought");

  improve();
  await button(owner, "Open it").click();
  await expect(button(owner, "Open it")).toHaveCount(0);
  for (const arrive of [() => finished(owner), () => owner.reload()]) {
    await arrive();
    await expect(owner.getByLabel("New note")).toBeVisible();
    await expect(owner.getByLabel("New note")).toHaveValue("Half a thought");
    await expect(owner.getByLabel("Edit the note")).toHaveValue("Steps can be zero");
  }
  await button(owner, "Save").click();
  await expect(noteTexts(owner)).toHaveText(["Steps can be zero"]);

  await button(owner, "Share").click();
  await expect(owner.locator("dialog li")).toHaveText([/^Reviewer/]);
  await button(owner, "Close").click();
  await owner.getByRole("navigation").getByRole("button").first().click();
  await button(owner, "Share").click();
  await button(owner, "Revoke").click();
  await expect(guest.getByRole("alert")).toContainText("revoked");
  await expect(guest.locator("body")).not.toContainText(/apply_scale|Steps/);
});

test("keys move through a row's statuses, and only Enter saves one", async ({ workshop, visit }) => {
  const { link } = await campaign(workshop);
  const page = await visit("about:blank");
  const saved = [];
  page.on("websocket", (socket) =>
    socket.on("framesent", ({ payload }) =>
      saved.push(...(/"status":"(\w+)"/.exec(payload)?.slice(1) ?? [])),
    ),
  );
  await page.goto(link);
  const status = page.getByLabel(/^Status of/);
  for (const leave of ["Escape", "Tab"]) {
    for (const key of ["ArrowDown", "End", "ArrowUp", "d"]) await status.press(key);
    await status.press(leave);
    await expect(status).toHaveValue("new");
  }
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await status.press(key);
  await expect(status).toHaveClass(/duplicate/);
  expect(saved).toEqual(["duplicate"]);
});
