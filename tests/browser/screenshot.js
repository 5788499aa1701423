// Writes docs/screenshot.png, from a mistake that is planted in a copy of stb_image.

import { chromium } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { launchOptions } from "./support/chromium.js";
import { ROOT, Workshop } from "./support/workshop.js";

const CASE = "stb-png-interlace";
const builds = process.env.REAL_BUILDS ?? join(ROOT, "target/real");
execFileSync(join(ROOT, "tests/real/build"), [builds, CASE]);
const [seed, crash] = ["seed.png", "crash.png"].map((name) => join(ROOT, "tests/real", CASE, name));

const browser = await chromium.launch(launchOptions);
const workshop = new Workshop();
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, deviceScaleFactor: 1.5 });
  const target = ["--", join(builds, CASE, "faulty"), "@@"];
  await page.goto(
    await workshop.serve("open", "--seed", seed, "--crash", crash, "--rng-seed", "1", ...target),
  );
  await page.locator(".hex .survivor").first().waitFor();
  await page.locator(".trail").waitFor();
  await page.getByRole("progressbar", { name: "Explaining" }).waitFor({ state: "hidden", timeout: 120_000 });
  await page.locator(".source").waitFor();
  await page.screenshot({ path: join(ROOT, "docs/screenshot.png") });
} finally {
  await browser.close();
  await workshop.close();
}
