import type { Hpa } from "../../model/hpa.ts";
import type { ExternalMetricType, Plan } from "../../model/plan.ts";
import type { Moment } from "../../model/time.ts";
import { countsForHpa, needsProxy, type Counts, type Target } from "../../model/workload.ts";
import { milli, propose, SYNC_IN_FLIGHT_MS, windowsOf } from "../hpa/step.ts";
import { exactCount, type Metric } from "../hpa/metrics.ts";
import type { ObjectMemory } from "./memory.ts";
import { allowedCount, hasOwnPolicy, subjectOf } from "./scale-up-policy.ts";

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

/** What the HPA is told in place of the true value, or why it must be told nothing. */
export type Told = { why: string; value?: number };

export interface ToldFacts {
  plan: Plan;
  target: Target;
  hpa: Hpa;
  memory: ObjectMemory;
}

/** The counts that the HPA may make of a metric, and the best of them. */
interface Range {
  least: number;
  aim: number;
  most: number;
  why: string;
}

/** Undefined if the HPA gets `value` as it is. The answer is the same from any replica. */
export function toldInstead(
  value: number,
  metric: Metric,
  facts: ToldFacts,
  moment: Moment,
): Told | undefined {
  const {
    target,
    hpa,
    memory: { podsBefore },
  } = facts;
  const counts = countsForHpa(target);
  const proposalOf = (one: number, seen = counts): number =>
    propose(one, metric.target, metric.type, seen, hpa.content.spec.behavior).replicas;
  const range = rangeOf(proposalOf(value), metric, facts, moment);
  if (!range) return undefined;

  const { least, aim, most, why } = range;
  // A sync reads the pods before the metric, and within the tolerance it would go back to the number that it saw.
  const earlier =
    podsBefore?.replicas && moment.now - podsBefore.at < SYNC_IN_FLIGHT_MS && !needsProxy(target.kind)
      ? { ...counts, currentReplicas: podsBefore.replicas }
      : counts;
  const whole = valueAiming(aim, metric.target, metric.type, counts);
  // At a target of 10, 120 and 110.001 both ask for 12. With 13 pods, only the second is outside the tolerance.
  const candidates = [value, whole, (milli(whole) - milli(metric.target) + 1) / 1000];
  const found = candidates.find((one) => proposalOf(one) === aim) ?? whole;
  if (proposalOf(found) > most || Math.min(proposalOf(found), proposalOf(found, earlier)) < least)
    return { why: `${why}, and the count is held while pods come and go` };
  return found === value ? undefined : { value: found, why };
}

/** `natural` is the count that the HPA would make of the true value. Undefined if any count will do. */
function rangeOf(natural: number, metric: Metric, facts: ToldFacts, moment: Moment): Range | undefined {
  const {
    plan,
    target,
    hpa,
    memory: { step },
  } = facts;
  const { now } = moment;
  const current = target.replicas;
  const isAverage = metric.type === "AverageValue";
  const exact = isAverage ? exactCount(metric, current) : undefined;
  const asked = exact ?? natural;
  const record = isAverage && step?.subject === subjectOf(hpa, target) ? step : undefined;
  const cap =
    record && now < record.countedUntil && hasOwnPolicy(plan)
      ? Math.max(record.replicas, allowedCount(hpa.content.spec, current, record.lows, now))
      : Infinity;

  let floor = { replicas: 0, why: "" };
  const keep = (replicas: number, why: string): void => {
    if (replicas > floor.replicas) floor = { replicas, why };
  };
  if (metric.state.kind === "value" && metric.state.isLowerBound)
    keep(current, "the value is only a lower bound");
  if (record && now < record.floorUntil)
    keep(record.replicas, `the early step to ${record.replicas} stands until the HPA has read it`);
  if (endsOutage(hpa, moment)) keep(current, "the scale-down window starts afresh after an outage");

  const { replicas: least, why } = floor;
  if (asked < least) return { least, aim: least, most: Math.max(least, current), why };
  if (asked > cap)
    return {
      least: current,
      aim: cap,
      most: cap,
      why: `the scale-up policy allows ${cap}, counting the early step`,
    };
  if (exact === undefined) return least > 0 ? { least, aim: asked, most: Infinity, why } : undefined;
  const source =
    metric.state.kind === "fallback" ? "the fallback" : `the ${metric.trigger?.plan.type} trigger`;
  return {
    least: Math.max(least, Math.min(exact, current)),
    aim: exact,
    most: Math.max(exact, current),
    why: `${source} asks for exactly ${exact}`,
  };
}

/** Whether the true value could undo a count that the HPA's own window does not protect. */
export function isProtecting(hpa: Hpa, { step }: ObjectMemory, moment: Moment): boolean {
  return moment.now < (step?.floorUntil ?? -Infinity) || endsOutage(hpa, moment);
}

/**
 * The HPA's old recommendations age while it gets no value, so after a long outage it would descend at once.
 * Short failures do not count, or a flaky source would pin a peak.
 */
function endsOutage({ scalingActive, content }: Hpa, { wallMs }: Moment): boolean {
  if (scalingActive?.status !== "False" || scalingActive.reason === "ScalingDisabled") return false;
  const { downMs } = windowsOf(content.spec.behavior);
  return downMs > 0 && wallMs - scalingActive.sinceWallMs > downMs / 2;
}
