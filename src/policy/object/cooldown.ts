// The time from the end of activity to the step to zero, and how the status carries it to the next leader.

import type { SeenChange } from "../../model/count-change.ts";
import { COOLDOWN_ANNOTATION } from "../../model/hpa.ts";
import type { Plan } from "../../model/plan.ts";
import type { Assessment, ObjectAssessment } from "../../model/reading.ts";
import { conditionOf } from "../../model/scaled-object.ts";
import type { ScaledObjectStatus } from "../../model/schemas/scaled-object.ts";
import { timestampOf, type Moment } from "../../model/time.ts";
import { isStray } from "../claims/refusals.ts";
import { lowerBoundOf } from "./assess.ts";
import type { Running } from "./state.ts";

/** `status.lastActiveTime` of an object that stays active is renewed this often. */
export const RESTAMP_AFTER_MS = 600_000;
/** Two clocks, or two replicas, differ by this much about one moment. */
const SAME_MOMENT_MS = 50;
/** A pod that is ended gives its message back within its grace period, 30 s by default. */
const RETURN_MS = 45_000;
const LONGER_AT_LEAST_MS = 30_000;
const LONGER_AT_MOST_MS = 43_200_000;
/** Work that only happened to arrive then must not keep a workload up for good. */
const LONGER_KEPT_MS = 86_400_000;

export interface Cooldown {
  /** What was last known. */
  active: boolean;
  /** When activity ended. A minute of doubt since then moves it on by a minute. */
  startedAt: number;
  /** It has never been seen active, so the cooldown started when its workload was first seen. */
  isFirst: boolean;
  /** Since when doubt has stopped the cooldown; Infinity while it runs. */
  stoppedAt: number;
  /** Activity has begun since the leader's last visit. It wakes the workload even if it is over by the next. */
  roused: boolean;
  seenAt: number;
  /** In place of `cooldownPeriod`, for a while. */
  longer: { seconds: number; until: string } | undefined;
}

/** A workload that has never been active gets a cooldown from when upbeat first sees it. */
export function firstCooldown(now: number): Cooldown {
  return {
    active: false,
    startedAt: now,
    isFirst: true,
    stoppedAt: Infinity,
    roused: false,
    seenAt: -Infinity,
    longer: undefined,
  };
}

export function cooldownAfter(before: Cooldown, assessment: Assessment, now: number): Cooldown {
  const { activity } = assessment;
  const stoppedAt = Math.min(before.stoppedAt, doubtSince(assessment, before.seenAt, now));
  if (activity === "unknown") return { ...before, stoppedAt, seenAt: now };
  const active = activity === "active";
  return {
    active,
    startedAt: active || before.active ? now : Math.min(now, before.startedAt + Math.max(0, now - stoppedAt)),
    isFirst: before.isFirst && !active,
    stoppedAt: Infinity,
    roused: before.roused || (active && !before.active),
    seenAt: now,
    longer: before.longer,
  };
}

/**
 * Some sources show an empty queue while consumers hold its messages. If work comes back just after the step to
 * zero, a consumer was probably ended at work, so the cooldown doubles: from 5 minutes to 10, then to 20.
 */
export function lengthened(
  cooldown: Cooldown,
  { triggers, plan }: ObjectAssessment,
  last: SeenChange | undefined,
  { now, wallMs }: Moment,
): Cooldown {
  if (cooldown.active || last?.to !== 0 || now - last.at > RETURN_MS + plan.pollingIntervalMs)
    return cooldown;
  if (
    !triggers.some(
      ({ active, outcome }) => active && outcome.kind === "value" && outcome.sample.hidesHeldWork,
    )
  )
    return cooldown;
  const ms = Math.min(
    Math.max(2 * cooldownMsOf(cooldown, plan, wallMs), LONGER_AT_LEAST_MS),
    LONGER_AT_MOST_MS,
  );
  return { ...cooldown, longer: { seconds: ms / 1000, until: timestampOf(wallMs + LONGER_KEPT_MS) } };
}

/** Undefined once it has run out. */
export function longerCooldown({ longer }: Cooldown, wallMs: number): Cooldown["longer"] {
  return longer && Date.parse(longer.until) > wallMs ? longer : undefined;
}

export function cooldownMsOf(cooldown: Cooldown, { cooldownMs }: Plan, wallMs: number): number {
  return Math.max(cooldownMs, (longerCooldown(cooldown, wallMs)?.seconds ?? 0) * 1000);
}

/** Whether activity has been seen, and the cooldown after it has yet to end. */
export function isCooling(cooldown: Cooldown, plan: Plan, { now, wallMs }: Moment): boolean {
  const { active, isFirst, startedAt, stoppedAt } = cooldown;
  return active || (!isFirst && Math.min(now, stoppedAt) < startedAt + cooldownMsOf(cooldown, plan, wallMs));
}

/** The wait for a first value is no doubt, or every restart and edit would lengthen the cooldown. */
function doubtSince({ activity, composite, triggers }: Assessment, seenAt: number, now: number): number {
  let since = Infinity;
  for (const trigger of triggers) {
    const { staleSpell } = trigger.log;
    if (staleSpell && staleSpell.to > seenAt) since = Math.min(since, staleSpell.from);
    const isDoubtful =
      trigger.outcome.kind === "failed" || lowerBoundOf(trigger) || composite?.kind === "failed";
    if (activity === "unknown" && isDoubtful) since = Math.min(since, now);
  }
  return since;
}

/** Adds what the last leader, or this one before a pause, left in the cluster. Of two accounts, the longer wait wins. */
export function recall(own: Cooldown, { object, hpa }: Running, moment: Moment): Cooldown {
  const { status } = object;
  const condition = conditionOf(status, "Active");
  const storedAt = stampedAt(status, moment);
  // The stamp tells more than the first sight, unless it is of another target, or from before a pause, which leaves no HPA.
  const isKnown = own.isFirst && storedAt > -Infinity && hpa !== undefined && !isStray(hpa, object);
  const wasInDoubt =
    conditionOf(status, "Held") !== undefined ||
    /TriggerError$/.test(conditionOf(status, "Ready")?.reason ?? "") ||
    Object.values(status.health ?? {}).some((health) => health.status === "Failing");
  return {
    ...own,
    active:
      own.active || condition?.status === "True" || (condition?.status !== "False" && storedAt > -Infinity),
    // Another machine's clock may be ahead.
    startedAt: Math.max(isKnown ? -Infinity : own.startedAt, Math.min(moment.now, storedAt)),
    isFirst: own.isFirst && storedAt === -Infinity,
    longer: own.longer ?? readLonger(hpa?.content.annotations[COOLDOWN_ANNOTATION]),
    // The status does not say since when, so the cooldown starts afresh.
    stoppedAt: wasInDoubt && condition?.reason === "ScalerCooldown" ? -Infinity : own.stoppedAt,
    roused: false,
  };
}

function readLonger(text = ""): Cooldown["longer"] {
  const [, seconds, until] = /^\{"seconds":(\d{1,5}),"until":"([\w:-]+)"\}$/.exec(text) ?? [];
  return until === undefined ? undefined : { seconds: Number(seconds), until };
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
