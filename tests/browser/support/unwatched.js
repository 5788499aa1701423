// A Chromium that no debugger is attached to. Playwright has every websocket frame copied to it,
// which costs about as much as the frame itself.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { launchOptions } from "./chromium.js";

export async function launchUnwatched(profile) {
  const flags = ["--headless", "--no-sandbox", "--window-size=1440,900", "--remote-debugging-port=0"];
  const browser = spawn(launchOptions.executablePath, [
    ...launchOptions.args,
    ...flags,
    `--user-data-dir=${profile}`,
    "about:blank",
  ]);
  const ended = once(browser, "exit");
  const address = await new Promise((resolve, reject) => {
    let said = "";
    browser.stderr.on("data", (text) => {
      const found = /DevTools listening on ws:\/\/([^/]+)\//.exec((said += text));
      if (found) resolve(found[1]);
    });
    ended.then(() => reject(new Error(`Chromium ended: ${said}`)));
  });
  const order = (path) => fetch(`http://${address}/json/${path}`, { method: "PUT" });
  return {
    /** Opens a tab for as long as `work` takes. */
    async during(link, work) {
      const { id } = await (await order(`new?${encodeURIComponent(link)}`)).json();
      return work().finally(() => order(`close/${id}`));
    },
    async close() {
      browser.kill();
      await ended;
    },
  };
}
