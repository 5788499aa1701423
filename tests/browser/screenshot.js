// Writes docs/screenshot.png from the demo.

import { chromium } from "@playwright/test";
import { join } from "node:path";
import { launchOptions } from "./support/chromium.js";
import { ROOT, Workshop } from "./support/workshop.js";

const browser = await chromium.launch(launchOptions);
const workshop = new Workshop();
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, deviceScaleFactor: 1.5 });
  await page.goto(await workshop.serve("demo", "--rng-seed", "1"));
  await page.locator(".survivors").waitFor();
  await page.locator(".hex .survivor").first().waitFor();
  await page.locator(".trail").waitFor();
  await page.locator(".source").waitFor();
  await page.screenshot({ path: join(ROOT, "docs/screenshot.png") });
} finally {
  await browser.close();
  await workshop.close();
}
