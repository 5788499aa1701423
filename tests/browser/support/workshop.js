// A scratch folder with targets, inputs and runners, all of which go when it is closed.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const UNFLIP = resolve(ROOT, process.env.UNFLIP ?? "target/debug/unflip");

/** Where record.c looks. */
export const [LENGTH, FLAGS, LEGACY] = [100, 700, 2000];

export class Workshop {
  folder = mkdtempSync(join(tmpdir(), "unflip-browser-"));
  #runners = [];
  #sessionId;

  path(name) {
    return join(this.folder, name);
  }

  write(name, content) {
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** An archive of these texts, stored without compression. */
  zip(name, members) {
    const script = `import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for name, text in json.loads(sys.argv[2]).items():
        archive.writestr(zipfile.ZipInfo(name, (2020, 6, 6, 0, 0, 0)), text)`;
    execFileSync("python3", ["-c", script, this.path(name), JSON.stringify(members)]);
    return this.path(name);
  }

  compile(name) {
    const source = join(ROOT, "tests/browser/support", `${name}.c`);
    const program = this.path(basename(name));
    execFileSync("cc", ["-g", "-O0", "-o", program, source]);
    return program;
  }

  /** The arguments that minimize one of `tests/cases`. */
  sharedCase(name) {
    const folder = join(ROOT, "tests/cases", name);
    execFileSync(join(ROOT, "tests/cases/build"), [this.folder, name]);
    const { seed, crash, args } = JSON.parse(readFileSync(join(folder, "case.json")));
    return ["--seed", join(folder, seed), "--crash", join(folder, crash), "--", this.path(name), ...args];
  }

  /**
   * Files for record.c that differ in `noise` idle bits and two needed ones: a flag, and the top
   * bit of a length. `legacy` adds a second cause of five bits.
   */
  recordFiles({ size = 4096, noise = 300, legacy = false } = {}) {
    const bytes = Buffer.alloc(size, Buffer.from(Array.from({ length: 251 }, (_, index) => index)));
    [bytes[LENGTH], bytes[FLAGS], bytes[LEGACY]] = [0x20, 0, 0];
    const seed = this.write("seed.rec", bytes);
    const stride = Math.floor(size / noise);
    for (let index = 0; index < noise; index++) {
      const offset = index * stride;
      bytes[[LENGTH, FLAGS, LEGACY].includes(offset) ? offset + 1 : offset] ^= 1 << (index % 8);
    }
    [bytes[LENGTH], bytes[FLAGS], bytes[LEGACY]] = [0xa0, 4, legacy ? 0x1f : 0];
    return { seed, crash: this.write("crash.rec", bytes) };
  }

  /** The arguments that minimize those files. A `held` search stalls early, until `release`. */
  record({ held = false, ...shape } = {}) {
    const { seed, crash } = this.recordFiles(shape);
    const target = [this.compile("record"), "@@", ...(held ? [this.write("gate", "")] : [])];
    return ["--seed", seed, "--crash", crash, "--rng-seed", "1", "--timeout", "170", "--", ...target];
  }

  release() {
    rmSync(this.path("gate"), { force: true, recursive: true });
  }

  /** Stalls a `held` target from its next run on. */
  hold() {
    this.write("gate", ".".repeat(100));
  }

  /** How many runs have stalled since `hold`. */
  get heldRuns() {
    return readFileSync(this.path("gate")).length - 100;
  }

  /** Keeps a `held` target from crashing, until `release`. */
  breakTarget() {
    this.release();
    mkdirSync(this.path("gate"));
  }

  /** Runs a command to its end, and returns its output. */
  run(command, ...args) {
    const options = { cwd: this.folder, encoding: "utf8", stdio: "pipe" };
    const state = ["mark", "merge"].includes(command) ? [] : ["--state-dir", this.path("state")];
    return execFileSync(UNFLIP, [command, ...state, ...args], options);
  }

  /** Starts `open` or `demo`, and returns the owner's link. */
  serve(command, ...args) {
    const all = [command, "--no-browser", "--state-dir", this.path("state"), ...args];
    return this.#linkOf(spawn(UNFLIP, all, { cwd: this.folder }));
  }

  /** Starts the runner by a command that the page has shown, typed in another folder. */
  serveAgain(command) {
    const env = { ...process.env, PATH: `${dirname(UNFLIP)}:${process.env.PATH}` };
    return this.#linkOf(spawn("bash", ["-c", command], { cwd: tmpdir(), env }));
  }

  async #linkOf(runner) {
    let messages = "";
    runner.stderr.on("data", (text) => (messages += text));
    this.#runners.push({ runner, ended: once(runner, "close") });
    for await (const link of createInterface(runner.stdout)) return link;
    await this.stopRunners();
    throw new Error(`unflip printed no link: ${messages}`);
  }

  get runnerId() {
    return this.#runners.at(-1).runner.pid;
  }

  /** Of the session that was the only one when this was first asked. */
  get sessionId() {
    return (this.#sessionId ??= readdirSync(this.path("state/sessions"))[0]);
  }

  /** The whole lines of its journal. */
  events() {
    const lines = readFileSync(this.path(`state/sessions/${this.sessionId}/journal.jsonl`), "utf8");
    return lines.split("\n").slice(0, -1).map(JSON.parse);
  }

  /** Returns their exit statuses. */
  async stopRunners(signal = "SIGINT") {
    const statuses = [];
    for (const { runner, ended } of this.#runners.splice(0)) {
      runner.kill(signal);
      // A test may have suspended it.
      runner.kill("SIGCONT");
      statuses.push((await ended)[0]);
    }
    return statuses;
  }

  async close() {
    this.release();
    await this.stopRunners();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
