// The Chromium of this machine: $CHROMIUM, or the first on PATH. The headless shell is the lightest.

import { findProgram } from "./programs.js";

export const launchOptions = {
  executablePath: findProgram("CHROMIUM", [
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
  ]),
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
};
