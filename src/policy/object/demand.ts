// What the metrics ask for. Early steps, `explain`, the record of changes and `replay` all ask here.

import type { Hpa, LiveHpa } from "../../model/hpa.ts";
import type { ExternalMetricType, TriggerPlan } from "../../model/plan.ts";
import { parseQuantity } from "../../model/quantity.ts";
import type { ObjectAssessment, TriggerReading } from "../../model/reading.ts";
import type { Counts } from "../../model/workload.ts";
import { exactCount, metricsOf } from "../hpa/metrics.ts";
import { highestProposal, propose, type Proposed } from "../hpa/step.ts";

/** What one metric asks for. */
export interface Ask {
  metric: string;
  /** Undefined for a formula, cpu and memory. */
  trigger: TriggerReading | undefined;
  /** What a user calls it: the trigger's name, if it has one. */
  name: string;
  source: "upbeat" | "pods";
  target: number;
  type: ExternalMetricType;
  basis: "value" | "lowerBound" | "fallback" | "missing" | "unreported";
  value: number | undefined;
  /** Undefined for a metric that gives the HPA nothing to go by. */
  replicas: number | undefined;
  /** The HPA's sum. With 20 replicas, a cron trigger asks for 21, of which the HPA's tolerance makes 20. */
  proposed: Proposed | undefined;
}

export interface DemandFacts {
  assessment: ObjectAssessment;
  target: Counts;
  hpa: Hpa | undefined;
}

/** The counts without the pods that a rollout adds for a while, or that are yet to come. */
export const settled = ({ replicas, readyReplicas }: Counts): Counts => ({
  replicas,
  currentReplicas: replicas,
  readyReplicas,
});

/** Of the metrics that upbeat serves. */
export function asksOf({ assessment, hpa }: Omit<DemandFacts, "target">, counts: Counts): Ask[] {
  // A cluster without the feature drops a tolerance from the HPA, so the stored one counts.
  const { behavior } = hpa?.content.spec ?? assessment.plan;
  return metricsOf(assessment.plan, assessment).map((one): Ask => {
    const { name: metric, trigger, type, target, state } = one;
    const exact = exactCount(one, counts.replicas);
    const value = state.kind === "value" ? state.value : undefined;
    const load = value ?? (exact === undefined ? undefined : exact * target);
    const proposed = load === undefined ? undefined : propose(load, target, type, counts, behavior);
    const basis = state.kind === "value" && state.isLowerBound ? "lowerBound" : state.kind;
    const name = trigger ? triggerName(trigger, metric) : "the formula";
    const replicas = exact ?? proposed?.replicas;
    return { metric, trigger, name, source: "upbeat", target, type, basis, value, replicas, proposed };
  });
}

/** Of cpu and memory, whose values are known only from the HPA's status. */
export function podAsksOf(
  { assessment: { plan }, hpa }: Omit<DemandFacts, "target">,
  counts: Counts,
  live?: Pick<LiveHpa, "status">,
): Ask[] {
  return plan.triggers.flatMap(({ name, description }: TriggerPlan): Ask | [] => {
    if (description.kind !== "resource") return [];
    const { resource, container, target: goal } = description;
    const metric = container ? `${resource} of ${container}` : resource;
    const current = live?.status?.currentMetrics
      ?.map((status) => status.resource ?? status.containerResource)
      .find((status) => status?.name === resource && status.container === container)?.current;
    const [value, target = 0] =
      goal.type === "Utilization"
        ? [current?.averageUtilization, goal.averageUtilization]
        : [parseQuantity(current?.averageValue ?? ""), parseQuantity(goal.averageValue)];
    const { behavior } = hpa?.content.spec ?? plan;
    const proposed =
      value !== undefined && target ? propose(value, target, "Value", counts, behavior) : undefined;
    const basis = proposed ? "value" : "unreported";
    const asker = {
      metric,
      trigger: undefined,
      name: name ?? metric,
      source: "pods",
      type: "Value",
    } as const;
    return { ...asker, target, basis, value, replicas: proposed?.replicas, proposed };
  });
}

/** The highest ask. While one is missing or only a lower bound, there is no answer below the current count. */
export function highestAsk(asks: readonly Ask[], current: number): number | undefined {
  const counts = asks.map(({ replicas }) => replicas);
  return highestProposal(
    asks.some(({ basis }) => basis === "lowerBound") ? [...counts, undefined] : counts,
    current,
  );
}

/** The count that upbeat's metrics ask for together, before any window, policy or bound. */
export function askedNow(facts: DemandFacts): number | undefined {
  return highestAsk(asksOf(facts, settled(facts.target)), facts.target.replicas);
}

/** The ask that the HPA follows. Of those that give the same count, the one with the most load decides. */
export function decidingAsk(asks: readonly Ask[]): Ask | undefined {
  const load = ({ value, proposed, replicas = -1 }: Ask): number =>
    value !== undefined && proposed ? proposed.exact : replicas;
  return asks.toSorted((a, b) => (b.replicas ?? -1) - (a.replicas ?? -1) || load(b) - load(a))[0];
}

export function triggerName({ plan, metrics = [] }: TriggerReading, metric?: string): string {
  if (plan.name) return metric && metrics.length > 1 ? `${plan.name} (${metric})` : plan.name;
  // A cron metric's name is its whole schedule, in code.
  return (plan.type !== "cron" && (metric ?? metrics[0]?.name)) || `s${plan.index}-${plan.type}`;
}
