// What a team does to a campaign of tests/causes/campaign. Each action also notes what must follow from it.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { button, expect, finished, noteTexts, writeNote } from "./test.js";
import { ROOT } from "./workshop.js";

const CASE = join(ROOT, "tests/causes/campaign");
const PLANTED = JSON.parse(readFileSync(join(CASE, "case.json"))).bugs;
const FILES = Object.values(PLANTED).flatMap(({ files }) => files);
const STATUSES = ["investigating", "duplicate", "reported", "fixed"];

export const mistakeOf = (file) => Object.keys(PLANTED).find((name) => PLANTED[name].files.includes(file));

const digest = (file) =>
  createHash("sha256")
    .update(readFileSync(join(CASE, "crashes", file)))
    .digest("hex");

/** The bugs in the current folder's JSON, with their files by name. */
export function storedBugs({ workshop, folder }) {
  const { bugs } = JSON.parse(readFileSync(workshop.path(`${folder}/triage.json`)));
  return bugs.map((bug) => ({ ...bug, files: bug.files.map((path) => basename(path)) }));
}

export const rowOf = (page, { id }) => page.locator(".bugs tbody tr", { hasText: id });

/** Builds the target with the fixes for these mistakes, and with `walk.moved` more lines at its top. */
function build(walk, fixed) {
  const lines = readFileSync(join(CASE, "target.c"), "utf8").split("\n");
  for (const { line, text } of fixed.map((name) => PLANTED[name].fix)) lines[line - 1] = text;
  const folder = `build-${++walk.count}`;
  mkdirSync(walk.workshop.path(folder));
  const source = walk.workshop.write(`${folder}/target.c`, "\n".repeat(walk.moved) + lines.join("\n"));
  const program = walk.workshop.path(`${folder}/target`);
  execFileSync("cc", ["-g", "-O2", "-o", program, source]);
  return program;
}

/** Status 4 only says that bugs are new, or not fixed. */
function run({ workshop }, ...words) {
  try {
    return workshop.run(...words);
  } catch (error) {
    if (error.status !== 4) throw error;
    return error.stdout;
  }
}

function triage(walk, folder, ...flags) {
  const options = ["--seeds", join(CASE, "seeds"), "--per-bucket", "1", "-o", folder, ...flags];
  run(walk, "triage", "in", ...options, "--", walk.program, "@@");
}

function add(walk, ...files) {
  for (const file of files) copyFileSync(join(CASE, "crashes", file), walk.workshop.path(`in/${file}`));
  walk.added.push(...files);
}

const unfixed = (walk) => Object.keys(PLANTED).filter((name) => !walk.fixed.includes(name));

function addOne(walk) {
  const { files } = PLANTED[walk.pick(unfixed(walk))];
  const left = files.filter((file) => !walk.added.includes(file));
  if (left.length > 0) add(walk, walk.pick(left));
}

async function restart(walk) {
  await walk.workshop.stopRunners(walk.pick(["SIGINT", "SIGKILL"]));
  await walk.page.goto("about:blank");
  await walk.page.goto(await walk.workshop.serve("open", walk.folder));
}

async function rebuild(walk) {
  // A file that no longer crashes cannot be told from the others that were taken for one bug with it.
  for (const { files } of storedBugs(walk)) for (const file of files) walk.companions[file] = files;
  const baseline = walk.pick([walk.folder, `${walk.folder}/triage.json`]);
  walk.program = build(walk, walk.fixed);
  [walk.folder, walk.verdicts] = [`bugs-${walk.count}`, []];
  triage(walk, walk.folder, "--baseline", baseline);
  await restart(walk);
}

/** The file that gives a bug its id, which takes what is written by that id. */
const fileOf = (id) => FILES.find((file) => digest(file).startsWith(id));

/** @param {"name" | "status" | "note"} kind */
const wrote = (walk, file, kind, text) => walk.written.push({ file, kind, text });

function twoBugs(walk) {
  const first = walk.pick(storedBugs(walk));
  return [first, walk.pick(storedBugs(walk).filter(({ id }) => id !== first.id))];
}

const hasTwoBugs = (walk) => storedBugs(walk).length > 1;

/** Waits until what was done in the page has reached the JSON. */
const stored = (walk, holds) => expect.poll(() => holds(storedBugs(walk))).toBe(true);

export async function begin(workshop, visit, pick) {
  const walk = { workshop, pick, folder: "bugs", count: 0, moved: 0, companions: {} };
  Object.assign(walk, { added: [], fixed: [], written: [], decisions: [], verdicts: [], explained: [] });
  mkdirSync(workshop.path("in"));
  walk.program = build(walk, []);
  // The first two are different mistakes in one bucket.
  add(walk, "crash-06.bin", "crash-12.bin", "crash-01.bin", "crash-02.bin");
  triage(walk, walk.folder);
  walk.page = await visit(await workshop.serve("open", walk.folder));
  return walk;
}

