// The counts that upbeat itself sets: a wake, a minimum and the step to zero. All other scaling is the HPA's.

import { canRest } from "../../model/plan.ts";
import type { Activity } from "../../model/reading.ts";
import type { Moment } from "../../model/time.ts";
import { HPA_ROUND_MS, longestPeriodMs, windowsOf } from "../hpa/step.ts";
import { cooldownMsOf } from "./cooldown.ts";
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
  // A workload below the minimum may rest at an earlier idle count, so only activity raises it. It sinks no further.
  const staysDown =
    idleReplicas !== undefined && (scaleOutPaused || (!memory.cooldown.active && replicas > 0));
  const restingMinimum = resting ? idle : staysDown ? Math.max(liveMinimum ?? floor, replicas) : floor;
  const hpaMinReplicas = Math.min(restingMinimum, floor);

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
  const awaitsDescent =
    scheduled?.annotation !== undefined && descends(running, hpaMinReplicas, memory, idleFrom, moment.now);
  if (awaitsDescent) return { hpaMinReplicas, awaitsDescent };
  return { write: { replicas: 0, cause: "idle" }, hpaMinReplicas };
}

/** Whether the HPA is still bringing the count down. One that has made no step in all its waits will make none. */
function descends(
  running: Running,
  minimum: number,
  { changes }: ObjectMemory,
  since: number,
  now: number,
): boolean {
  const { behavior } = running.hpa?.content.spec ?? {};
  const waitsMs = windowsOf(behavior).downMs + longestPeriodMs(behavior?.scaleDown) + HPA_ROUND_MS;
  return (
    behavior?.scaleDown?.selectPolicy !== "Disabled" &&
    now < Math.max(since, changes.at(-1)?.at ?? since) + waitsMs &&
    running.target.replicas > Math.max(minimum, askedNow(running) ?? 0)
  );
}

function cooldownEnd({ object, plan }: Running, { cooldown }: ObjectMemory, { now, wallMs }: Moment): number {
  const afterActivity = cooldown.startedAt + cooldownMsOf(cooldown, plan, wallMs);
  if (plan.initialCooldownMs === 0) return afterActivity;
  // The creation time is cut to whole seconds.
  return Math.max(afterActivity, now + object.createdAtWallMs + 1000 + plan.initialCooldownMs - wallMs);
}
