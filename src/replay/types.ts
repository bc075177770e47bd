import type { SeenChange } from "../model/count-change.ts";
import type { Plan } from "../model/plan.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { SchedulePlan } from "../model/schedule.ts";

/** The times of a history's samples. All times in a replay are wall-clock milliseconds. */
export interface Span {
  from: number;
  to: number;
  stepMs: number;
}

/** One value for each time of a span; NaN where there is none. */
export type Series = Float64Array;

/** Why a sample is only a lower bound, which may raise a count and never lowers one. */
export const DOUBT = { partial: 1, blind: 2, infinite: 3 } as const;

export interface Settings {
  hpaPeriodMs: number;
  /** The HPA controller's scale-down window, for an object that names none. */
  downWindowMs: number;
  /** How long a new pod takes to be of use. */
  startupMs: number;
  earlyByDefault: boolean;
  /** A gap is an empty result or, with `outage`, a query that failed. With `checked`, the blind ones are among the doubts. */
  gaps: "checked" | "empty" | "outage";
  /** The count at the start; otherwise what the first readings ask for. */
  replicas?: number | undefined;
}

export interface Scenario {
  object: ScaledObject;
  plan: Plan;
  /** Those that select the object. */
  schedules: readonly SchedulePlan[];
  span: Span;
  /** By the trigger's index. A trigger without one is left out, unless it is a cron. */
  series: ReadonlyMap<number, Series>;
  /** For a trigger that has any, one of `DOUBT` or 0 at each time. */
  doubts?: ReadonlyMap<number, Series>;
  settings: Settings;
}

export interface Change extends SeenChange {
  cause: "hpa" | "early" | "wake" | "minimum" | "idle" | "schedule";
}

/** A count over time. */
export interface Course {
  initial: number;
  changes: readonly Change[];
}

export function sampleCount({ from, to, stepMs }: Span): number {
  return Math.floor((to - from) / stepMs) + 1;
}

/** NaN only if there is no value. */
export function peakOf(values: Series): number {
  return values.reduce((peak, value) => (value > peak || Number.isNaN(peak) ? value : peak), NaN);
}
