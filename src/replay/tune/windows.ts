import type { SchedulePlan } from "../../model/schedule.ts";
import { planSchedule } from "../../spec/scaling-schedule.ts";
import type { WindowSpec } from "../../spec/schedule-times.ts";
import type { Workload } from "./knobs.ts";
import type { Floor } from "./schedule.ts";

const DAY_MINUTES = 1440;
const NAMES = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

function cronAt(minutes: number, weekdays: readonly number[]): string {
  const later = Math.floor(minutes / DAY_MINUTES);
  const minute = minutes - later * DAY_MINUTES;
  const names = weekdays.map((weekday) => NAMES[(weekday + later + 7) % 7]);
  const days = names.length === 7 ? "*" : names.length === 5 ? `${names[0]}-${names[4]}` : names.join(",");
  return `${minute % 60} ${Math.floor(minute / 60)} * * ${days}`;
}

export function windowsOf(floors: readonly Floor[], timezone: string): WindowSpec[] {
  return floors.map(({ weekdays, from, until, replicas }) => ({
    start: cronAt(from, weekdays),
    end: cronAt(until, weekdays),
    timezone,
    minReplicas: replicas,
  }));
}

export const scheduleNameOf = (objectName: string): string => `${objectName}-tuned`;

/** The workload's schedules. Floors take the place of those from an earlier tuning. */
export function schedulesWith(
  { scenario, timezone }: Workload,
  floors: readonly Floor[] | undefined,
): readonly SchedulePlan[] {
  if (!floors) return scenario.schedules;
  const name = scheduleNameOf(scenario.object.name);
  const others = scenario.schedules.filter((schedule) => schedule.name !== name);
  if (floors.length === 0) return others;
  const { plan, problems } = planSchedule(name, { selector: {}, windows: windowsOf(floors, timezone) });
  if (!plan) throw new Error(`the search made an invalid schedule: ${problems[0]?.message}`);
  return [...others, plan];
}
