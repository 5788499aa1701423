// What the random walk can do. Each action also notes what the people meant to happen.

import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { expectSituation } from "./situations.js";
import {
  button,
  expect,
  finished,
  goTo,
  invite,
  minimizeFiles,
  searchAgain,
  shownCommand,
  standing,
  verdict,
} from "./test.js";
import { confirmations, searchIn, verdictOf } from "./walk-checks.js";
import { FLAGS, LENGTH } from "./workshop.js";

const RESULT = { [LENGTH]: 0xa0, [FLAGS]: 4 };
const SEED = { [LENGTH]: 0x20, [FLAGS]: 0 };

/** An owner and a guest, with a first search stalled. */
export async function begin(workshop, visit, pick) {
  mkdirSync(workshop.path("results"));
  // With a repair program, even one that does nothing, a what-if has the box for recomputing.
  const flags = ["-o", "results/out", "--repair", "true"];
  const page = await visit(await workshop.serve("open", ...flags, ...workshop.record({ held: true })));
  await expect(page.locator("uf-chart .caption")).toContainText(/\d+ tried/);
  const owner = { role: "owner", page, unsent: "" };
  const guest = { role: "guest", page: await visit(await invite(page, "Ada")), unsent: "" };
  const meant = { name: "crash.rec", status: "new", notes: [], isPaused: false, whatIf: null };
  Object.assign(meant, { recomputes: true, lostAt: null });
  return { workshop, pick, owner, guest, meant };
}

const label = ({ workshop }) => searchIn(workshop.events()).label;
const isOwner = (_, person) => person.role === "owner";
const ownerIn =
  (...labels) =>
  (walk, person) =>
    isOwner(walk, person) && labels.includes(label(walk));
const IDLE = ["Finished", "Stopped early", "Failed"];
const notesOf = ({ meant }, { role }) => meant.notes.filter((note) => note.role === role);

async function notesTab({ page }) {
  await page.getByRole("tab", { name: "Notes" }).click();
  return page;
}

const rowOf = (walk, page, note) => page.locator(".note").nth(walk.meant.notes.indexOf(note));
const clickOnceOrTwice = (walk, control) =>
  control.click({ clickCount: walk.pick([1, 2]), delay: walk.pick([0, 60]) });

/** Waits until the journal has one more event of one of these types than before `act`. */
async function untilRecorded({ workshop }, types, act) {
  const count = () => workshop.events().filter(({ type }) => types.includes(type)).length;
  const before = count();
  await act();
  await expect.poll(count, { intervals: [20] }).toBeGreaterThan(before);
}

const untilEnded = (walk, act) => untilRecorded(walk, ["confirmed", "failed"], act);

const dropWhatIf = (meant) => Object.assign(meant, { whatIf: null, recomputes: true });

/** A what-if that is the result again is none, unless its box is cleared. */
function setByte({ meant }, offset, value) {
  const bytes = { ...(meant.whatIf ?? RESULT), [offset]: value };
  meant.whatIf =
    meant.recomputes && bytes[LENGTH] === RESULT[LENGTH] && bytes[FLAGS] === RESULT[FLAGS] ? null : bytes;
}

async function restart(walk, signal) {
  const { workshop, owner, guest, meant } = walk;
  // The last confirming run of an interrupted search must get through.
  const stopped = workshop.stopRunners(signal);
  if (signal === "SIGINT") workshop.release();
  await stopped;
  const command = await shownCommand(owner.page);
  workshop.release();
  const open = async () => owner.page.goto(await workshop.serveAgain(command));
  // With an output to write, even a finished search runs again.
  await untilEnded(walk, open);
  const hasWritten = meant.notes.some(({ role }) => role === "guest");
  await guest.page.goto(await invite(owner.page, "Ada", hasWritten && "who wrote"));
  // On another port, the browser's storage is another.
  owner.unsent = guest.unsent = "";
  dropWhatIf(meant).isPaused = false;
}

