import type { Calendar, Span, Window } from "../../model/schedule.ts";
import { instantOf, matchesAround } from "./edges.ts";
import { MINUTE_MS, previousMatch, type CronExpression } from "./expression.ts";
import type { Zone } from "./zone.ts";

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

/** Starts and ends must take turns, so that each end has one start. */
export function recurringCalendar(start: CronExpression, end: CronExpression, zone: Zone): Calendar {
  const find = (wallMs: number): ReturnType<Calendar["around"]> => {
    const { last, next } = matchesAround({ expression: end, zone }, "end", wallMs);
    const from = instantOf(previousMatch(start, next - MINUTE_MS), zone, "start");
    return { lastEnd: instantOf(last, zone, "end"), next: { from, until: instantOf(next, zone, "end") } };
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
