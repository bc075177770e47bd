import { askedBy, thousandths } from "../../../dev/sim/world/hpa-arithmetic.ts";
import type { MetricTarget } from "../../../src/model/hpa.ts";
import type { Counts } from "../../../src/model/workload.ts";

/** The count that the simulator's HPA controller proposes for one external metric. */
export function propose(quantity: string, { type, value, averageValue }: MetricTarget, counts: Counts) {
  const scale = { count: counts.replicas, pods: counts.currentReplicas, ready: counts.readyReplicas };
  return askedBy(thousandths(quantity), thousandths((value ?? averageValue)!), type !== "Value", scale);
}

/** The highest proposal wins, and while a metric has none the count only rises. */
export function choose(proposals: (number | undefined)[], replicas: number) {
  return Math.max(...proposals.map((proposal) => proposal ?? replicas));
}