export const ACTIONS = {
  "type part of a note": {
    async act(_, person, text) {
      await (await notesTab(person)).getByLabel("New note").fill((person.unsent = text));
    },
  },
  "add a note": {
    async act(walk, person, text) {
      const page = await notesTab(person);
      await page.getByLabel("New note").fill(text);
      await clickOnceOrTwice(walk, button(page, "Add note"));
      walk.meant.notes.push({ role: person.role, text });
      person.unsent = "";
    },
  },
  "edit a note": {
    when: (walk, person) => notesOf(walk, person).length > 0,
    async act(walk, person, text) {
      const [page, note] = [await notesTab(person), walk.pick(notesOf(walk, person))];
      await button(rowOf(walk, page, note), "Edit").click();
      await page.getByLabel("Edit the note").fill((note.text = text));
      await clickOnceOrTwice(walk, button(page, "Save"));
    },
  },
  "delete a note": {
    when: (walk, person) => (isOwner(walk, person) ? walk.meant.notes : notesOf(walk, person)).length > 1,
    async act(walk, person) {
      const note = walk.pick(isOwner(walk, person) ? walk.meant.notes : notesOf(walk, person));
      await clickOnceOrTwice(walk, button(rowOf(walk, await notesTab(person), note), "Delete"));
      walk.meant.notes = walk.meant.notes.filter((other) => other !== note);
    },
  },
  "set the status": {
    async act({ meant, pick }, { page }) {
      meant.status = pick(["new", "investigating", "duplicate", "reported", "fixed"]);
      await page.getByLabel("Status").selectOption(meant.status);
    },
  },
  rename: {
    when: isOwner,
    async act({ meant }, { page }, text) {
      await page.getByLabel("Session name").fill((meant.name = text));
      await page.keyboard.press("Enter");
    },
  },
  reload: {
    async act(walk, person) {
      await person.page.reload();
      if (isOwner(walk, person)) dropWhatIf(walk.meant);
    },
  },
  "visit the list": {
    when: isOwner,
    async act({ meant }, { page }) {
      await button(page, "Sessions").click();
      await button(page, meant.name).click();
    },
  },
  "pause or resume": {
    when: ownerIn("Searching"),
    async act(walk, { page }) {
      await clickOnceOrTwice(walk, button(page, walk.meant.isPaused ? "Resume" : "Pause"));
      walk.meant.isPaused = !walk.meant.isPaused;
    },
  },
  stop: {
    when: ownerIn("Searching"),
    async act(walk, { page }) {
      walk.workshop.hold();
      await clickOnceOrTwice(walk, button(page, "Stop"));
      await expect(standing(page)).toHaveText("Confirming");
      await untilEnded(walk, () => walk.workshop.release());
      walk.meant.isPaused = false;
    },
  },
  "let the search finish": {
    when: (walk) => label(walk) === "Searching" && !walk.meant.isPaused,
    act: (walk) => untilEnded(walk, () => walk.workshop.release()),
  },
  "search again, stalled": {
    when: ownerIn(...IDLE),
    async act(walk, { page }) {
      walk.workshop.hold();
      await untilRecorded(walk, ["started"], () => searchAgain(page, walk.pick(["0.9", "0.99"])));
    },
  },
  "search again, in vain": {
    when: ownerIn(...IDLE),
    async act(walk, { page }) {
      walk.workshop.breakTarget();
      await untilEnded(walk, () => searchAgain(page, "0.5"));
      walk.workshop.release();
    },
  },
  "click a Keep box": {
    when: ownerIn("Finished"),
    async act(walk, { page }) {
      const offset = walk.pick([LENGTH, FLAGS]);
      const isKept = ((walk.meant.whatIf ?? RESULT)[offset] ^ SEED[offset]) & (RESULT[offset] ^ SEED[offset]);
      await page.getByLabel(`Keep the change at 0x${offset.toString(16).padStart(4, "0")}`).click();
      setByte(walk, offset, (isKept ? SEED : RESULT)[offset]);
    },
  },
  "type a byte": {
    when: ownerIn("Finished"),
    async act(walk, { page }) {
      const [offset, value] = [walk.pick([LENGTH, FLAGS]), walk.pick([0x11, 0x33, 0x45, 0xfb, 0xfe])];
      await goTo(page, offset);
      await expect(page.locator(`.hex .result .bytes .selected[data-column="${offset}"]`)).toBeAttached();
      await page.keyboard.type(value.toString(16));
      await expect(page.locator(`.hex .result .bytes .selected[data-column="${offset + 1}"]`)).toBeAttached();
      setByte(walk, offset, value);
    },
  },
  "go back to the result": {
    when: (walk, person) => isOwner(walk, person) && walk.meant.whatIf !== null,
    async act({ meant }, { page }) {
      await button(page, "Back to the result").click();
      dropWhatIf(meant);
    },
  },
  "click the box for recomputing": {
    when: (walk, person) => ownerIn("Finished")(walk, person) && walk.meant.whatIf !== null,
    async act(walk, { page }) {
      await page.getByLabel("Recompute sums and lengths").click();
      walk.meant.recomputes = !walk.meant.recomputes;
      setByte(walk, LENGTH, walk.meant.whatIf[LENGTH]);
    },
  },
  "open the what-if's crash": {
    when: (walk, person) =>
      ownerIn("Finished")(walk, person) && /^Another/.test(verdictOf(walk.meant.whatIf ?? RESULT)),
    async act(_, { page }) {
      await button(page.locator(".what-if"), "Open the crash").click();
      const card = page.locator(".card.unfolded");
      await expect(card.locator("b").first()).toHaveText(await verdict(page).locator("small").textContent());
      await expect(button(card, "Minimize")).toBeEnabled();
    },
  },
  "search again, with the output's folder gone": {
    when: ownerIn(...IDLE),
    async act(walk, { page }) {
      rmSync(walk.workshop.path("results"), { recursive: true });
      await untilEnded(walk, () => searchAgain(page, "0.9"));
      await expect(page.locator(".notices")).toContainText("Cannot write");
      mkdirSync(walk.workshop.path("results"));
      walk.meant.lostAt = confirmations(walk.workshop.events());
    },
  },
  "suspend the runner": {
    when: isOwner,
    async act(walk) {
      process.kill(walk.workshop.runnerId, "SIGSTOP");
      for (const { page, role } of [walk.owner, walk.guest]) {
        await expect(page.getByRole("alert")).toContainText("The runner does not answer");
        await expect(page.locator(".controls button:enabled")).toHaveCount(0);
        if (label(walk) === "Searching")
          await expectSituation(page, "Disconnected", { may: "nothing", isGuest: role === "guest" });
      }
      process.kill(walk.workshop.runnerId, "SIGCONT");
    },
  },
  "pick two other files the wrong way round, and swap them": {
    when: ownerIn(...IDLE),
    async act({ workshop, pick, meant }, { page }, text) {
      const copy = (name) => workshop.write(`other ${text} ${name}`, readFileSync(workshop.path(name)));
      const files = { seed: copy("crash.rec"), crash: copy("seed.rec") };
      await button(page, "Sessions").click();
      await minimizeFiles(page, files);
      await expect(standing(page)).toHaveText("Failed");
      if (pick([true, false])) await button(page, "Swap the files and minimize").click();
      else
        for (const name of ["Choose other files", "Swap the files", "Minimize"])
          await button(page, name).click();
      await finished(page);
      await expect(page.getByLabel("Session name")).toHaveValue(`other ${text} crash.rec`);
      for (const name of ["Sessions", meant.name]) await button(page, name).click();
      dropWhatIf(meant);
    },
  },
  "restart the runner": { when: isOwner, act: (walk) => restart(walk, walk.pick(["SIGINT", "SIGKILL"])) },
};
