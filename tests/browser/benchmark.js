// What a run costs from the page against headless, and how the page fares with a large pair.
//
//     UNFLIP=target/release/unflip node tests/browser/benchmark.js

import { existsSync, readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "@playwright/test";
import { launchOptions } from "./support/chromium.js";
import { launchUnwatched } from "./support/unwatched.js";
import { Workshop } from "./support/workshop.js";

const TRIALS = 9;
/** Chromium goes on starting, and closing a tab, for a while. */
const SETTLING_MS = 1000;
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const workshop = new Workshop();

async function compareRuns(browser, strategy) {
  const out = workshop.path("out");
  const args = ["--strategy", strategy, "--rng-seed", "1", "--jobs", "1", "-o", out];
  args.push(...workshop.sharedCase("figure1"));
  const perRun = ({ runs, seconds }) => (1000 * seconds) / runs;
  const [headless, paged] = [[], []];
  for (let trial = 0; trial < TRIALS; trial++) {
    await sleep(SETTLING_MS);
    headless.push(perRun(JSON.parse(workshop.run("minimize", "--json", ...args))));
    [out, workshop.path("state")].forEach((path) => rmSync(path, { recursive: true }));
    await browser.during(await workshop.serve("open", ...args), async () => {
      while (!existsSync(out)) await sleep(100);
    });
    await workshop.stopRunners();
    paged.push(perRun(workshop.events().findLast(({ type }) => type === "confirmed")));
  }
  const [native, wasm] = [median(headless), median(paged)];
  console.log(
    `figure1, ${strategy}, one job: ${native.toFixed(2)} ms a run headless, ${wasm.toFixed(2)} ms from the page, ` +
      `${(wasm - native).toFixed(2)} ms more`,
  );
}

/** Searches from a tab, and scrolls its hex view at every frame. */
async function scrollThroughSearch(browser) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(
    await workshop.serve("open", ...workshop.record({ size: 256 * 2 ** 20, noise: 1_000_000 })),
  );
  const { frames, seconds } = await page.evaluate(async () => {
    const { state } = await import("./model/state.js");
    const frames = [];
    while (!state.overview?.confirmed && !state.overview?.failure) {
      const start = performance.now();
      await new Promise(requestAnimationFrame);
      if (!state.overview) continue;
      document.getElementById("hex")?.dispatchEvent(new WheelEvent("wheel", { deltaY: 60 }));
      frames.push(performance.now() - start);
    }
    return { seconds: state.overview.seconds, frames };
  });
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const tab = Math.max(...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => peakMiB(id)));
  console.log(
    `256 MiB, 1,000,002 changes, scrolling throughout a search of ${seconds.toFixed(1)} s: ` +
      `median frame ${median(frames).toFixed(0)} ms, longest ${Math.max(...frames).toFixed(0)} ms; ` +
      `peak memory ${peakMiB(workshop.runnerId)} MiB in the runner, ${tab} MiB in the tab`,
  );
}

const peakMiB = (id) =>
  Math.round(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1] / 1024);

async function using(browser, work) {
  await work(browser).finally(() => browser.close());
}

try {
  await using(await launchUnwatched(workshop.path("profile")), async (browser) => {
    for (const strategy of ["auto", "cert"]) await compareRuns(browser, strategy);
  });
  await using(await chromium.launch(launchOptions), scrollThroughSearch);
} finally {
  await workshop.close();
}
