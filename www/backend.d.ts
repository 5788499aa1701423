import type { Folder } from "./lib/folder.js";
import type * as wire from "./wire.js";

/** Where the views get their data: a runner, or what a report carries. */
export interface Backend {
  send(message: wire.ToRunner): void;
  /** Drops the message if the runner has yet to act on the same one. */
  sendOnce(message: wire.ToRunner): void;
  ask<Kind extends wire.Query["kind"]>(
    query: wire.Query & { kind: Kind },
  ): Promise<Extract<wire.Answer, { kind: Kind }>>;
  run(experiment: wire.Experiment): Promise<wire.Outcome[]>;
  upload(seed: File | Folder | null, crash: File, reverting: wire.Reverting): Promise<void>;
  mapAt(tries: number): Promise<wire.FileMap | null>;
  best(): Promise<wire.Mask | null>;
  crash(hash: string): Promise<wire.Crash | null>;
}

/** What the Worker tells the page. */
export type News =
  | Exclude<wire.ToPage, { type: "joined" | "events" | "drive" | "ran" | "released" }>
  | { type: "joined"; header: wire.Header }
  | { type: "overview"; overview: wire.Overview }
  | { type: "uploading"; share: number }
  | { type: "silence"; isSilent: boolean }
  | { type: "closed"; denied: boolean; reason: string }
  | { type: "broken"; message: string };

/** What an HTML report carries. */
export interface Bundle {
  overview: wire.Overview;
  report: wire.Report;
  /** Each map with the first try at which the chart shows it. */
  maps: [number, wire.FileMap][];
  crashes: Record<string, wire.Crash>;
  /** By hash and frame index, with a colon between them. */
  sources: Record<string, Extract<wire.Answer, { kind: "source" }>>;
  windows: Extract<wire.Answer, { kind: "window" }>[];
}
