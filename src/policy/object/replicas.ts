// The counts that upbeat itself sets: a wake, a minimum and the step to zero. All other scaling is the HPA's.

import { canRest } from "../../model/plan.ts";
import type { Activity } from "../../model/reading.ts";
import type { Moment } from "../../model/time.ts";
import { askedNow } from "./demand.ts";
import type { ObjectMemory } from "./memory.ts";
import type { Running } from "./state.ts";

export const WRITE_CAUSES = {
  wake: "it is active",
  minimum: "it is below its minimum",
  schedule: "a window asks for it",
  idle: "it is idle and its cooldown has ended",
};

export interface OwnCount {
  write?: { replicas: number; cause: keyof typeof WRITE_CAUSES } | undefined;
  hpaMinReplicas: number;
  /** The workload goes idle on values that were queried at this time or later. */
  idleFrom?: number;
  /** After a window, the step to zero waits until the HPA has brought the count down. */
  awaitsDescent?: boolean;
}

export function ownCount(
  running: Running,
  activity: Activity,
  memory: ObjectMemory,
  moment: Moment,
): OwnCount {
  const { object, plan, target, assessment, hpa } = running;
  const { scaleInPaused, scaleOutPaused } = object.intent;
  const { minReplicas, idleReplicas } = plan;
  const { replicas } = target;
  const { scheduled } = assessment;
  const floor = Math.max(1, minReplicas);
  const raise = (to: number, cause: "wake" | "minimum"): OwnCount["write"] =>
    replicas < to && !scaleOutPaused
      ? { replicas: to, cause: scheduled?.bounds.minBy ? "schedule" : cause }
      : undefined;

  // The HPA's minimum remembers across restarts that the workload rests at an idle count above zero.
  const liveMinimum = hpa?.content.spec.minReplicas;
  const idle = idleReplicas ?? 0;
  const resting = idle > 0 && (liveMinimum ?? replicas) <= idle;
  // An HPA below the minimum may rest at an earlier idle count, so only activity raises it.
  const staysDown =
    idleReplicas !== undefined && (scaleOutPaused || (!memory.cooldown.active && replicas > 0));
  const restingMinimum = resting ? idle : staysDown ? liveMinimum : undefined;
  const hpaMinReplicas = Math.min(restingMinimum ?? floor, floor);

  // An HPA jumps to a raised minimum even when its scale-up is disabled.
  if (activity === "active")
    return { write: raise(floor, "wake"), hpaMinReplicas: scaleOutPaused ? hpaMinReplicas : floor };
  if (!canRest(plan)) return { write: raise(floor, "minimum"), hpaMinReplicas: floor };
  if (activity === "unknown") return { hpaMinReplicas };
  if (resting) return { write: raise(idle, "minimum"), hpaMinReplicas };
  if (scaleInPaused || (idle === 0 && replicas === 0)) return { hpaMinReplicas };

  const idleFrom = Math.max(cooldownEnd(running, memory, moment), memory.plannedAt);
  if (assessment.askedAt < idleFrom) return { hpaMinReplicas, idleFrom };
  // An HPA would undo any other count that we wrote, so for those its minimum is lowered and it descends by itself.
  if (idle > 0) return { hpaMinReplicas: idle };
  if (scheduled?.annotation !== undefined && replicas > Math.max(hpaMinReplicas, askedNow(running) ?? 0))
    return { hpaMinReplicas, awaitsDescent: true };
  return { write: { replicas: 0, cause: "idle" }, hpaMinReplicas };
}

function cooldownEnd({ object, plan }: Running, { cooldown }: ObjectMemory, { now, wallMs }: Moment): number {
  const afterActivity = cooldown.startedAt + plan.cooldownMs;
  if (plan.initialCooldownMs === 0) return afterActivity;
  // The creation time is cut to whole seconds.
  return Math.max(afterActivity, now + object.createdAtWallMs + 1000 + plan.initialCooldownMs - wallMs);
}
