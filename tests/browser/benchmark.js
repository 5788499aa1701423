// What a run costs from the page against headless, and how responsive the page stays meanwhile.
//
//     UNFLIP=target/release/unflip node tests/browser/benchmark.js

import { chromium } from "@playwright/test";
import { launchOptions } from "./support/chromium.js";
import { Workshop } from "./support/workshop.js";

const TRIALS = 3;
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const browser = await chromium.launch(launchOptions);
const workshop = new Workshop();

/** Searches from a tab, scrolling its hex view at every frame if asked to. */
async function fromPage(args, scrolls) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(await workshop.serve("open", ...args));
  const result = await page.evaluate(async (scrolls) => {
    const { state } = await import("./model/state.js");
    const frames = [];
    while (!state.snapshot?.confirmed && !state.snapshot?.failure) {
      const start = performance.now();
      await new Promise((resolve) => (scrolls ? requestAnimationFrame(resolve) : setTimeout(resolve, 250)));
      if (!scrolls || !state.snapshot) continue;
      document.getElementById("hex")?.dispatchEvent(new WheelEvent("wheel", { deltaY: 60 }));
      frames.push(performance.now() - start);
    }
    return { runs: state.snapshot.runs, seconds: state.snapshot.seconds, frames };
  }, scrolls);
  await page.close();
  await workshop.stopRunners();
  return result;
}

try {
  const figure1 = ["--strategy", "cert", "--rng-seed", "1", "--jobs", "1", ...workshop.sharedCase("figure1")];
  const perRun = ({ runs, seconds }) => (1000 * seconds) / runs;
  const [headless, paged] = [[], []];
  for (let trial = 0; trial < TRIALS; trial++) {
    headless.push(perRun(JSON.parse(workshop.run("minimize", "--json", "-o", "out", ...figure1))));
    paged.push(perRun(await fromPage(figure1, false)));
  }
  const [native, wasm] = [median(headless), median(paged)];
  console.log(
    `figure1, cert, one job: ${native.toFixed(2)} ms a run headless, ${wasm.toFixed(2)} ms from the page (${(wasm / native).toFixed(2)}x)`,
  );

  const { frames, seconds } = await fromPage(
    workshop.record({ size: 256 * 2 ** 20, noise: 1_000_000 }),
    true,
  );
  console.log(
    `256 MiB, 1,000,002 changes, scrolling throughout a search of ${seconds.toFixed(1)} s: ` +
      `median frame ${median(frames).toFixed(0)} ms, longest ${Math.max(...frames).toFixed(0)} ms`,
  );
} finally {
  await browser.close();
  await workshop.close();
}
