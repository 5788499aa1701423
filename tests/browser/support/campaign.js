// Campaigns for the page to show.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./workshop.js";

/** Builds three_bugs.c, with each key of `edits` replaced by its value. */
export function buildThreeBugs(workshop, name, { compiler = "cc", edits = {} } = {}) {
  let source = readFileSync(join(ROOT, "tests/targets/three_bugs.c"), "utf8");
  for (const [before, after] of Object.entries(edits)) {
    if (!source.includes(before)) throw new Error(`three_bugs.c lacks ${before}`);
    source = source.replace(before, after);
  }
  mkdirSync(workshop.path(name));
  const program = workshop.path(`${name}/reader`);
  const path = workshop.write(`${name}/three_bugs.c`, source);
  execFileSync(compiler, ["-g", "-O0", "-o", program, path], { stdio: "pipe" });
  return program;
}

/** A record that three_bugs.c accepts, with these bytes by offset. */
export const record = (bytes = {}) =>
  Object.assign(Buffer.from("REC1\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0cabcdefghijklmnop"), bytes);

/** Runs AFL++ from one seed, bounded by runs and not by time. */
export function fuzz(workshop, instance, seed, program) {
  mkdirSync(workshop.path(`in-${instance}`));
  workshop.write(`in-${instance}/seed`, seed);
  const quiet = ["NO_UI", "SKIP_CPUFREQ", "NO_AFFINITY", "I_DONT_CARE_ABOUT_MISSING_CRASHES", "NO_SYNC"];
  const env = { ...process.env, ...Object.fromEntries(quiet.map((name) => [`AFL_${name}`, "1"])) };
  const flags = [
    "-i",
    `in-${instance}`,
    "-o",
    "afl-out",
    "-S",
    instance,
    "-s",
    "1",
    "-t",
    "5000",
    "-E",
    "2000",
  ];
  execFileSync("afl-fuzz", [...flags, "--", program, "@@"], { cwd: workshop.folder, env, stdio: "pipe" });
}

/**
 * Fills `outdir` with `count` buckets. One is triaged, and the others are copies of it under other
 * names, each with a session of its own, since minimizing thousands would take long.
 */
export function largeCampaign(workshop, outdir, count) {
  const program = buildThreeBugs(workshop, `${outdir}-build`);
  const [seed, crash] = [record(), record({ 4: 0x81, 20: 1 })].map((bytes, index) =>
    workshop.write(`${outdir}-${["seed", "crash"][index]}`, bytes),
  );
  const results = workshop.run("triage", crash, "--seeds", seed, "-o", outdir, "--json", "--", program, "@@");
  const [{ hash, example_digest, session }] = JSON.parse(results).buckets;
  const [ledger, id] = [workshop.path(`${outdir}/ledger.jsonl`), session.split("/").at(-1)];
  const lines = readFileSync(ledger, "utf8").replace(/.*\n/, "");
  const journal = readFileSync(join(session, "journal.jsonl"), "utf8");
  for (let index = 1; index < count; index++) {
    const digest = createHash("sha256").update(`${index}`).digest("hex");
    const renamed = (text) =>
      text
        .replaceAll(hash, digest.slice(0, 16))
        .replaceAll(example_digest, digest)
        .replaceAll(id, digest.slice(-10))
        .replaceAll(`${outdir}-crash`, `crash-${index}`)
        .replaceAll("apply_gain", `stage_${index}_gain`);
    appendFileSync(ledger, renamed(lines));
    cpSync(session, renamed(session), { recursive: true });
    writeFileSync(join(renamed(session), "journal.jsonl"), renamed(journal));
  }
}
