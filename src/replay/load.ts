// What the load of one moment means.

import type { TriggerPlan } from "../model/plan.ts";
import { parseQuantity } from "../model/quantity.ts";
import type { ObjectAssessment, Reading } from "../model/reading.ts";
import type { Hpa } from "../model/hpa.ts";
import type { SchedulePlan } from "../model/schedule.ts";
import { propose } from "../policy/hpa/step.ts";
import { assessObject } from "../policy/object/assess.ts";
import type { Track } from "./tracks.ts";
import type { Scenario } from "./types.ts";

const NONE_INVALID: ReadonlySet<string> = new Set();

/** Without a `workload`, it is the load alone, under no schedule. */
export function assessed(
  { plan, object }: Scenario,
  readings: readonly Reading[],
  now: number,
  workload?: { replicas: number; hpa: Hpa | undefined; schedules: readonly SchedulePlan[] },
): ObjectAssessment {
  const schedules = { selecting: workload?.schedules ?? [], invalid: NONE_INVALID };
  return assessObject(
    {
      object,
      plan,
      readings,
      schedules,
      replicas: workload?.replicas ?? 0,
      hpa: workload?.hpa,
      leading: true,
    },
    now,
  );
}

export const steadyAt = (replicas: number): Parameters<typeof propose>[3] => ({
  replicas,
  currentReplicas: replicas,
  readyReplicas: replicas,
});

export function thresholdOf({ description }: TriggerPlan): number | undefined {
  if (description.kind === "remote") return undefined;
  if (description.kind === "external") return description.metric.target;
  const { target } = description;
  return target.type === "Utilization" ? target.averageUtilization : parseQuantity(target.averageValue);
}

/** A stand-in for cpu or memory gives the sum over all pods, which the count does not change. */
export function resourceProposal(
  track: Track,
  { plan }: Scenario,
  replicas: number,
  now: number,
): number | undefined {
  const { description } = track.plan;
  const value = track.sampleAt(now)?.values[0];
  if (value === undefined || description.kind !== "resource") return undefined;

  return propose(value, thresholdOf(track.plan) ?? 1, "AverageValue", steadyAt(replicas), plan.behavior)
    .replicas;
}

/** A formula that reads the clock can change while no trigger does. */
export function followsClock({ plan }: Scenario): boolean {
  return /\bnow\b/.test(plan.modifiers?.formula.text ?? "");
}
