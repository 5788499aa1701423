// The Chromium of this machine: $CHROMIUM, or the first on PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
  process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
);
const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
if (!executablePath) throw new Error("Chromium is not on PATH; run scripts/setup --tests, or set CHROMIUM");

export const launchOptions = {
  executablePath,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
};
