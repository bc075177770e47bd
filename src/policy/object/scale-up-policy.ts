// How far a scale-up policy lets the count rise. The HPA counts only its own steps, so upbeat counts for both.

import type { SeenChange } from "../../model/count-change.ts";
import type { StepRecord } from "../../model/early-step.ts";
import type { Hpa, HpaSpec } from "../../model/hpa.ts";
import type { Plan } from "../../model/plan.ts";
import type { Moment } from "../../model/time.ts";
import { doubled, policyLimit } from "../hpa/step.ts";

/** Without `behavior`, the count doubles at most once in the HPA controller's default period. */
export const DOUBLING_MS = 15_000;
/** The HPA's status gives the time of its step in whole seconds, and by another clock. */
const SAME_CHANGE_MS = 5000;

/** Whether the user wrote a scale-up policy, which then binds upbeat and the HPA together. */
export function hasOwnPolicy({ behavior }: Plan): boolean {
  return Boolean(behavior?.scaleUp?.policies?.length);
}

interface Past {
  changes: readonly SeenChange[];
  step: StepRecord | undefined;
  setByOthersAt: number;
}

/** When a person or a pause last set the count. The HPA's policy does not count such a change. */
export function setByOthersAt(
  { changes, step, setByOthersAt: before }: Past,
  hpa: Hpa | undefined,
  { now, wallMs }: Moment,
): number {
  const last = changes.at(-1);
  if (!last) return before;
  const scale = hpa?.lastScale;
  const byHpa = scale?.to === last.to && wallMs - scale.wallMs < now - last.at + SAME_CHANGE_MS;
  const byUpbeat =
    last.to === 0 ||
    (last.to > last.from && last.to === hpa?.content.spec.minReplicas) ||
    step?.changes.some(({ from, to }) => from === last.from && to === last.to);
  return byHpa || byUpbeat ? before : last.at;
}

interface Counted extends SeenChange {
  isByHand?: boolean;
}

/**
 * The changes that a step knew of, and those since. A rise by hand spends no policy, but the HPA's status may be late
 * or lost, so only a rise past what the HPA was allowed is sure to be one.
 */
export function changesAround(step: StepRecord, later: readonly SeenChange[], spec: HpaSpec): Counted[] {
  const changes: Counted[] = [...step.changes];
  for (const change of later) {
    const allowed = Math.max(step.replicas, allowedCount(spec, change.from, changes, change.at));
    changes.push({ ...change, isByHand: change.to > allowed });
  }
  return changes;
}

/**
 * A policy counts from the count that its period began with. With +4 pods a minute, a workload that went from 2 to 5
 * in this minute may reach 6, and one that fell from 12 to 2 may reach 16. The HPA makes no step to zero and no
 * wake, so these two do not count, and no period begins below the minimum.
 */
export function allowedCount(
  { behavior, minReplicas = 1 }: HpaSpec,
  current: number,
  changes: readonly Counted[],
  now: number,
): number {
  const startOf = (periodMs: number): number => {
    const recent = changes.filter(({ at }) => now - at < periodMs);
    const start = recent.reduce(
      (count, { from, to }, index) => (to === 0 ? count - from + (recent[index + 1]?.to ?? 0) : count),
      recent[0]?.from ?? current,
    );
    const least = Math.min(minReplicas, current);
    // What a rise owes to the minimum is in the start already.
    const byHand = recent.map(({ from, to, isByHand }) => (isByHand ? to - Math.max(from, least) : 0));
    return byHand.reduce((sum, rise) => sum + Math.max(0, rise), Math.max(least, start));
  };
  return behavior
    ? policyLimit(1, behavior.scaleUp, current, startOf)
    : doubled(Math.min(current, startOf(DOUBLING_MS)));
}
