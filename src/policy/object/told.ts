// One value that keeps the HPA inside a range of counts.

import type { ExternalMetricType } from "../../model/plan.ts";
import type { Moment } from "../../model/time.ts";
import { countsForHpa, needsProxy, type Counts } from "../../model/workload.ts";
import type { Metric } from "../hpa/metrics.ts";
import { milli, propose, SYNC_IN_FLIGHT_MS } from "../hpa/step.ts";
import { isUnsure, rangeOf, type RangeFacts } from "./range.ts";

/** What the HPA is told in place of the true value, or why it must be told nothing. */
export type Told = { why: string; value?: number };

/** Undefined if the HPA gets `value` as it is. The answer is the same from any replica. */
export function toldInstead(
  value: number,
  metric: Metric,
  facts: RangeFacts,
  moment: Moment,
): Told | undefined {
  const { target, hpa, memory } = facts;
  const counts = countsForHpa(target);
  const proposalOf = (one: number, seen = counts): number =>
    propose(one, metric.target, metric.type, seen, hpa.content.spec.behavior).replicas;
  const range = rangeOf(proposalOf(value), metric, facts, moment);
  if (!range) return undefined;
  const { least, aim, most, why } = range;
  // A read that fails holds any count, and so does a `Value` that equals its target.
  if (range.holds && isUnsure(target) && metric.type === "AverageValue")
    return { why: `${why}, and the count is held, since upbeat may not watch ${target.kind.resource}` };

  // A sync reads the pods before the metric, and within the tolerance it would go back to the number that it saw.
  const { at = -Infinity, replicas: pods = 0 } = memory.podsBefore ?? {};
  const earlier =
    pods > 0 && moment.now - at < SYNC_IN_FLIGHT_MS && !needsProxy(target.kind)
      ? { ...counts, currentReplicas: pods }
      : counts;
  const whole = valueAiming(aim, metric.target, metric.type, counts);
  // At a target of 10, 120 and 110.001 both ask for 12. With 13 pods, only the second is outside the tolerance.
  const fitting = [
    range.isCapped ? whole : value,
    whole,
    (milli(whole) - milli(metric.target) + 1) / 1000,
  ].filter((one) => proposalOf(one) <= most && Math.min(proposalOf(one), proposalOf(one, earlier)) >= least);
  const found =
    fitting.find((one) => proposalOf(one) === aim) ?? (fitting.includes(whole) ? whole : fitting[0]);
  if (found === undefined) return { why: `${why}, and the count is held while pods come and go` };
  return found === value ? undefined : { value: found, why };
}

/** The value from which the HPA works out `wanted` replicas. */
export function valueAiming(
  wanted: number,
  target: number,
  type: ExternalMetricType,
  counts: Counts,
): number {
  const targetMilli = milli(target);
  if (type === "AverageValue") return (targetMilli * wanted) / 1000;
  // The HPA multiplies by its own count of ready pods. A ratio of 1 holds the count whatever that is, so
  // pods that come and go cannot make it swing; and with none ready, any other ratio would propose 0.
  const ready = counts.readyReplicas;
  if (wanted === counts.replicas || ready === 0) return target;
  const floored = Math.floor((targetMilli * wanted) / ready);
  // In floating point 0.28 × 25 is above 7, which the HPA would round up to 8.
  const proposal = (value: number): number => Math.ceil((value / targetMilli) * ready);
  const atMost = proposal(floored) > wanted ? floored - 1 : floored;
  // With a small target, no whole thousandth may give `wanted`; too many pods are then better than too few.
  return (proposal(atMost) < wanted ? atMost + 1 : atMost) / 1000;
}
