// Every time here is by the wall clock.
import type { LabelSelector } from "./hpa.ts";
import type { Snapshot } from "./object.ts";
import type { PHASES, ScalingScheduleStatus } from "./schemas/scaling-schedule.ts";

export const SCALING_SCHEDULE = { apiVersion: "upbeat.sh/v1alpha1", kind: "ScalingSchedule" } as const;

/** One opening of a window. `until` is the first instant outside it. */
export interface Span {
  from: number;
  until: number;
}

export interface Calendar {
  /** The span that is open at a time or else comes next, and the end of the one before it. */
  around(wallMs: number): { lastEnd: number; next: Span | undefined };
  /** An instant as the window's own clocks show it, such as `2030-11-29T08:00:00+01:00`. */
  local(wallMs: number): string;
}

export interface Window {
  /** Its own name, or else its place, such as `windows[0]`. */
  name: string;
  calendar: Calendar;
  minReplicas: number | undefined;
  maxReplicas: number | undefined;
  rampUpMs: number;
  rampDownMs: number;
}

/** A valid ScalingSchedule. */
export interface SchedulePlan {
  name: string;
  selector: LabelSelector;
  windows: readonly Window[];
}

export type Phase = (typeof PHASES)[number];

/** The window that sets a bound. */
export interface BoundSource {
  schedule: string;
  window: string;
  phase: Phase;
  /** When the phase ends, by the window's own clocks. */
  until: string;
}

export interface Bounds {
  minReplicas: number;
  maxReplicas: number;
  /** Set while a window has a minimum, even one below the object's own, since that keeps the workload awake. */
  minBy: BoundSource | undefined;
  maxBy: BoundSource | undefined;
  /** The schedules that have a window open or on a ramp. */
  schedules: readonly string[];
  /** They are the same up to this time. */
  changesAt: number;
}

export interface ScalingSchedule extends Snapshot {
  createdAtWallMs: number;
  status: ScalingScheduleStatus;
  /** Absent when the schedule is invalid; `problem` then says why. */
  plan: SchedulePlan | undefined;
  problem: string | undefined;
}

/** What is known of the schedules that may concern one ScaledObject. */
export interface ScheduleFacts {
  /** The valid ones that select it. */
  selecting: readonly SchedulePlan[];
  /** The names of its namespace's invalid ones. */
  invalid: ReadonlySet<string>;
}

/** What schedules make of an object now. */
export interface InForce {
  /** What the windows ask, before pauses and doubt. */
  bounds: Bounds;
  /** Why the HPA's bounds are not lowered. */
  doubt: string | undefined;
  /** The HPA's `SCHEDULES_ANNOTATION`. While there is one, the step to zero waits for the HPA's descent. */
  annotation: string | undefined;
}
