// The time from the end of activity to the step to zero, and how the status carries it to the next leader.

import type { Assessment } from "../../model/reading.ts";
import { conditionOf } from "../../model/scaled-object.ts";
import type { ScaledObjectStatus } from "../../model/schemas/scaled-object.ts";
import { timestampOf, type Moment } from "../../model/time.ts";
import { lowerBoundOf } from "./assess.ts";

/** `status.lastActiveTime` of an object that stays active is renewed this often. */
export const RESTAMP_AFTER_MS = 600_000;
/** Two clocks, or two replicas, differ by this much about one moment. */
const SAME_MOMENT_MS = 50;

export interface Cooldown {
  /** What was last known. */
  active: boolean;
  /** When activity ended. A minute of doubt since then moves it on by a minute. */
  startedAt: number;
  /** Since when doubt has stopped the cooldown; Infinity while it runs. */
  stoppedAt: number;
  /** Activity has begun since the leader's last visit. It wakes the workload even if it is over by the next. */
  roused: boolean;
  seenAt: number;
}

export const NO_COOLDOWN: Cooldown = {
  active: false,
  startedAt: -Infinity,
  stoppedAt: Infinity,
  roused: false,
  seenAt: -Infinity,
};

export function cooldownAfter(before: Cooldown, assessment: Assessment, now: number): Cooldown {
  const { activity } = assessment;
  const stoppedAt = Math.min(before.stoppedAt, doubtSince(assessment, before.seenAt, now));
  if (activity === "unknown") return { ...before, stoppedAt, seenAt: now };
  const active = activity === "active";
  const moved = before.startedAt > -Infinity ? before.startedAt + Math.max(0, now - stoppedAt) : -Infinity;
  return {
    active,
    startedAt: active || before.active ? now : Math.min(now, moved),
    stoppedAt: Infinity,
    roused: before.roused || (active && !before.active),
    seenAt: now,
  };
}

/** The wait for a first value is no doubt, or every restart and edit would lengthen the cooldown. */
function doubtSince({ activity, composite, triggers }: Assessment, seenAt: number, now: number): number {
  let since = Infinity;
  for (const trigger of triggers) {
    const { lapse } = trigger.log;
    if (lapse && lapse.to > seenAt) since = Math.min(since, lapse.from);
    const isDoubtful =
      trigger.outcome.kind === "failed" || lowerBoundOf(trigger) || composite?.kind === "failed";
    if (activity === "unknown" && isDoubtful) since = Math.min(since, now);
  }
  return since;
}

/** Adds what the last leader, or this one before a pause, left in the status. Of two accounts, the longer wait wins. */
export function recall(own: Cooldown, status: ScaledObjectStatus, moment: Moment): Cooldown {
  const condition = conditionOf(status, "Active");
  const storedAt = stampedAt(status, moment);
  const wasInDoubt =
    conditionOf(status, "Held") !== undefined ||
    /TriggerError$/.test(conditionOf(status, "Ready")?.reason ?? "") ||
    Object.values(status.health ?? {}).some((health) => health.status === "Failing");
  return {
    ...own,
    active:
      own.active || condition?.status === "True" || (condition?.status !== "False" && storedAt > -Infinity),
    // Another machine's clock may be ahead.
    startedAt: Math.max(own.startedAt, Math.min(moment.now, storedAt)),
    // The status does not say since when, so the cooldown starts afresh.
    stoppedAt: wasInDoubt && condition?.reason === "ScalerCooldown" ? -Infinity : own.stoppedAt,
    roused: false,
  };
}

/** The latest moment that `lastActiveTime`, which is cut to whole seconds, can stand for. */
export function stampedAt({ lastActiveTime = "" }: ScaledObjectStatus, { now, wallMs }: Moment): number {
  const at = now + Date.parse(lastActiveTime) + 1000 - wallMs;
  return Number.isNaN(at) ? -Infinity : at;
}

/** `status.lastActiveTime`. It changes only where the next leader would otherwise wait too briefly. */
export function lastActiveTime(
  status: ScaledObjectStatus,
  {
    activity,
    startedAt,
    cooldownMs,
  }: Pick<Assessment, "activity"> & { startedAt: number; cooldownMs: number },
  moment: Moment,
): string | undefined {
  const { now, wallMs } = moment;
  const storedAt = stampedAt(status, moment);
  const wasActive = conditionOf(status, "Active")?.status === "True";
  if (activity === "active" && (!wasActive || now >= storedAt + RESTAMP_AFTER_MS)) return timestampOf(wallMs);
  const matters = wasActive || (storedAt > -Infinity && startedAt + cooldownMs > now);
  return activity === "idle" && matters && startedAt > storedAt + SAME_MOMENT_MS
    ? timestampOf(wallMs - (now - startedAt))
    : status.lastActiveTime;
}
