// Hosts the wasm client, so that neither the search nor a hidden tab's throttling slows the other.

import { filesOf } from "./lib/folder.js";
import init, { Client, newSecret } from "./pkg/unflip_web.js";

/** @import { News } from "./backend.js" */
/** @import { Folder } from "./lib/folder.js" */
/** @import { Reverting, ToRunner } from "./wire.js" */

const OVERVIEW_MS = 200;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 4000;
const FRAME_BYTES = 1 << 20;
/** A runner that has said nothing for this many beats, though it was pinged, is suspended or cut off. */
const [BEAT_MS, SILENT_BEATS] = [1000, 5];

const ready = init({ module_or_path: new URL("pkg/unflip_web_bg.wasm", import.meta.url) });

/** @type {Client | undefined} */
let client;
let retryMs = FIRST_RETRY_MS;
/** @type {number | undefined} */
let overviewTimer;
let overviewPauseMs = OVERVIEW_MS;
let stage = "";
/**
 * The latest activity of a search. It is held back so that the page draws it in one frame with the overview.
 */
let heldActivity = /** @type {News | undefined} */ (undefined);
/** Rises with each refusal, which ends an upload under way. */
let refusals = 0;
/**
 * Beats since the runner last spoke; null while unconnected. They are counted and not timed, so that a
 * Worker which was busy or asleep does not blame the runner.
 */
let quietBeats = /** @type {number | null} */ (null);

/** @param {News} news */
const tell = (news) => postMessage({ news });

function cancelOverview() {
  clearTimeout(overviewTimer);
  overviewTimer = heldActivity = undefined;
}

function sendOverview() {
  const activity = heldActivity;
  cancelOverview();
  const start = performance.now();
  const overview = client?.overview();
  if (overview) tell({ type: "overview", overview });
  if (activity) tell(activity);
  // The pause grows with the cost of an overview, so that the search keeps nine tenths of this thread.
  overviewPauseMs = Math.max(OVERVIEW_MS, 9 * (performance.now() - start));
}

function beat() {
  if (quietBeats === null) return;
  if (++quietBeats === 2) client?.send({ type: "ping", id: 0 });
  if (quietBeats === SILENT_BEATS) tell({ type: "silence", isSilent: true });
}
setInterval(beat, BEAT_MS);

/** @param {ToRunner} message */
const send = (message) => client?.send(message);

/** @param {News | { type: "events" }} news */
function receive(news) {
  if ((quietBeats ?? 0) >= SILENT_BEATS) tell({ type: "silence", isSilent: false });
  quietBeats = 0;

  const isTick = news.type === "activity" && news.stage === "searching" && stage === "searching";
  if (news.type === "activity") heldActivity = isTick ? news : undefined;
  if (news.type === "events" || isTick) {
    overviewTimer ??= setTimeout(sendOverview, stage === "searching" ? overviewPauseMs : 0);
    return;
  }
  if (news.type === "welcome") retryMs = FIRST_RETRY_MS;
  if (news.type === "error" && news.id === null) refusals++;
  if (news.type === "joined") {
    cancelOverview();
    stage = "";
  }
  if (news.type === "activity" && news.stage !== stage) {
    stage = news.stage;
    if (overviewTimer !== undefined) sendOverview();
  }
  tell(news);
}

/** @param {string} url @param {ToRunner} hello */
function connect(url, hello) {
  cancelOverview();
  client?.free();
  client = new Client(url, hello, receive, (/** @type {boolean} */ denied, /** @type {string} */ reason) => {
    quietBeats = null;
    if (overviewTimer !== undefined) sendOverview();
    tell({ type: "closed", denied, reason });
    if (denied) return;
    setTimeout(() => connect(url, hello), retryMs);
    retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
  });
}

/** @param {File | Folder | null} seed @param {File} crash @param {Reverting} reverting */
async function upload(seed, crash, reverting) {
  const [sender, refusalsBefore] = [client, refusals];
  const backlog = () => (client === sender && refusals === refusalsBefore ? client?.backlog() : undefined);
  const describe = (/** @type {File} */ { name, size }) => ({ name, size });
  const bytes = new Blob([...(seed ? filesOf(seed) : []), crash]);
  const read = (/** @type {number} */ start) => bytes.slice(start, start + FRAME_BYTES).arrayBuffer();
  // A folder as the crash file, or a file that has gone, fails here, before the runner waits for it.
  await Promise.all([crash.slice(0, 1).arrayBuffer(), read(0)]);
  const seeds =
    seed && "files" in seed
      ? { seed: null, corpus: { name: seed.name, files: seed.files.map(describe) } }
      : { seed: seed && describe(seed) };
  if (client === sender) send({ type: "upload", ...seeds, crash: describe(crash), reverting });
  for (let start = 0; start < bytes.size; start += FRAME_BYTES) {
    const frame = new Uint8Array(await read(start));
    while ((backlog() ?? 0) > 4 * FRAME_BYTES) await new Promise((resolve) => setTimeout(resolve, 5));
    if (backlog() === undefined) return;
    sender?.sendBytes(frame);
    tell({ type: "uploading", share: (start + frame.length) / bytes.size });
  }
}

/** @type {Record<string, (...args: any[]) => unknown>} */
const methods = {
  connect,
  upload,
  newSecret,
  send,
  mapAt: (tries) => client?.mapAt(tries),
  best: () => client?.best(),
  crash: (hash) => client?.crash(hash),
};

addEventListener("message", async ({ data: { id, method, args } }) => {
  try {
    await ready;
    postMessage({ id, value: await methods[method](...args) });
  } catch (error) {
    postMessage({ id, error: error instanceof Error ? error.message : String(error) });
  }
});
