// What the load of one moment asks for, with no window, policy or bound in the way.

import type { Reading, Assessment } from "../model/reading.ts";
import { parseQuantity } from "../model/quantity.ts";
import { assess, judgeTrigger } from "../policy/object/assess.ts";
import { propose } from "../policy/hpa/step.ts";
import { exactCount, metricsOf } from "../policy/hpa/metrics.ts";
import { isQueried, readingAt, type Track } from "./tracks.ts";
import type { Scenario } from "./types.ts";

export function assessed({ plan, object }: Scenario, readings: readonly Reading[], now: number): Assessment {
  const triggers = readings.map((reading) => judgeTrigger(reading, plan, object.status, true, undefined));
  return assess(plan, triggers, object.intent.forceActivation, now);
}

export const steadyAt = (replicas: number): Parameters<typeof propose>[3] => ({
  replicas,
  currentReplicas: replicas,
  readyReplicas: replicas,
});

/** A stand-in for cpu or memory gives the sum over all pods, which the count does not change. */
export function resourceProposal(
  track: Track,
  { plan }: Scenario,
  replicas: number,
  now: number,
): number | undefined {
  const { description } = track.plan;
  const value = track.sampleAt(now)?.values[0];
  if (value === undefined || description.kind !== "resource") return undefined;
  const { target } = description;
  const goal = target.type === "Utilization" ? target.averageUtilization : parseQuantity(target.averageValue);
  return propose(value, goal ?? 1, "AverageValue", steadyAt(replicas), plan.behavior).replicas;
}

/** A formula that reads the clock can change while no trigger does. */
export function followsClock({ plan }: Scenario): boolean {
  return /\bnow\b/.test(plan.modifiers?.formula.text ?? "");
}

/** The count that the load asks of a workload with so many ready pods; NaN if that is not known. */
export function askedAt(scenario: Scenario, tracks: readonly Track[], ready: number, now: number): number {
  const { plan } = scenario;
  const readings = tracks.filter(isQueried).map((track) => readingAt(track, now, -Infinity));
  const assessment = assessed(scenario, readings, now);
  // Load below the activation threshold is load that its owner chose not to wake for.
  if (ready === 0 && assessment.activity === "idle") return 0;
  const counts = steadyAt(Math.max(1, ready));
  let asked = -1;
  for (const metric of metricsOf(plan, assessment)) {
    const { state, target, type } = metric;
    if (state.kind !== "value") continue;
    const replicas =
      exactCount(metric, ready) ?? propose(state.value, target, type, counts, plan.behavior).replicas;
    asked = Math.max(asked, replicas);
  }
  for (const track of tracks)
    if (!isQueried(track))
      asked = Math.max(asked, resourceProposal(track, scenario, counts.replicas, now) ?? -1);
  return asked < 0 ? NaN : asked;
}
