import { isError, type Problem } from "../model/problem.ts";
import type { Rivalry } from "../policy/claims/rivals.ts";
import type { Metrics } from "../telemetry/metrics.ts";

/** Anyone who can reach the port can name a namespace, so later ones share the label "". */
export const MAX_COUNTED_NAMESPACES = 2000;

const REASONS: readonly [field: string, reason: string][] = [
  ["triggers", "incorrect-triggers"],
  ["fallback", "incorrect-fallback"],
  ["scalingModifiers", "scaling-modifiers"],
  ["minReplicaCount", "incorrect-replicas"],
  ["maxReplicaCount", "incorrect-replicas"],
  ["idleReplicaCount", "incorrect-replicas"],
  ["horizontalPodAutoscalerConfig", "incorrect-hpa"],
  ["metadata", "name-too-long"],
];

function reasonOf(problem: Problem | Rivalry): string {
  if ("reason" in problem) return problem.reason;
  return REASONS.find(([field]) => problem.path.includes(field))?.[1] ?? "incorrect-spec";
}

export type ValidationMetrics = Pick<Metrics, "webhookValidations" | "webhookValidationErrors">;

/** KEDA's two counters of validations. */
export function validationCounter(
  metrics: ValidationMetrics,
): (namespace: string, action: "create" | "update", refusedFor: readonly Problem[]) => void {
  const namespaces = new Set<string>();
  return (namespace, action, refusedFor) => {
    if (namespaces.size < MAX_COUNTED_NAMESPACES && namespace.length <= 63) namespaces.add(namespace);
    const labels = { namespace: namespaces.has(namespace) ? namespace : "", action };
    metrics.webhookValidations.inc(labels);
    const first = refusedFor.find(isError);
    if (first) metrics.webhookValidationErrors.inc({ ...labels, reason: reasonOf(first) });
  };
}
