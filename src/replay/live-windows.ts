import type { SchedulePlan, Window } from "../model/schedule.ts";
import { standingOf } from "../policy/schedule/phase.ts";

/** Only messages hold a window's local time, and a replay shows none. */
const unspelt = (window: Window): Window => ({
  ...window,
  calendar: { ...window.calendar, local: () => "" },
});

/**
 * The schedules with just those windows that are open or on a ramp, which give the same bounds up to `until`. A replay asks
 * for the bounds at every sample, and would spend half its time on closed windows.
 */
export function liveWindows(
  all: readonly SchedulePlan[],
  now: number,
): { schedules: SchedulePlan[]; until: number } {
  let until = Infinity;
  const schedules = all.flatMap((schedule) => {
    const live = schedule.windows.filter((window) => {
      const { phase, changesAt } = standingOf(window, now);
      until = Math.min(until, changesAt);
      return phase !== undefined;
    });
    return live.length > 0 ? { ...schedule, windows: live.map(unspelt) } : [];
  });
  return { schedules, until };
}
