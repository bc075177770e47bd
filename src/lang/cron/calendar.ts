import type { Calendar, Span, Window } from "../../model/schedule.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, nextMatch, previousMatch, type Schedule } from "./schedule.ts";
import { findClockChange, type Zone } from "./zone.ts";

/** No clock change is as large as this. */
const SHIFT_MS = 3 * HOUR_MS;

function localTime(wallMs: number, offsetMs: number): string {
  const offset = new Date(Math.abs(offsetMs)).toISOString().slice(11, 16);
  const zone = offsetMs === 0 ? "Z" : `${offsetMs < 0 ? "-" : "+"}${offset}`;
  return new Date(wallMs + offsetMs).toISOString().replace(/(\.000)?Z$/, zone);
}

export function datedCalendar(span: Span, offsetMs: number): Calendar {
  return {
    around: (wallMs) =>
      wallMs < span.until ? { lastEnd: -Infinity, next: span } : { lastEnd: span.until, next: undefined },
    local: (wallMs) => localTime(wallMs, offsetMs),
  };
}

/** When the clocks show a civil time, first and last. One that they skip takes effect as they jump over it. */
function instantsOf(civil: number, zone: Zone): [first: number, last: number] {
  const change = findClockChange(zone, civil - DAY_MS, civil + DAY_MS);
  if (!change) return [civil - zone.offsetMs(civil), civil - zone.offsetMs(civil)];
  const { instant, offsetBefore, offsetAfter } = change;
  const [before, after] = [civil - offsetBefore, civil - offsetAfter];
  return [
    before < instant ? before : Math.max(after, instant),
    after >= instant ? after : Math.min(before, instant),
  ];
}

/** The latest civil time that the clocks have shown for the last time. */
function civilPassed(wallMs: number, zone: Zone): number {
  const civil = wallMs + zone.offsetMs(wallMs);
  const change = findClockChange(zone, wallMs, wallMs + SHIFT_MS);
  return change && wallMs < change.instant ? Math.min(civil, change.instant + change.offsetAfter - 1) : civil;
}

/**
 * Starts and ends must take turns. As in a cron trigger, a start takes the first of a time that comes twice, and an
 * end the second.
 */
export function recurringCalendar(start: Schedule, end: Schedule, zone: Zone): Calendar {
  const spanTo = (ends: number): Span => ({
    from: instantsOf(previousMatch(start, ends - MINUTE_MS), zone)[0],
    until: instantsOf(ends, zone)[1],
  });
  const find = (wallMs: number): ReturnType<Calendar["around"]> => {
    const passed = civilPassed(wallMs, zone);
    const lastEnd = instantsOf(previousMatch(end, passed), zone)[1];
    return { lastEnd, next: spanTo(nextMatch(end, passed)) };
  };
  // Every selected object asks the same, and the answer stands from one end to the next.
  let known: ReturnType<Calendar["around"]> | undefined;
  return {
    around(wallMs) {
      if (!known?.next || wallMs < known.lastEnd || wallMs >= known.next.until) known = find(wallMs);
      return known;
    },
    local: (wallMs) => localTime(wallMs, zone.offsetMs(wallMs)),
  };
}

/** The spans that are open at a time or come after it. One that daylight saving skips whole is left out. */
export function* spansFrom(calendar: Calendar, wallMs: number): Iterable<Span> {
  for (let span = calendar.around(wallMs).next; span; span = calendar.around(span.until).next)
    if (span.from < span.until) yield span;
}

export interface Opening extends Span {
  index: number;
  window: Window;
}

/** The first `count` openings of these windows that are not over, earliest first. */
export function nextOpenings(windows: readonly Window[], wallMs: number, count: number): Opening[] {
  const openings: Opening[] = [];
  for (const [index, window] of windows.entries()) {
    let left = count;
    for (const span of spansFrom(window.calendar, wallMs)) {
      openings.push({ ...span, index, window });
      if (--left === 0) break;
    }
  }
  return openings.sort((a, b) => a.from - b.from).slice(0, count);
}

/** Two daily windows that do not meet in a week of turns are taken never to. */
const OVERLAP_TURNS = 8;

/** When two calendars are next open together. */
export function nextOverlap(one: Calendar, other: Calendar, wallMs: number): number | undefined {
  for (let [at, turn] = [wallMs, 0]; turn < 2 * OVERLAP_TURNS; turn++) {
    const opens = Math.max(...[one, other].map((calendar) => calendar.around(at).next?.from ?? Infinity));
    if (opens <= at) return at;
    if (opens === Infinity) break;
    at = opens;
  }
  return undefined;
}