export const ACTIONS = {
  "add a file and triage": {
    act(walk) {
      addOne(walk);
      triage(walk, walk.folder);
    },
  },
  "add a file and triage with --explain": {
    act(walk) {
      addOne(walk);
      triage(walk, walk.folder, "--explain");
      walk.explained = [...walk.added];
    },
  },
  "add a file, shard and merge": {
    act(walk) {
      addOne(walk);
      const shards = `shards-${++walk.count}`;
      for (const shard of ["1/2", "2/2"]) triage(walk, shards, "--shard", shard);
      run(walk, "merge", shards, "-o", walk.folder);
    },
  },
  "mark every bug": {
    act(walk, text) {
      for (const [index, { id }] of storedBugs(walk).entries()) {
        const words = {
          name: `${text} name ${index}`,
          status: walk.pick(STATUSES),
          note: `${text} note ${index}`,
        };
        const flags = Object.entries(words).flatMap(([kind, text]) => [`--${kind}`, text]);
        run(walk, "mark", walk.folder, id, ...flags);
        for (const [kind, text] of Object.entries(words)) wrote(walk, fileOf(id), kind, text);
      }
    },
  },
  "set a status in the list": {
    async act(walk) {
      const bug = walk.pick(storedBugs(walk));
      const status = walk.pick(STATUSES.filter((it) => it !== bug.status));
      await rowOf(walk.page, bug).getByRole("combobox").selectOption(status);
      wrote(walk, fileOf(bug.id), "status", status);
      await stored(walk, (bugs) => bugs.some((it) => it.id === bug.id && it.status === status));
    },
  },
  "write a note in a session": {
    async act(walk, text) {
      const [bug, { page }] = [walk.pick(storedBugs(walk).filter((it) => it.session)), walk];
      await rowOf(page, bug).getByRole("button").first().click();
      await writeNote(await finished(page), text);
      await expect(noteTexts(page)).toHaveCount(bug.notes.length + 1);
      await button(page, "Bugs").click();
      wrote(walk, basename(bug.example), "note", text);
      await stored(walk, (bugs) => bugs.some(({ notes }) => notes.some((it) => it.text === text)));
    },
  },
  "join two bugs": {
    when: hasTwoBugs,
    async act(walk) {
      const [bugs, count] = [twoBugs(walk), storedBugs(walk).length];
      if (walk.pick([true, false])) {
        run(walk, "mark", walk.folder, ...bugs.map(({ id }) => id), "--join");
      } else {
        for (const bug of bugs) await rowOf(walk.page, bug).getByRole("checkbox").check();
        await button(walk.page, "Join into one bug").click();
      }
      walk.decisions.push({ joined: true, sides: bugs.map(({ files }) => files) });
      await stored(walk, (bugs) => bugs.length < count);
    },
  },
  "part the last join": {
    when({ decisions, fixed }) {
      const last = decisions.at(-1);
      return last?.joined === true && last.sides.flat().every((file) => !fixed.includes(mistakeOf(file)));
    },
    async act(walk) {
      const [{ sides }, before] = [walk.decisions.at(-1), storedBugs(walk)];
      const bug = before.find(({ files }) => files.includes(sides[0][0]));
      if (walk.pick([true, false])) run(walk, "mark", walk.folder, bug.id, "--part");
      else
        await rowOf(walk.page, bug)
          .getByRole("button", { name: /^Part / })
          .click();
      walk.decisions.push({ joined: false, sides });
      await stored(walk, (bugs) => bugs.length > before.length);
    },
  },
  "verify a fix of one mistake": {
    act(walk) {
      const fixed = [...walk.fixed, walk.pick(unfixed(walk))];
      const bugs = storedBugs(walk);
      run(walk, "verify", walk.folder, "--max-runs", "0", "--", build(walk, fixed), "@@");
      walk.verdicts = bugs.map(({ files }) => {
        const cured = files.filter((file) => fixed.includes(mistakeOf(file))).length;
        return {
          files,
          verdict: cured === 0 ? "not_fixed" : cured < files.length ? "partly_fixed" : "fixed",
        };
      });
    },
  },
  "fix one mistake and rebuild": {
    when: (walk) => unfixed(walk).length > 2,
    act(walk) {
      walk.fixed.push(walk.pick(unfixed(walk)));
      return rebuild(walk);
    },
  },
  "move the lines and rebuild": {
    act(walk) {
      walk.moved += walk.pick([1, 2, 5]);
      return rebuild(walk);
    },
  },
  restart: { act: restart },
};
