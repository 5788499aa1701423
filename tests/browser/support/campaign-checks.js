// What must hold of a campaign's JSON and of its page, given the planted mistakes and what was done.

import { mistakeOf, rowOf, storedBugs } from "./campaign-actions.js";
import { expect } from "./test.js";

const pairs = (items) => items.flatMap((one, at) => items.slice(0, at).map((other) => [one, other]));

/** Files are together as people decided, or else as their mistakes are once they have been explained. */
function expectGrouping(walk, bugs, crashing) {
  const bugOf = (file) => bugs.find(({ files }) => files.includes(file));
  const decided = (joined) =>
    walk.decisions.filter((it) => it.joined === joined).flatMap(({ sides }) => sides.flat().map(mistakeOf));
  for (const pair of pairs(crashing)) {
    const [isTogether, mistakes] = [bugOf(pair[0]) === bugOf(pair[1]), pair.map(mistakeOf)];
    const sidesIn = ({ sides }) => pair.map((file) => sides.findIndex((side) => side.includes(file)));
    const last = walk.decisions.findLast((it) => !sidesIn(it).includes(-1) && new Set(sidesIn(it)).size > 1);
    const isSame = mistakes[0] === mistakes[1];
    const wasOverruled = mistakes.every((it) => decided(!isSame).includes(it));
    if (last) expect(isTogether, `${pair}, as people decided`).toBe(last.joined);
    else if (pair.every((file) => walk.explained.includes(file)) && !wasOverruled)
      expect(isTogether, `${pair}, which were explained`).toBe(isSame);
  }
}

function expectWriting(walk, bug, crashing) {
  /** Whether the bug has the file, or what is left of the bug that the file had when it last crashed. */
  const holds = (file) =>
    crashing.includes(file)
      ? bug.files.includes(file)
      : walk.companions[file].some((it) => bug.files.includes(it));
  const texts = (kind, isDue) =>
    walk.written.filter((it) => it.kind === kind && holds(it.file) && isDue(it)).map(({ text }) => text);
  const [sure, possible] = [({ file }) => crashing.includes(file), () => true];
  const notes = bug.notes.map(({ text }) => text);
  expect(notes, `the notes of ${bug.files}`).toEqual(expect.arrayContaining(texts("note", sure)));
  expect(texts("note", possible), `the notes of ${bug.files}`).toEqual(expect.arrayContaining(notes));
  for (const [kind, blank] of Object.entries({ name: null, status: "new" })) {
    const [latest, all] = [texts(kind, sure).at(-1), texts(kind, possible)];
    const allowed = latest ? all.slice(all.lastIndexOf(latest)) : [blank, ...all];
    expect(allowed, `the ${kind} of ${bug.files}`).toContain(bug[kind]);
  }
}

function expectVerdict({ verdicts }, bug) {
  const tested = verdicts.filter(({ files }) => files.some((file) => bug.files.includes(file)));
  const isCurrent = tested.length === 1 && `${tested[0].files}` === `${bug.files}`;
  const wanted = isCurrent ? tested[0].verdict : tested.length > 0 ? "out_of_date" : null;
  expect(bug.verdict, `the verdict on ${bug.files}`).toBe(wanted);
}

async function expectListed(page, bug) {
  const cell = (column) => rowOf(page, bug).locator(`[data-column="${column}"]`);
  await expect(cell("Files")).toHaveText(`${bug.files.length}`);
  await expect(cell("Name").getByRole("button")).toHaveText(bug.name ?? /^crash-\d+\.bin$/);
  await expect(cell("Status").getByRole("combobox")).toHaveValue(bug.status);
  await expect(cell("Notes")).toHaveText(`${bug.notes.length || "–"}`);
  const verdict = cell("Verdict").locator(".tag");
  if (bug.verdict) await expect(verdict).toHaveText(new RegExp(`^${bug.verdict.replaceAll("_", " ")}$`, "i"));
  else await expect(verdict).toHaveCount(0);
}

export async function expectTruth(walk) {
  const bugs = storedBugs(walk);
  const crashing = walk.added.filter((file) => !walk.fixed.includes(mistakeOf(file)));
  expect(bugs.flatMap(({ files }) => files).sort()).toEqual(crashing.toSorted());
  expectGrouping(walk, bugs, crashing);
  await expect(walk.page.locator(".bugs tbody tr")).toHaveCount(bugs.length);
  for (const bug of bugs) {
    expectWriting(walk, bug, crashing);
    expectVerdict(walk, bug);
    await expectListed(walk.page, bug);
  }
}
