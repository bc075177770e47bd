// The HPA may be out of reach, and would undo each rise to a minimum that it does not have.

import type { Hpa } from "../../model/hpa.ts";
import { canRest } from "../../model/plan.ts";
import type { ObjectAssessment } from "../../model/reading.ts";
import type { Moment } from "../../model/time.ts";
import type { TargetState } from "../../model/workload.ts";
import { isCooling } from "./cooldown.ts";
import type { ObjectMemory } from "./memory.ts";

interface MinimumFacts {
  assessment: ObjectAssessment;
  memory: ObjectMemory;
}

const minimumOf = ({ content }: Hpa): number => content.spec.minReplicas ?? 1;

/** During the cooldown it raises nothing, but the count keeps as much of it as it has. */
export function lackedMinimum(
  { assessment: { plan, activity }, memory }: MinimumFacts,
  hpa: Hpa,
  current: number,
  moment: Moment,
): number | undefined {
  const kept = isCooling(memory.cooldown, plan, moment) ? Math.min(plan.minReplicas, current) : 0;
  const minimum = activity === "active" || !canRest(plan) ? plan.minReplicas : kept;
  return minimum > minimumOf(hpa) ? minimum : undefined;
}

/** What the leader tells the others of it: as much as the workload has. */
export function keptMinimum(
  facts: MinimumFacts & { hpa: Hpa | undefined; target: TargetState },
  moment: Moment,
): number | undefined {
  const { hpa, target } = facts;
  if (!hpa || target.phase !== "found") return undefined;
  const { replicas } = target.target;
  const kept = Math.min(lackedMinimum(facts, hpa, replicas, moment) ?? 0, replicas);
  return kept > minimumOf(hpa) ? kept : undefined;
}

/** What the leader has told of it, or 0. This replica may have missed the schedule, or the activity. */
export function toldMinimum({ toldMinimum: told }: ObjectMemory, hpa: Hpa, now: number): number {
  return told && now < told.at && told.replicas > minimumOf(hpa) ? told.replicas : 0;
}
