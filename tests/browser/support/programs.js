// Finding the browsers of this machine.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** What the environment `variable` names, or else the first of `names` that is on PATH. */
export function findProgram(variable, names) {
  const candidates = names.flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const path = process.env[variable] ?? candidates.find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on PATH; run scripts/setup --tests, or set ${variable}`);
  return path;
}
