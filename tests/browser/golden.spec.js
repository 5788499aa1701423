// The wasm build must ask for the very runs that the native one did when it wrote tests/golden.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "./support/test.js";
import { ROOT } from "./support/workshop.js";

const GOLDEN = join(ROOT, "tests/golden");
const header = {
  format: 1,
  id: "golden",
  created: "",
  seed_name: "",
  crash_name: "",
  command: "",
  program_digest: "",
};

/** Plays the runner. Each run ends as it did for the native build, which replays a flaky target too. */
function playRunner(socket, { changes, settings, progress, crashed }, done) {
  const send = (message) => socket.send(JSON.stringify(message));
  const runs = [];
  const findings = [];
  socket.onMessage((text) => {
    const message = JSON.parse(text);
    if (message.type === "hello") {
      send({ type: "joined", header, changes });
      return send({ type: "drive", lease: 1, settings, jobs: 1, progress });
    }
    findings.push(...message.findings);
    if (message.runs.length === 0 || runs.length > crashed.length) return done({ runs, findings });
    for (const { id, mask } of message.runs) {
      const ending = crashed[runs.length] ? { kind: "crash", hash: "planted" } : { kind: "exit", code: 0 };
      runs.push(mask);
      send({ type: "ran", lease: 1, id, ending, jobs: 1 });
    }
  });
}

for (const name of readdirSync(GOLDEN).filter((name) => name.endsWith(".json"))) {
  test(`the wasm search follows ${name}`, async ({ workshop, visit }) => {
    const transcript = JSON.parse(readFileSync(join(GOLDEN, name)));
    const page = await visit("about:blank");
    let done;
    const played = new Promise((resolve) => (done = resolve));
    await page.routeWebSocket(/mock$/, (socket) => playRunner(socket, transcript, done));

    // The real runner serves the wasm that it carries.
    await page.goto((await workshop.serve("demo")).split("#")[0]);
    await page.evaluate(async () => {
      const { default: init, Client } = await import("./pkg/unflip_web.js");
      await init({ module_or_path: "pkg/unflip_web_bg.wasm" });
      const hello = { type: "hello", token: "", name: "", secret: "" };
      window.client = new Client(
        `ws://${location.host}/mock`,
        hello,
        (news) => news.type === "error" && console.error(news.message),
        () => {},
      );
    });
    const { runs, findings } = await played;
    const last = (type) => findings.findLast((finding) => finding.type === type);
    expect(runs).toEqual(transcript.runs);
    expect(last("accepted").mask).toEqual(transcript.best);
    expect(last("stopped").reason).toBe(transcript.stop_reason);
  });
}
