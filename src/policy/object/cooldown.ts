import type { Activity, ObjectReading } from "../../model/reading.ts";
import { conditionOf, type ScaledObject } from "../../model/scaled-object.ts";
import type { Moment } from "../../model/time.ts";

export const RESTAMP_AFTER_MS = 600_000;

/** The leader's memory of an object's activity. */
export interface ActivityRecord {
  /** What was last known. */
  active: boolean;
  /** Undefined for an object that was never active. `text` is `status.lastActiveTime`. */
  stamp: { at: number; text: string } | undefined;
  /** How much of the reading's `blindMs` is accounted for; -Infinity if an outage began at an unknown time. */
  blindMs: number;
  seenAt: number;
}

/** What a new leader, or a resumed object, takes over from the status. Every doubt lengthens the cooldown. */
export function recall({ status }: ScaledObject, reading: ObjectReading, moment: Moment): ActivityRecord {
  const condition = conditionOf(status, "Active");
  const text = status.lastActiveTime;
  // The text is cut to whole seconds, and another machine's clock may be ahead.
  const at = Math.min(moment.now, moment.now + Date.parse(text ?? "") + 1000 - moment.wallMs);
  const stored = text === undefined || Number.isNaN(at) ? undefined : { at, text };
  const failing =
    conditionOf(status, "Held") !== undefined ||
    /TriggerError$/.test(conditionOf(status, "Ready")?.reason ?? "") ||
    Object.values(status.health ?? {}).some((health) => health.status === "Failing");
  return {
    active: condition?.status === "True" || (condition?.status !== "False" && stored !== undefined),
    stamp: reading.lastActiveAt > (stored?.at ?? -Infinity) ? stampAt(reading.lastActiveAt, moment) : stored,
    blindMs: failing && condition?.reason === "ScalerCooldown" ? -Infinity : reading.blindMs,
    seenAt: moment.now,
  };
}

/** Activity that came and went between two reconciles still counts, once. */
export function activitySince(record: ActivityRecord, reading: ObjectReading): Activity {
  return !record.active && reading.lastActiveAt > record.seenAt ? "active" : reading.activity;
}

export function advance(
  record: ActivityRecord,
  reading: ObjectReading,
  cooldownMs: number,
  moment: Moment,
): ActivityRecord {
  const { now } = moment;
  const activity = activitySince(record, reading);
  if (activity === "unknown") return { ...record, seenAt: now };
  const active = activity === "active";
  let { stamp } = record;
  if (active !== record.active || (active && now >= restampAt(record))) {
    stamp = stampAt(now, moment);
  } else if (!active && stamp && reading.blindMs > record.blindMs) {
    // An outage is no cooldown, so the cooldown's start moves on by its length.
    const moved = Math.min(now, stamp.at + reading.blindMs - record.blindMs);
    if (moved + cooldownMs > now) stamp = stampAt(moved, moment);
  }
  return { active, stamp, blindMs: reading.blindMs, seenAt: now };
}

/** When an object that stays active is stamped again. */
export function restampAt({ stamp }: ActivityRecord): number {
  return stamp ? stamp.at + RESTAMP_AFTER_MS : -Infinity;
}

function stampAt(at: number, { now, wallMs }: Moment): ActivityRecord["stamp"] {
  return { at, text: new Date(wallMs - (now - at)).toISOString().replace(/\.\d+/, "") };
}
