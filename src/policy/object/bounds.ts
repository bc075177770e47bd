import { SCHEDULES_ANNOTATION, type HpaContent } from "../../model/hpa.ts";
import { canRest, restingCount, type Intent, type Plan } from "../../model/plan.ts";
import type { Activity } from "../../model/reading.ts";
import type { InForce, ScheduleFacts } from "../../model/schedule.ts";
import { boundsAt } from "../schedule/bounds.ts";

export interface InForceFacts {
  plan: Plan;
  intent: Pick<Intent, "scaleInPaused" | "scaleOutPaused">;
  schedules: ScheduleFacts;
  replicas: number;
  hpa: Pick<HpaContent, "annotations" | "spec"> | undefined;
}

/** The plan with the bounds in force, and where they come from. Undefined for an object that no schedule concerns. */
export function inForce(facts: InForceFacts, wallMs: number): (InForce & { plan: Plan }) | undefined {
  const { plan, intent, schedules, replicas, hpa } = facts;
  const annotated = hpa?.annotations[SCHEDULES_ANNOTATION];
  if (schedules.selecting.length === 0 && annotated === undefined) return undefined;
  const bounds = boundsAt(plan, schedules.selecting, wallMs);
  const earlier = annotated ? annotated.split(",") : [];
  const doubted = earlier.filter((name) => schedules.invalid.has(name));
  const names = [...new Set([...bounds.schedules, ...doubted])].sort();

  let { minReplicas, maxReplicas } = bounds;
  const { minReplicas: hpaMin = 1, maxReplicas: hpaMax = plan.maxReplicas } = hpa?.spec ?? {};
  if (doubted.length > 0) {
    maxReplicas = Math.max(maxReplicas, hpaMax);
    if (replicas > 0 && hpaMin > 1) minReplicas = Math.max(minReplicas, hpaMin);
  }
  // An HPA jumps into its bounds even in a direction that is disabled.
  if (intent.scaleOutPaused) minReplicas = Math.min(minReplicas, Math.max(plan.minReplicas, replicas));
  if (intent.scaleInPaused && (names.length > 0 || annotated !== undefined))
    maxReplicas = Math.max(maxReplicas, Math.min(replicas, hpaMax));
  const idleReplicas = (plan.idleReplicas ?? 0) < Math.max(1, minReplicas) ? plan.idleReplicas : undefined;

  const reachesZero = restingCount(plan) === 0;
  const comingDown = maxReplicas > plan.maxReplicas || (reachesZero && replicas > Math.max(1, minReplicas));
  return {
    plan: { ...plan, minReplicas, maxReplicas, idleReplicas },
    bounds,
    doubt: doubted.length > 0 ? `ScalingSchedule ${doubted[0]} is invalid` : undefined,
    annotation: names.length > 0 || (annotated !== undefined && comingDown) ? names.join() : undefined,
  };
}

/**
 * A window's minimum counts as activity where a workload could rest, so it wakes, and its cooldown begins only when
 * the window has let go.
 */
export function activityUnder(scheduled: InForce | undefined, own: Plan, activity: Activity): Activity {
  if (!scheduled || !canRest(own)) return activity;
  if (scheduled.bounds.minBy) return "active";
  return scheduled.doubt && activity === "idle" ? "unknown" : activity;
}
