// The backend of an HTML report: what the runner packed into it.

/** @import { Backend, Bundle } from "../backend.js" */
/** @import { Answer, Cell, Query } from "../wire.js" */

/** @param {Bundle} bundle @returns {Backend} */
export function unpack({ report, maps, crashes, sources, windows }) {
  /** @type {Map<number, Cell>} */
  const packed = new Map(
    windows.flatMap(({ column, cells }) => cells.map((cell, index) => [column + index, cell])),
  );
  const refuse = () => Promise.reject(new Error("a report cannot do that; open the session with unflip"));

  /** @param {Query} query @returns {Promise<Answer>} */
  async function ask(query) {
    switch (query.kind) {
      case "report":
        return { kind: "report", report };
      case "window": {
        // Columns that were not packed are left as holes.
        const cells = Array.from({ length: query.count }, (_, index) => packed.get(query.column + index));
        return { kind: "window", column: query.column, cells: /** @type {Cell[]} */ (cells) };
      }
      case "source": {
        const missing = "the report does not carry this frame's source";
        return (
          sources[`${query.hash}:${query.index}`] ?? { kind: "source", first_line: 0, lines: [], missing }
        );
      }
      default:
        return refuse();
    }
  }

  return {
    send() {},
    sendOnce() {},
    ask: /** @type {Backend["ask"]} */ (ask),
    run: refuse,
    upload: refuse,
    mapAt: async (tries) => maps.findLast(([since]) => since <= tries)?.[1] ?? null,
    best: async () => null,
    crash: async (hash) => crashes[hash] ?? null,
  };
}
