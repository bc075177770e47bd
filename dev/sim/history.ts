// What happened in a story, as the world saw it. Times are in milliseconds from its start, and each list is in order.

import type { App, Fault, JobApp, JobSpec, Pause, Series, Spec, Story } from "./story/story.ts";
import type { HpaRules, Memory, Outcome, Scale } from "./world/hpa-arithmetic.ts";

export interface Stamped {
  at: number;
}

/** What the user asks for from this time on. */
export interface Intent extends Stamped {
  spec: Spec;
  pause: Pause | undefined;
  /** The bounds of an open schedule window. */
  window: { min: number; max?: number | undefined } | undefined;
  /** False between a deletion and the next creation. */
  exists: boolean;
}

/** One query. `at` is when it ended. */
export interface Reading extends Stamped {
  askedAt: number;
  replica: string;
  quality: "whole" | "lowerBound" | "failed";
  /** The part of the load that it showed. */
  value: number;
}

/** One visit of the HPA controller. `at` is when it had read the metrics. */
export interface Sync extends Stamped, Scale, Omit<Outcome, "memory"> {
  startedAt: number;
  rules: HpaRules;
  reads: { metric: string; replica: string | undefined; ask?: number; failure?: string }[];
  /** Its status update met an edit of the HPA. */
  isUnreported?: boolean;
  /** Before this sync. */
  memory: Memory;
}

export interface Change extends Stamped {
  from: number;
  to: number;
  /** A count that upbeat copies from a ScaleProxy is the HPA's. */
  by: "user" | "upbeat" | "hpa";
  replica?: string | undefined;
  sync?: Sync | undefined;
}

export interface Load extends Stamped {
  level: number;
  noise: number;
}

export interface Sourced {
  name: string;
  loads: Record<Series, Load[]>;
  readings: Record<Series, Reading[]>;
}

export interface AppHistory extends Sourced {
  app: App;
  intents: Intent[];
  scales: (Stamped & Scale)[];
  changes: Change[];
  syncs: Sync[];
  /** The spans in which its pods did not follow its count. */
  rollouts: (Stamped & { until: number })[];
  /** Each call by upbeat to its `/scale`, which every write of its count begins with. */
  scaleCalls: Stamped[];
  /** When its HPA was deleted, by anyone. */
  hpaEnds: Stamped[];
  /** What the Fallback condition says. */
  fallbacks: (Stamped & { isOn: boolean; replica: string | undefined })[];
  events: (Stamped & { reason: string; note: string })[];
}

export interface JobHistory extends Sourced {
  app: JobApp;
  intents: (Stamped & { spec: JobSpec })[];
  /** Each creation by upbeat, with the number of unfinished Jobs after it. */
  starts: (Stamped & { unfinished: number })[];
  /** Each deletion of an unfinished Job by upbeat. */
  kills: (Stamped & { job: string; image: string })[];
}

/** A fault as it was played. `replicas` is undefined if it hit them all. */
export type Trouble = Fault & Stamped & { until: number; replicas: string[] | undefined };

export interface Violation extends Stamped {
  rule: string;
  /** The workload that suffered, if it was one. */
  app?: string | undefined;
  message: string;
}

export interface History {
  story: Story;
  apps: AppHistory[];
  jobs: JobHistory[];
  troubles: Trouble[];
  /** When each replica was ready. */
  lives: { name: string; from: number; until: number }[];
}

/** The index of the last entry at or before a time, or -1. */
export function indexAt(list: readonly Stamped[], at: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((list[middle] as Stamped).at <= at) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Of a list of states that starts with the story. */
export const stateAt = <T extends Stamped>(list: readonly T[], at: number): T =>
  list[Math.max(0, indexAt(list, at))] as T;

/** Every state that held at some time of a span. */
export const statesIn = <T extends Stamped>(list: readonly T[], from: number, to: number): T[] =>
  list.slice(Math.max(0, indexAt(list, from)), indexAt(list, to) + 1);

/** The entries after one time and up to another. */
export const entriesIn = <T extends Stamped>(list: readonly T[], from: number, to: number): T[] =>
  list.slice(indexAt(list, from) + 1, indexAt(list, to) + 1);
