// When the starts and ends of a window take effect, for cron triggers and schedules alike.
// A time that daylight saving skips takes effect as the clocks jump over it. Of a time that comes twice, a start
// takes the first and an end the second, so that a window never shuts in between.

import { DAY_MS, HOUR_MS, nextMatch, previousMatch, type CronExpression } from "./expression.ts";
import { findClockChange, type Zone } from "./zone.ts";

/** No clock change is as large as this. */
const SHIFT_MS = 3 * HOUR_MS;

export type Side = "start" | "end";

export interface Edge {
  expression: CronExpression;
  zone: Zone;
}

/** The instant at which a civil time takes effect. */
export function instantOf(civil: number, zone: Zone, side: Side): number {
  if (!Number.isFinite(civil)) return civil;
  const change = findClockChange(zone, civil - DAY_MS, civil + DAY_MS);
  if (!change) return civil - zone.offsetMs(civil);
  const { instant, offsetBefore, offsetAfter } = change;
  const [before, after] = [civil - offsetBefore, civil - offsetAfter];
  if (side === "start") return before < instant ? before : Math.max(after, instant);
  return after >= instant ? after : Math.min(before, instant);
}

/**
 * The latest civil time that has taken effect. If 02:00 goes back to 01:00, then at the first 01:30 that is 01:30
 * for a start and 00:59 for an end, and at the second it is 01:59 and 01:30.
 */
function civilPassed(wallMs: number, zone: Zone, side: Side): number {
  const civil = wallMs + zone.offsetMs(wallMs);
  const change = findClockChange(zone, wallMs - SHIFT_MS, wallMs + SHIFT_MS);
  if (!change) return civil;
  const { instant, offsetBefore, offsetAfter } = change;
  if (side === "start") return wallMs >= instant ? Math.max(civil, instant + offsetBefore - 1) : civil;
  return wallMs < instant ? Math.min(civil, instant + offsetAfter - 1) : civil;
}

/** The civil times of the last match that has taken effect, and of the next. */
export function matchesAround(
  { expression, zone }: Edge,
  side: Side,
  wallMs: number,
): { last: number; next: number } {
  const passed = civilPassed(wallMs, zone, side);
  return { last: previousMatch(expression, passed), next: nextMatch(expression, passed) };
}
