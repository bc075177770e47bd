// The yardstick of a replay: how many pods the load needed, whatever the settings that are held against it.

import { COMPOSITE_METRIC, type Plan } from "../model/plan.ts";
import { metricsOf } from "../policy/hpa/metrics.ts";
import { readyAt } from "./course.ts";
import { assessed, followsClock, thresholdOf } from "./load.ts";
import { isQueried, readingAt, tracksOf } from "./tracks.ts";
import { sampleCount, type Course, type Scenario, type Series, type Span } from "./types.ts";

/** A trigger by its index, or a formula's result. */
export type LoadKey = number | typeof COMPOSITE_METRIC;

/** How much of each load one replica carries. */
export type Capacities = ReadonlyMap<LoadKey, number>;

export interface Need {
  span: Span;
  /** The load divided by the capacity, so 2.5 for 25 at 10 a replica. NaN where no load is known. */
  pods: Series;
  /** The same for `Value` metrics, which ask for a multiple of the pods that are ready. */
  multiple: Series;
  /** 1 where no trigger is active. */
  idle: Uint8Array;
}

export interface Shortage {
  /** While fewer pods were ready than the load needed. */
  shortMs: number;
  /** The missing pods, summed over that time. */
  missingMs: number;
}

/** The threshold of each load that has a history. A cron trigger is a setting, and no load. */
export function thresholdsOf(
  { modifiers, triggers }: Plan,
  recorded: { has(index: number): boolean },
): Capacities {
  const thresholds = new Map<LoadKey, number>(modifiers && [[COMPOSITE_METRIC, modifiers.target]]);
  for (const trigger of triggers) {
    const target = thresholdOf(trigger);
    const standsAlone = !modifiers || trigger.description.kind === "resource";
    if (target && standsAlone && recorded.has(trigger.index)) thresholds.set(trigger.index, target);
  }
  return thresholds;
}

const larger = (known: number, value: number): number => (known >= value ? known : value);

/** A load without a capacity in `given` takes its threshold. */
export function needOf(scenario: Scenario, given: Capacities = new Map()): Need {
  const { plan, span, series } = scenario;
  const capacities = new Map([...thresholdsOf(plan, series), ...given]);
  const tracks = tracksOf(scenario);
  const length = sampleCount(span);
  const need = {
    span,
    pods: new Float64Array(length),
    multiple: new Float64Array(length),
    idle: new Uint8Array(length),
  };
  const ticks = followsClock(scenario);
  for (let index = 0; index < length;) {
    const now = span.from + index * span.stepMs;
    const readings = tracks.filter(isQueried).map((track) => readingAt(track, now, -Infinity));
    const assessment = assessed(scenario, readings, now);
    let [pods, multiple] = [NaN, 0];
    for (const { state, type, trigger } of metricsOf(plan, assessment)) {
      const capacity = capacities.get(trigger?.plan.index ?? COMPOSITE_METRIC);
      if (state.kind !== "value" || capacity === undefined) continue;
      pods = larger(pods, type === "Value" ? 0 : state.value / capacity);
      if (type === "Value") multiple = larger(multiple, state.value / capacity);
    }
    let until = ticks ? now : span.to + span.stepMs;
    for (const track of tracks) {
      until = Math.min(until, track.steadyUntil(now));
      const sum = isQueried(track) ? undefined : track.sampleAt(now)?.values[0];
      if (sum !== undefined) pods = larger(pods, sum / (capacities.get(track.plan.index) ?? 1));
    }
    const end = Math.max(index + 1, Math.ceil((until - span.from) / span.stepMs));
    need.pods.fill(pods, index, end);
    need.multiple.fill(multiple, index, end);
    need.idle.fill(Number(assessment.activity === "idle"), index, end);
    index = end;
  }
  return need;
}

export function neededAt({ pods, multiple, idle }: Need, index: number, ready: number): number {
  // Load below the activation threshold is load that its owner chose not to wake for.
  if (ready === 0 && idle[index]) return 0;
  return Math.max(pods[index] ?? NaN, (multiple[index] ?? 0) * Math.max(1, ready));
}

/** Calls `visit` for each sample from `from` up to `to`, with the count and the pods that are ready. */
export function walk(
  { from: origin, stepMs }: Span,
  { from, to }: Pick<Span, "from" | "to">,
  course: Course,
  startupMs: number,
  visit: (index: number, count: number, ready: number, lastsMs: number) => void,
): void {
  const { initial, changes } = course;
  let made = 0;
  for (let index = Math.ceil((from - origin) / stepMs); origin + index * stepMs <= to; index++) {
    const now = origin + index * stepMs;
    while ((changes[made]?.at ?? Infinity) <= now) made++;
    const count = made > 0 ? (changes[made - 1]?.to ?? initial) : initial;
    visit(index, count, readyAt(course, made, startupMs, now), Math.min(stepMs, to - now));
  }
}

/** Holds the counts against every sample, also those that no query would have seen. */
export function shortageOf(
  need: Need,
  part: Pick<Span, "from" | "to">,
  course: Course,
  startupMs: number,
): Shortage {
  let [shortMs, missingMs] = [0, 0];
  walk(need.span, part, course, startupMs, (index, _, ready, lastsMs) => {
    const missing = neededAt(need, index, ready) - ready;
    // In floating point, 2.1 ÷ 0.7 is just above 3.
    if (!(missing > 1e-9)) return;
    shortMs += lastsMs;
    missingMs += lastsMs * missing;
  });
  return { shortMs, missingMs };
}
