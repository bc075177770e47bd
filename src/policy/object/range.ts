import type { CountUntil, StepRecord } from "../../model/early-step.ts";
import type { Hpa } from "../../model/hpa.ts";
import type { ExternalMetricType, FallbackPlan, Plan } from "../../model/plan.ts";
import type { Moment } from "../../model/time.ts";
import { needsProxy, type Counts, type Target } from "../../model/workload.ts";
import { allowedCount, hasOwnPolicy, subjectOf, SYNC_IN_FLIGHT_MS } from "./early-step.ts";
import { milli, propose, windowsOf } from "../hpa/step.ts";
import { exactCount, type Metric } from "../hpa/metrics.ts";

export function fallbackReplicas({ behavior, replicas }: FallbackPlan, current: number): number {
  switch (behavior) {
    case "static":
    case "scalingModifiers":
      return replicas;
    case "currentReplicas":
      return current;
    case "currentReplicasIfHigher":
      return Math.max(current, replicas);
    case "currentReplicasIfLower":
      return Math.min(current, replicas);
  }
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

/** What the HPA is told in place of the true value, or why it must be told nothing. */
export type Told = { why: string; value?: number };

export interface ToldFacts {
  plan: Plan;
  target: Target;
  hpa: Hpa;
  record: StepRecord | undefined;
  /** The last `status.replicas` but one, and when it ended. */
  podsBefore?: CountUntil | undefined;
}

/** The counts that the HPA divides by. A ScaleProxy's status never lags. */
export function countsForHpa(target: Target): Counts {
  return needsProxy(target.kind) ? { ...target, currentReplicas: target.replicas } : target;
}

/** Undefined if the HPA gets `value` as it is. The answer is the same from any replica. */
export function toldInstead(
  value: number,
  metric: Metric,
  facts: ToldFacts,
  moment: Moment,
): Told | undefined {
  const { plan, hpa } = facts;
  const { spec } = hpa.content;
  const { now } = moment;
  const counts = countsForHpa(facts.target);
  const current = counts.replicas;
  const proposalOf = (one: number, seen = counts): number =>
    propose(one, metric.target, metric.type, seen, spec.behavior).replicas;
  const { at = -Infinity, replicas: pods = 0 } = facts.podsBefore ?? {};
  const earlier =
    now - at < SYNC_IN_FLIGHT_MS && pods > 0 && !needsProxy(facts.target.kind)
      ? { ...counts, currentReplicas: pods }
      : undefined;
  const natural = proposalOf(value);
  const exact = metric.type === "AverageValue" ? exactCount(metric, current) : undefined;
  const record =
    metric.type === "AverageValue" && facts.record?.subject === subjectOf(hpa, facts.target)
      ? facts.record
      : undefined;
  const floor = record && now < record.floorUntil ? record.replicas : 0;
  const isCapped = record && now < record.countedUntil && hasOwnPolicy(plan);
  const cap = isCapped ? Math.max(record.replicas, allowedCount(spec, current, record.lows, now)) : Infinity;

  /** The value for `aim` or, where the tolerance hides that, for a count on the way there. */
  const aimingAt = (aim: number, least: number, most: number, why: string): Told | undefined => {
    const held = { why: `${why}, and the count is held while pods come and go` };
    // A sync reads the counts before the metric, and within the tolerance it would go back to the one that it saw.
    const unlessUndone = (told: Told | undefined): Told | undefined =>
      earlier && proposalOf(told?.value ?? value, earlier) < least ? held : told;
    if (aim === natural) return unlessUndone(undefined);
    const whole = valueAiming(aim, metric.target, metric.type, counts);
    const candidates = [whole, (milli(whole) - milli(metric.target) + 1) / 1000];
    const found =
      candidates.find((one) => proposalOf(one) === aim) ??
      (proposalOf(whole) >= least && proposalOf(whole) <= most ? whole : undefined);
    if (found === undefined) return held;
    return unlessUndone(found === value ? undefined : { value: found, why });
  };

  const asked = exact ?? natural;
  if (asked < floor)
    return aimingAt(
      floor,
      floor,
      Math.max(floor, Math.min(cap, current)),
      `the early step to ${floor} stands until the HPA has read it`,
    );
  if (asked > cap)
    return aimingAt(cap, current, cap, `the scale-up policy allows ${cap}, counting the early step`);
  if (asked < current && endsOutage(hpa, moment)) {
    const why = "the scale-down window starts afresh after an outage";
    return { value: valueAiming(current, metric.target, metric.type, counts), why };
  }
  if (exact === undefined) return undefined;
  const source = metric.state.kind === "fallback" ? "the fallback" : "the cron trigger";
  return aimingAt(
    exact,
    Math.max(floor, Math.min(exact, current)),
    Math.max(exact, current),
    `${source} asks for exactly ${exact}`,
  );
}

/** Whether the true value could undo a count that the HPA's own window does not protect. */
export function isProtecting(hpa: Hpa, record: StepRecord | undefined, moment: Moment): boolean {
  return moment.now < (record?.floorUntil ?? -Infinity) || endsOutage(hpa, moment);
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
