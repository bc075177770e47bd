import type { Side } from "./edges.ts";
import { DAY_MS, isWeekly, MINUTE_MS, valuesOf, type CronExpression } from "./expression.ts";

// A leap year and the three after it, from a Monday.
const FIRST_DAY = Date.UTC(2024, 0, 1);
const DAYS = 4 * 365 + 1;

/** `same`: they always coincide. Otherwise the side that comes twice in a row, first at the civil time `at`. */
export type Irregularity = { side: "same" } | { side: Side; at: number };

/** The edges of one day, by the minute of the day. */
interface Outline {
  first: Side;
  last: Side;
  lastMinute: number;
  repeated: { side: Side; minute: number } | undefined;
}

let calendar: { month: number; day: number; weekday: number }[] | undefined;

function daysOf({ months, days, weekdays, eitherDay }: CronExpression): (index: number) => boolean {
  const dates = (calendar ??= Array.from({ length: DAYS }, (_, index) => {
    const date = new Date(FIRST_DAY + index * DAY_MS);
    return {
      month: 1 << (date.getUTCMonth() + 1),
      day: 1 << date.getUTCDate(),
      weekday: 1 << date.getUTCDay(),
    };
  }));
  const [inMonths, onDays, onWeekdays] = [Number(months), Number(days), Number(weekdays)];
  return (index) => {
    const { month = 0, day = 0, weekday = 0 } = dates[index] ?? {};
    const matches = Number((onDays & day) !== 0) + Number((onWeekdays & weekday) !== 0);
    return (inMonths & month) !== 0 && matches >= (eitherDay ? 1 : 2);
  };
}

function minutesOf({ hours, minutes }: CronExpression): number[] {
  const all: number[] = [];
  const withinHour = valuesOf(minutes);
  for (const hour of valuesOf(hours)) for (const minute of withinHour) all.push(hour * 60 + minute);
  return all;
}

function outline(starts: readonly number[], ends: readonly number[]): Outline | undefined {
  let day: Outline | undefined;
  for (let started = 0, ended = 0; started + ended < starts.length + ends.length;) {
    // In the same minute the end comes first, as the window reads it.
    const side = (ends[ended] ?? Infinity) <= (starts[started] ?? Infinity) ? "end" : "start";
    const minute = (side === "end" ? ends[ended++] : starts[started++]) ?? 0;
    if (day?.last === side) return { ...day, repeated: { side, minute: day.lastMinute } };
    day ??= { first: side, last: side, lastMinute: minute, repeated: undefined };
    day.last = side;
    day.lastMinute = minute;
  }
  return day;
}

/** Where the starts and ends of a window, on one clock, fail to take turns. */
export function findIrregularity(start: CronExpression, end: CronExpression): Irregularity | undefined {
  const [starts, ends] = [minutesOf(start), minutesOf(end)];
  const [startsOn, endsOn] = [daysOf(start), daysOf(end)];
  const outlines = [undefined, outline(starts, []), outline([], ends), outline(starts, ends)];
  let coincide = start.minutes === end.minutes && start.hours === end.hours;
  let last: Side | undefined;
  let lastAt = 0;
  const days = isWeekly(start) && isWeekly(end) ? 14 : DAYS;
  for (let index = 0; index < days; index++) {
    const kind = Number(startsOn(index)) + 2 * Number(endsOn(index));
    const today = outlines[kind];
    if (!today) continue;
    const midnight = FIRST_DAY + index * DAY_MS;
    if (today.first === last) return { side: last, at: lastAt };
    if (today.repeated)
      return { side: today.repeated.side, at: midnight + today.repeated.minute * MINUTE_MS };
    coincide &&= kind === 3;
    last = today.last;
    lastAt = midnight + today.lastMinute * MINUTE_MS;
  }
  return coincide && last ? { side: "same" } : undefined;
}
