import type { ExternalMetric, Plan, TriggerPlan } from "./plan.ts";
import type { FailureKind, Sample } from "./result.ts";
import type { ScrapeAge } from "./scrape.ts";
import type { InForce } from "./schedule.ts";

/** Times here and below are by the monotonic clock. */
export type TriggerOutcome =
  /** No result yet, or only one that is too old to use. */
  | { kind: "pending"; message: string }
  | { kind: "value"; sample: Sample; askedAt: number; latencyMs: number; scrape?: ScrapeAge }
  | { kind: "failed"; cause: FailureKind; message: string; askedAt: number; latencyMs: number };

/** What has become of a trigger's queries. */
export interface TriggerLog {
  /** Failed queries in a row, of those that count towards a fallback. */
  failures: number;
  /** The latest failure, even if a success has followed it. */
  lastError: { message: string; at: number } | undefined;
  /** The first metric's recent values, oldest first; NaN for a failure. */
  history: readonly number[];
  /** The latest time in which a value was too old and no newer one had come, as when the process was frozen. */
  staleSpell: { from: number; to: number } | undefined;
  successes: number;
  /** Failed queries by HTTP status, or `error` for those without one. */
  errors: Readonly<Record<string, number>> | undefined;
  empties: number;
  /** Whether the latest empty result was taken as 0. */
  ignoresEmpty: boolean;
  waitedMs: number;
}

export const NO_LOG: TriggerLog = {
  failures: 0,
  lastError: undefined,
  history: [],
  staleSpell: undefined,
  successes: 0,
  errors: undefined,
  empties: 0,
  ignoresEmpty: true,
  waitedMs: 0,
};

/** A trigger as its source left it, whoever owns it. */
export interface Reading {
  plan: TriggerPlan;
  /** With their full names, such as `s0-prometheus`. Undefined until a remote source has described them. */
  metrics: readonly ExternalMetric[] | undefined;
  outcome: TriggerOutcome;
  /** The server that it asks, such as `http://prometheus:9090`. */
  origin?: string | undefined;
  /** A pushed activation stands until a query that began after it has answered. */
  pushed: boolean;
  log: TriggerLog;
}

export interface TriggerReading extends Reading {
  /** Undefined without a value, a push or a fallback. */
  active: boolean | undefined;
  fallingBack: boolean;
}

export type Composite =
  | { kind: "value"; value: number; isLowerBound: boolean }
  | { kind: "fallback" }
  /** A trigger has no value, or only a lower bound that the formula would turn into an upper one. */
  | { kind: "blocked"; by: TriggerReading }
  | { kind: "failed"; message: string };

export type Activity = "active" | "idle" | "unknown";

export interface Assessment {
  /** Those that upbeat queries: all but cpu and memory. */
  triggers: readonly TriggerReading[];
  /** Present under a formula. */
  composite: Composite | undefined;
  activity: Activity;
  /** When the oldest of the values was asked for. */
  askedAt: number;
}

/** A ScaledObject's readings under its schedules, whose windows count as activity. */
export interface ObjectAssessment extends Assessment {
  /** With the bounds that are in force. */
  plan: Plan;
  scheduled: InForce | undefined;
}
