// How far a scale-up policy lets the count rise. The HPA counts only its own steps, so upbeat counts for both.

import type { CountUntil } from "../../model/early-step.ts";
import type { Hpa, HpaSpec } from "../../model/hpa.ts";
import type { Plan } from "../../model/plan.ts";
import type { Target } from "../../model/workload.ts";
import { doubled, policyLimit, recommendedIn } from "../hpa/step.ts";

/** Without `behavior`, the count doubles at most once in the HPA controller's default period. */
export const DOUBLING_MS = 15_000;

/** Whether the user wrote a scale-up policy, which then binds upbeat and the HPA together. */
export function hasOwnPolicy({ behavior }: Plan): boolean {
  return Boolean(behavior?.scaleUp?.policies?.length);
}

export function subjectOf({ uid }: Hpa, { kind, name }: Target): string {
  return `${uid} ${kind.kind} ${name}`;
}

/** With +4 pods a minute, a workload that went from 2 to 5 in this minute may reach 6. */
export function allowedCount(
  { behavior, minReplicas = 1 }: HpaSpec,
  current: number,
  lows: readonly CountUntil[],
  now: number,
): number {
  const startOf = (periodMs: number): number =>
    Math.min(current, Math.max(minReplicas, Math.min(...recommendedIn(periodMs, lows, now))));
  return behavior ? policyLimit(1, behavior.scaleUp, current, startOf) : doubled(startOf(DOUBLING_MS));
}
