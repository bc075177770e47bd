import type { Plan } from "../../model/plan.ts";
import type { Bounds, BoundSource, Phase, SchedulePlan, Window } from "../../model/schedule.ts";
import { standingOf } from "./phase.ts";

/** Timers run on the monotonic clock, from which the wall clock may part, so a schedule looks at that this often. */
export const CLOCK_CHECK_MS = 30_000;

/** A window that is open or on a ramp. */
interface Live {
  schedule: string;
  window: Window;
  phase: Phase;
  share: number;
  edgeAt: number;
}

/** The bounds of an object under the schedules that select it. They depend on nothing else but the time. */
export function boundsAt(
  own: Pick<Plan, "minReplicas" | "maxReplicas">,
  schedules: readonly SchedulePlan[],
  wallMs: number,
): Bounds {
  const live: Live[] = [];
  let changesAt = Infinity;
  for (const { name, windows } of schedules) {
    for (const window of windows) {
      const { phase, share, edgeAt, ...standing } = standingOf(window, wallMs);
      changesAt = Math.min(changesAt, standing.changesAt);
      if (phase) live.push({ schedule: name, window, phase, share, edgeAt });
    }
  }
  const min = blend(own.minReplicas, live, ({ minReplicas }) =>
    minReplicas ? Math.max(minReplicas, own.minReplicas) : undefined,
  );
  const max = blend(own.maxReplicas, live, ({ maxReplicas }) => maxReplicas);
  return {
    minReplicas: Math.min(min.replicas, max.replicas),
    maxReplicas: max.replicas,
    minBy: min.by,
    maxBy: max.by,
    schedules: [...new Set(live.map(({ schedule }) => schedule))].sort(),
    changesAt,
  };
}

/**
 * From the lowest window to the highest, each moves the bound by its share of the way to its own. So the highest open
 * window wins, a ramp sets out from what would hold without it, and ramps that overlap make no jump.
 */
function blend(
  own: number,
  live: readonly Live[],
  boundOf: (window: Window) => number | undefined,
): { replicas: number; by: BoundSource | undefined } {
  const rising = live
    .map((one) => ({ one, bound: boundOf(one.window) ?? NaN }))
    .filter(({ bound }) => !Number.isNaN(bound))
    .sort((a, b) => a.bound - b.bound || a.one.share - b.one.share || a.one.edgeAt - b.one.edgeAt);
  const exact = rising.reduce((value, { one, bound }) => value + (bound - value) * one.share, own);
  const last = rising.at(-1)?.one;
  // In floating point, a third of the way to 9 may be just above 3.
  return { replicas: Math.max(0, Math.ceil(exact - 1e-6)), by: last && sourceOf(last) };
}

function sourceOf({ schedule, window, phase, edgeAt }: Live): BoundSource {
  return { schedule, window: window.name, phase, until: window.calendar.local(edgeAt) };
}

const PHASE_WORDS: Record<Phase, string> = {
  RampingUp: "ramping up",
  Open: "open",
  RampingDown: "ramping down",
};

/** Such as `black-friday of ScalingSchedule sale, open until 2030-11-29T20:00:00+01:00`. */
export function describeSource({ schedule, window, phase, until }: BoundSource): string {
  return `${window} of ScalingSchedule ${schedule}, ${PHASE_WORDS[phase]} until ${until}`;
}
