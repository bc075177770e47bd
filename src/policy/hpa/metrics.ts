import type { HpaSpec, MetricSpec, MetricTarget } from "../../model/hpa.ts";
import {
  COMPOSITE_METRIC,
  labelOf,
  type ExternalMetric,
  type ExternalMetricType,
  type FallbackPlan,
  type Plan,
} from "../../model/plan.ts";
import { parseQuantity } from "../../model/quantity.ts";
import type { Assessment, TriggerReading } from "../../model/reading.ts";
import { milli } from "./step.ts";

/** One external metric of an object's HPA, and what stands behind it now. */
export interface Metric extends ExternalMetric {
  type: ExternalMetricType;
  /** Undefined for a formula's result. */
  trigger: TriggerReading | undefined;
  state:
    | { kind: "value"; value: number; askedAt: number; isLowerBound: boolean }
    | { kind: "fallback"; plan: FallbackPlan }
    | { kind: "missing"; cause: string };
}

/** The HPA sums int64 thousandths, which overflow past 9.2e15. */
const LARGEST_VALUE = 9e15;
/** Its proposal is an int32, and one that overflows scales down. For `Value` it is multiplied by the pods. */
const LARGEST_RATIO: Record<ExternalMetricType, number> = { AverageValue: 1e9, Value: 1e5 };

export function withinRange(value: number, target: number, type: ExternalMetricType): number {
  return Math.min(Math.max(0, value), LARGEST_VALUE, target * LARGEST_RATIO[type]);
}

export function metricsOf(
  { modifiers, fallback }: Plan,
  { triggers, composite, askedAt }: Assessment,
): Metric[] {
  if (modifiers && composite) {
    const { target, metricType: type } = modifiers;
    const state = ((): Metric["state"] => {
      if (composite.kind === "value")
        return { ...composite, value: withinRange(composite.value, target, type), askedAt };
      if (composite.kind === "blocked") return missing(composite.by);
      if (composite.kind === "failed")
        return { kind: "missing", cause: `the formula failed: ${composite.message}` };
      return { kind: "fallback", plan: fallback as FallbackPlan };
    })();
    return [{ name: COMPOSITE_METRIC, target, type, trigger: undefined, state }];
  }
  return triggers.flatMap((trigger) => {
    const {
      outcome,
      fallingBack,
      plan: { index, metricType: type },
    } = trigger;
    return (trigger.metrics ?? [{ name: `s${index}`, target: 0 }]).map(
      ({ name, target }, position): Metric => {
        const metric = (state: Metric["state"]): Metric => ({ name, target, type, trigger, state });
        if (fallingBack && fallback) return metric({ kind: "fallback", plan: fallback });
        const value = outcome.kind === "value" ? outcome.sample.values[position] : undefined;
        if (outcome.kind !== "value" || value === undefined) return metric(missing(trigger));
        const { askedAt, sample } = outcome;
        const isLowerBound = sample.lowerBound !== undefined;
        return metric({ kind: "value", value: withinRange(value, target, type), askedAt, isLowerBound });
      },
    );
  });
}

function missing({ plan, outcome }: TriggerReading): Metric["state"] {
  const cause =
    outcome.kind === "value"
      ? (outcome.sample.lowerBound ?? "the source gave no value for this metric")
      : outcome.message;
  return { kind: "missing", cause: `${labelOf(plan)}: ${cause}` };
}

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

/** The count that a fallback or a source names, such as a cron trigger. Unlike a load, it is to be reached exactly. */
export function exactCount({ state, trigger, target, type }: Metric, current: number): number | undefined {
  if (state.kind === "fallback") return fallbackReplicas(state.plan, current);
  const isExact =
    trigger?.outcome.kind === "value" && trigger.outcome.sample.exact && type === "AverageValue";
  return isExact && state.kind === "value" && state.value > 0 ? Math.ceil(state.value / target) : undefined;
}

/** The first metric that the HPA lacks, or would divide by another target. */
export function outOfStep(metrics: readonly Metric[], { metrics: stored = [] }: HpaSpec): Metric | undefined {
  const targets = new Map(stored.map(({ external }) => [external?.metric.name, external?.target]));
  return metrics.find(({ name, type, target, trigger }) => {
    if (trigger && !trigger.metrics) return false;
    const theirs = targets.get(name);
    // An HPA from KEDA may have its target rounded the other way.
    return (
      theirs?.type !== type || Math.abs(milli(targetValueOf(theirs)) - milli(target)) > milli(target) / 1000
    );
  });
}

/** The first of cpu and memory that the HPA lacks. The other triggers may count on it to keep the workload up. */
export function lackedResource({ triggers }: Plan, { metrics = [] }: HpaSpec): string | undefined {
  for (const { description } of triggers) {
    if (description.kind !== "resource") continue;
    const isStored = ({ resource, containerResource }: MetricSpec): boolean =>
      (resource ?? containerResource)?.name === description.resource &&
      containerResource?.container === description.container;
    if (!metrics.some(isStored)) return description.resource;
  }
  return undefined;
}

export function targetValueOf({ value, averageValue }: MetricTarget): number {
  return parseQuantity(averageValue ?? value ?? "") ?? 0;
}
