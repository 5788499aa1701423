// The backend of the live page: a runner, reached through the Worker.

import { recall, remember } from "www/lib/storage.js";

/** @import { Backend, News } from "../backend.js" */

/**
 * The error of a question whose connection was lost. The page reports the loss once, not for each question.
 */
export class Disconnected extends Error {}

/** Questions that wait for their answers, by number. */
class Pending {
  /** @type {Map<number, { resolve: (value: any) => void, reject: (error: Error) => void }>} */
  #waiting = new Map();
  #lastId = 0;

  /** @param {(id: number) => void} ask @returns {Promise<any>} */
  add(ask) {
    return new Promise((resolve, reject) => {
      this.#waiting.set(++this.#lastId, { resolve, reject });
      ask(this.#lastId);
    });
  }

  /** @param {number} id @param {unknown} value @param {string} [error] */
  settle(id, value, error) {
    const question = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (error === undefined) question?.resolve(value);
    else question?.reject(new Error(error));
  }

  abandon() {
    this.#waiting.forEach(({ reject }) => reject(new Disconnected("the connection was lost")));
    this.#waiting.clear();
  }
}

/**
 * @param {string} token
 * @param {string} name
 * @param {(news: News) => void} receive
 * @returns {Backend}
 */
export function connect(token, name, receive) {
  const worker = new Worker("worker.js", { type: "module" });
  const [calls, questions] = [new Pending(), new Pending()];
  let open = false;

  /** @param {string} method @param {unknown[]} args */
  const call = (method, ...args) => calls.add((id) => worker.postMessage({ id, method, args }));

  /** @type {Backend["send"]} */
  const send = (message) => {
    call("send", message).catch((error) => {
      if (!(error instanceof Disconnected)) receive({ type: "error", id: null, message: error.message });
    });
  };

  /** @param {(id: number) => void} ask */
  const question = (ask) =>
    open ? questions.add(ask) : Promise.reject(new Disconnected("there is no connection"));

  const unacknowledged = new Set();

  /** @type {Backend["sendOnce"]} */
  function sendOnce(message) {
    const text = JSON.stringify(message);
    if (unacknowledged.has(text)) return;
    unacknowledged.add(text);
    send(message);
    const forget = () => unacknowledged.delete(text);
    question((id) => send({ type: "ping", id })).then(forget, forget);
  }

  /** @param {string} message */
  function giveUp(message) {
    // Its socket closes with it, which frees the lease for another tab.
    worker.terminate();
    open = false;
    questions.abandon();
    receive({ type: "broken", message });
  }

  /** @param {News} news */
  function hear(news) {
    if (news.type === "answer") return questions.settle(news.id, news.answer);
    if (news.type === "pong") return questions.settle(news.id, null);
    if (news.type === "error" && news.id !== null) return questions.settle(news.id, null, news.message);
    if (news.type === "welcome") open = true;
    if (news.type === "closed") {
      open = false;
      questions.abandon();
    }
    receive(news);
  }

  async function greet() {
    const secret = recall("localStorage", "secret") ?? (await call("newSecret"));
    remember("localStorage", "secret", secret);
    const url = new URL("socket", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    await call("connect", url.href, { type: "hello", token, name, secret });
  }

  worker.onmessage = ({ data }) =>
    data.news ? hear(data.news) : calls.settle(data.id, data.value, data.error);
  worker.onerror = (event) => giveUp(event.message || "its Worker could not be loaded");
  greet().catch((error) => giveUp(error.message));

  return {
    send,
    sendOnce,
    ask: (query) => question((id) => send({ type: "ask", id, query })),
    run: async (experiment) => (await question((id) => send({ type: "try", id, experiment }))).outcomes,
    upload: (seed, crash, reverting) => call("upload", seed, crash, reverting),
    mapAt: (tries) => call("mapAt", tries),
    best: () => call("best"),
    crash: (hash) => call("crash", hash),
  };
}
