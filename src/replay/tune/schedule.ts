// Draws a schedule from the times of day at which a workload fell short on several days.

import { DAY_MS, MINUTE_MS } from "../../lang/cron/expression.ts";
import { neededAt, walk, type Need } from "../need.ts";
import type { Course } from "../types.ts";
import type { Day } from "./days.ts";
import { cheapestSteps, SLOT_MS, SLOTS, type Ledger } from "./steps.ts";

/** A minimum between two times, in minutes after midnight. One that starts the evening before has a negative `from`. */
export interface Floor {
  weekdays: readonly number[];
  from: number;
  until: number;
  replicas: number;
}

export interface Drawing {
  floors: Floor[];
  /** For each day, the floors drawn from the other days. A schedule that had seen the day would pass for too good. */
  unseen: Floor[][];
}

/** The ways to sort the days of the week into groups that share their floors. */
export const CYCLES = [
  [[0, 1, 2, 3, 4, 5, 6]],
  [
    [1, 2, 3, 4, 5],
    [0, 6],
  ],
  [[0], [1], [2], [3], [4], [5], [6]],
] as const;
export type Cycle = (typeof CYCLES)[number];

/** Few enough to read. */
export const MOST_FLOORS = 14;
/** A window opens earlier by the time that pods take to start, up to this. */
const LONGEST_LEAD_MS = 120 * MINUTE_MS;
/** The counts that a floor may have. */
const LEVELS = 32;

/** What floors would have cost and saved on each day, beside a course that had none. */
export interface Ledgers {
  levels: number[];
  days: (Ledger & { weekday: number; slots: number })[];
  leadSlots: number;
}

/** Averages each slot with its neighbours, since a step seldom comes at the same minute each day. */
function blurred(table: Float64Array, width: number): Float64Array {
  const reach = 2;
  return table.map((_, cell) => {
    let [sum, weights] = [0, 0];
    for (let away = -reach; away <= reach; away++) {
      const weight = reach + 1 - Math.abs(away);
      sum += weight * (table[(cell + away * width + table.length) % table.length] ?? 0);
      weights += weight;
    }
    return sum / weights;
  });
}

export function ledgersOf(
  need: Need,
  days: readonly Day[],
  course: Course,
  startupMs: number,
  most: number,
): Ledgers {
  const levels = [
    ...new Set(Array.from({ length: LEVELS + 1 }, (_, step) => Math.round((step * most) / LEVELS))),
  ];
  const { span } = need;
  const ledgers = days.map((day) => {
    const [cost, saved] = [new Float64Array(SLOTS * levels.length), new Float64Array(SLOTS * levels.length)];
    walk(span, day, course, startupMs, (index, count, ready, lastsMs) => {
      const slot = Math.min(
        SLOTS - 1,
        Math.floor((span.from + index * span.stepMs - day.midnight) / SLOT_MS),
      );
      const needed = neededAt(need, index, ready) || 0;
      for (let level = levels.length - 1; (levels[level] ?? 0) > ready; level--) {
        const [cell, replicas] = [slot * levels.length + level, levels[level] ?? 0];
        cost[cell] = (cost[cell] ?? 0) + Math.max(0, replicas - count) * lastsMs;
        saved[cell] = (saved[cell] ?? 0) + Math.max(0, Math.min(needed, replicas) - ready) * lastsMs;
      }
    });
    return {
      cost,
      saved: blurred(saved, levels.length),
      weekday: day.weekday,
      slots: (day.to - day.from) / SLOT_MS,
    };
  });
  return { levels, days: ledgers, leadSlots: Math.ceil(Math.min(startupMs, LONGEST_LEAD_MS) / SLOT_MS) };
}

/** The best day counts as the second best, so that one day's incident earns no window. */
function recurring(days: readonly Ledger[], size: number): Ledger {
  const [cost, saved] = [new Float64Array(size), new Float64Array(size)];
  for (let cell = 0; cell < size; cell++) {
    let [spent, sum, best, second] = [0, 0, 0, 0];
    for (const day of days) {
      const value = day.saved[cell] ?? 0;
      spent += day.cost[cell] ?? 0;
      sum += value;
      second = Math.max(second, Math.min(best, value));
      best = Math.max(best, value);
    }
    cost[cell] = spent;
    saved[cell] = sum - best + second;
  }
  return { cost, saved };
}

/** `price` is the shortage that a floor must save for each replica that it adds, both over the same time. */
export function draw({ levels, days, leadSlots }: Ledgers, cycle: Cycle, price: number): Drawing {
  const minutes = (slot: number): number => (slot * SLOT_MS) / MINUTE_MS;
  const floorsOf = (weekdays: readonly number[], without?: Ledger): Floor[] => {
    const seen = days.filter((day) => day !== without && weekdays.includes(day.weekday));
    if (seen.length < 2) return [];
    const ledger = recurring(seen, SLOTS * levels.length);
    const steps = cheapestSteps(ledger, price, leadSlots, Math.floor(MOST_FLOORS / cycle.length));
    const floors = steps.map(({ from, until, level }, index) => {
      const before = steps[index - 1];
      const descends = before?.until === from && before.level > level;
      return {
        weekdays,
        from: minutes(descends ? from : from - leadSlots),
        until: minutes(until),
        replicas: levels[level] ?? 0,
      };
    });
    return floors.flatMap((floor) => {
      // A window cannot start again before it has ended.
      if (floor.until - floor.from < DAY_MS / MINUTE_MS) return floor;
      return weekdays.length === 7
        ? []
        : [
            { ...floor, until: 720 },
            { ...floor, from: 720 },
          ];
    });
  };
  const groups: readonly (readonly number[])[] = cycle;
  return {
    floors: groups.flatMap((weekdays) => floorsOf(weekdays)),
    unseen: days.map((day) => floorsOf(groups.find((group) => group.includes(day.weekday)) ?? [], day)),
  };
}
