import type { Plan } from "../../model/plan.ts";
import type { Activity, ObjectReading } from "../../model/reading.ts";
import type { ScaledObject } from "../../model/scaled-object.ts";
import type { Moment } from "../../model/time.ts";
import type { ActivityRecord } from "./cooldown.ts";

export interface ReplicaFacts {
  object: Pick<ScaledObject, "intent" | "createdAtWallMs">;
  plan: Plan;
  reading: Pick<ObjectReading, "askedAt" | "plannedAt">;
  activity: Activity;
  record: ActivityRecord;
  replicas: number;
  /** The live HPA's minimum, which remembers across restarts that the workload rests at a non-zero idle count. */
  hpaMinReplicas: number | undefined;
}

export const WRITE_CAUSES = {
  wake: "it is active",
  minimum: "it is below its minimum",
  schedule: "a window asks for it",
  idle: "it is idle and its cooldown has ended",
};

/** Values alone announce no change, though they may end the wait for a descent. */
export const DESCENT_CHECK_MS = 30_000;

export interface ReplicaDecision {
  /** A count that upbeat itself writes. All other scaling is the HPA's. */
  write?: { replicas: number; cause: keyof typeof WRITE_CAUSES };
  hpaMinReplicas: number;
  /** The workload goes idle on values that were queried at this time or later. */
  idleFrom?: number;
  /** After a window, the step to zero waits until the HPA has brought the count down. */
  awaitsDescent?: boolean;
}

export function decideReplicas(facts: ReplicaFacts, moment: Moment): ReplicaDecision {
  const { plan, activity, replicas, reading } = facts;
  const { scaleInPaused, scaleOutPaused } = facts.object.intent;
  const { minReplicas, idleReplicas } = plan;
  const floor = Math.max(1, minReplicas);
  const raise = (to: number, cause: "wake" | "minimum"): ReplicaDecision["write"] =>
    replicas < to && !scaleOutPaused ? { replicas: to, cause } : undefined;

  const idle = idleReplicas ?? 0;
  const resting = idle > 0 && (facts.hpaMinReplicas ?? replicas) <= idle;
  // An HPA below the minimum may rest at an earlier idle count, so only activity raises it.
  const staysDown = idleReplicas !== undefined && (scaleOutPaused || (!facts.record.active && replicas > 0));
  const restingMinimum = resting ? idle : staysDown ? facts.hpaMinReplicas : undefined;
  const hpaMinReplicas = Math.min(restingMinimum ?? floor, floor);

  // An HPA jumps to a raised minimum even when its scale-up is disabled.
  if (activity === "active")
    return { write: raise(floor, "wake"), hpaMinReplicas: scaleOutPaused ? hpaMinReplicas : floor };
  if (idleReplicas === undefined && minReplicas > 0)
    return { write: raise(minReplicas, "minimum"), hpaMinReplicas: floor };
  if (activity === "unknown") return { hpaMinReplicas };
  if (resting) return { write: raise(idle, "minimum"), hpaMinReplicas };
  if (scaleInPaused || (idle === 0 && replicas === 0)) return { hpaMinReplicas };

  const idleFrom = Math.max(cooldownEnd(facts, moment), reading.plannedAt);
  if (reading.askedAt < idleFrom) return { hpaMinReplicas, idleFrom };
  // An HPA would undo any other count that we wrote, so for those its minimum is lowered and it descends by itself.
  return idle === 0 ? { write: { replicas: 0, cause: "idle" }, hpaMinReplicas } : { hpaMinReplicas: idle };
}

function cooldownEnd({ object, plan, record }: ReplicaFacts, { now, wallMs }: Moment): number {
  const afterActivity = record.stamp ? record.stamp.at + plan.cooldownMs : -Infinity;
  if (plan.initialCooldownMs === 0) return afterActivity;
  // The creation time is cut to whole seconds.
  return Math.max(afterActivity, now + object.createdAtWallMs + 1000 + plan.initialCooldownMs - wallMs);
}
