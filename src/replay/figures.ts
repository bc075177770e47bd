import { HOUR_MS } from "../lang/cron/expression.ts";
import { boundsAt } from "../policy/schedule/bounds.ts";
import { integral } from "./course.ts";
import { neededAt, needOf, shortageOf, walk, type Need } from "./need.ts";
import { simulate } from "./simulation.ts";
import { sampleCount, type Course, type Scenario, type Series } from "./types.ts";

export interface Outcome extends Course {
  replicaHours: number;
  peak: number;
  wakes: number;
  atMaximumMs: number;
  /** While fewer pods were ready than the load needed. */
  shortMs: number;
  /** The missing pods, summed over that time. */
  shortReplicaHours: number;
  /** At each time of the span. */
  counts: Series;
  needed: Series;
}

function timeAtMaximum({ plan, schedules, span }: Scenario, { initial, changes }: Course): number {
  let [sum, made, at] = [0, 0, span.from];
  let bounds = boundsAt(plan, schedules, at);
  while (at < span.to) {
    if (at >= bounds.changesAt) bounds = boundsAt(plan, schedules, at);
    while ((changes[made]?.at ?? Infinity) <= at) made++;
    const until = Math.min(span.to, bounds.changesAt, changes[made]?.at ?? Infinity);
    if ((changes[made - 1]?.to ?? initial) >= bounds.maxReplicas) sum += until - at;
    at = until;
  }
  return sum;
}

/** Runs the scenario, and holds its counts against a need of the same span. */
export function replay(scenario: Scenario, need: Need = needOf(scenario)): Outcome {
  const { span, settings } = scenario;
  const course = simulate(scenario);
  const { initial, changes } = course;
  const resting = scenario.plan.idleReplicas ?? 0;
  const [counts, needed] = [new Float64Array(sampleCount(span)), new Float64Array(sampleCount(span))];
  walk(span, span, course, settings.startupMs, (index, count, ready) => {
    counts[index] = count;
    needed[index] = neededAt(need, index, ready);
  });
  const { shortMs, missingMs } = shortageOf(need, span, course, settings.startupMs);
  return {
    ...course,
    replicaHours: integral(course, span) / HOUR_MS,
    peak: changes.reduce((peak, { to }) => Math.max(peak, to), initial),
    wakes: changes.filter(({ cause, from }) => cause === "wake" || (cause === "schedule" && from <= resting))
      .length,
    atMaximumMs: timeAtMaximum(scenario, course),
    shortMs,
    shortReplicaHours: missingMs / HOUR_MS,
    counts,
    needed,
  };
}
