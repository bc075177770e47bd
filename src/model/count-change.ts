import type { EventReason } from "./reasons.ts";

/** A change of a workload's `spec.replicas`. */
export interface SeenChange {
  at: number;
  from: number;
  to: number;
}

/** What the HPA was told of one metric. A read that failed has neither a value nor a proposal. */
export interface ToldMetric {
  metric: string;
  value?: number | undefined;
  proposal?: number | undefined;
  /** The true value, if the HPA was told another. */
  actual?: number | undefined;
  /** The workload's count, as the replica that answered knew it. */
  replicas?: number | undefined;
}

/** The reason of the Event that records a change, by its cause. */
export const CHANGE_REASONS = {
  wake: "KEDAScaleTargetActivated",
  minimum: "KEDAScaleTargetActivated",
  idle: "KEDAScaleTargetDeactivated",
  pause: "ScaleTargetScaled",
  restore: "ScaleTargetScaled",
  proxy: "ScaleTargetScaled",
  early: "EarlyScaleUp",
  schedule: "ScheduledScaleUp",
  hpa: "ScaledByHPA",
  other: "ScaledByOthers",
} as const satisfies Record<string, EventReason>;

/** Why upbeat itself writes a count. */
export type OwnCause = Exclude<keyof typeof CHANGE_REASONS, "hpa" | "other">;

/** The note of that Event. Every release has had this form, and `explain` reads it back. */
export function scaledNote(workload: string, from: number, to: number, why: string): string {
  return `Scaled ${workload} from ${from} to ${to}: ${why}`;
}

export function readScaledNote(note: string): { from: number; to: number; why: string } | undefined {
  const [, from, to, why] = /^Scaled \S+ \S+ from (\d{1,10}) to (\d{1,10}): (.*)$/s.exec(note) ?? [];
  return why === undefined ? undefined : { from: Number(from), to: Number(to), why };
}
