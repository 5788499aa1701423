// How a campaign's list fares with ten times the buckets.
//
//     UNFLIP=target/release/unflip node tests/browser/campaign-benchmark.js

import { chromium } from "@playwright/test";
import { largeCampaign } from "./support/campaign.js";
import { launchOptions } from "./support/chromium.js";
import { Workshop } from "./support/workshop.js";

const SIZES = [200, 2000];
const TRIALS = 5;
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const workshop = new Workshop();
const browser = await chromium.launch(launchOptions);

/** The milliseconds that each step takes, in a runner and a browser context of its own. */
async function trial(outdir, status) {
  const [page, times] = [await browser.newPage(), {}];
  const timed = async (name, work) => {
    const start = performance.now();
    const result = await work();
    times[name] = performance.now() - start;
    return result;
  };
  const shown = (selector) =>
    page.waitForFunction((selector) => document.querySelector(selector) !== null, selector);
  const link = await timed("start the runner", () => workshop.serve("open", outdir));
  await timed("load the list", () => page.goto(link).then(() => shown(".bugs tbody tr")));
  await timed("sort by name", async () => {
    await page.locator(".bugs th button").first().dispatchEvent("click");
    await shown(".bugs th:first-child[aria-sort]");
  });
  await timed("set a status", async () => {
    await page.locator(".bugs select.status").first().selectOption(status);
    await shown(`.bugs select.status.${status}`);
  });
  await timed("filter", async () => {
    await page.locator(".bugs input[type=search]").fill("stage_19_");
    await shown(".bugs tbody tr:only-child");
  });
  await page.close();
  await workshop.stopRunners();
  return times;
}

try {
  const results = [];
  for (const size of SIZES) {
    largeCampaign(workshop, `bugs-${size}`, size);
    const trials = [];
    for (let index = 0; index < TRIALS; index++)
      trials.push(await trial(`bugs-${size}`, ["reported", "fixed"][index % 2]));
    results.push(trials);
  }
  for (const name of Object.keys(results[0][0])) {
    const [few, many] = results.map((trials) => median(trials.map((times) => times[name])));
    console.log(
      `${name}: ${few.toFixed(0)} ms with ${SIZES[0]} buckets, ${many.toFixed(0)} ms with ${SIZES[1]}, ` +
        `${(many / few).toFixed(1)} times as long (goal: at most 10)`,
    );
  }
} finally {
  await browser.close();
  await workshop.close();
}
