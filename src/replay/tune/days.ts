import { DAY_MS } from "../../lang/cron/expression.ts";
import { findZone } from "../../lang/cron/zone.ts";
import type { Span } from "../types.ts";

export type Part = Pick<Span, "from" | "to">;

/** One day of the calendar, or as much of it as the history holds. */
export interface Day extends Part {
  /** As in cron, 0 is Sunday. */
  weekday: number;
  midnight: number;
}

/** A day on which the clocks change is taken to keep the offset of its noon, which is off by an hour in its night. */
export function daysOf({ from, to }: Part, timezone: string): Day[] {
  const zone = findZone(timezone);
  if (!zone) throw new Error(`${timezone} is no time zone`);
  const midnightOf = (date: number): number =>
    date * DAY_MS - zone.offsetMs((date + 0.5) * DAY_MS - zone.offsetMs(date * DAY_MS));
  const days: Day[] = [];
  for (let date = Math.floor(from / DAY_MS) - 1; midnightOf(date) < to; date++) {
    const midnight = midnightOf(date);
    // 1 January 1970 was a Thursday.
    const day = {
      from: Math.max(from, midnight),
      to: Math.min(to, midnightOf(date + 1)),
      weekday: (date + 4) % 7,
      midnight,
    };
    if (day.from < day.to) days.push(day);
  }
  return days;
}
