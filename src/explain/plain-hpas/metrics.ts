import type { Hpa, MetricSpec, MetricTarget } from "../../model/hpa.ts";
import { sum } from "../../model/lists.ts";
import type { MetricTrace, RulesView } from "../../model/plain-hpa.ts";
import { parseQuantity } from "../../model/quantity.ts";

export interface HpaMetric {
  index: number;
  spec: MetricSpec;
  name: string;
  target: MetricTarget;
  /** Undefined for a metric that no rule is asked for. */
  trace: MetricTrace | undefined;
  /** What the HPA compares with its target: the pods' mean, or else the total. */
  value: number | undefined;
}

export function metricsOf(hpa: Hpa, rules: RulesView | undefined): HpaMetric[] {
  return (hpa.content.spec.metrics ?? []).map((spec, index) => {
    const named = spec.pods ?? spec.object ?? spec.external;
    const resource = spec.resource ?? spec.containerResource;
    const trace = rules?.trace(hpa, index);
    const values = trace?.values.flatMap(({ value }) => value ?? []) ?? [];
    const total = sum(values);
    return {
      index,
      spec,
      name: named?.metric.name ?? resource?.name ?? spec.type,
      target: named?.target ?? resource?.target ?? { type: "" },
      trace,
      value: values.length === 0 ? undefined : spec.pods ? total / values.length : total,
    };
  });
}

export function targetFigure({ averageValue, value, averageUtilization }: MetricTarget): number {
  return parseQuantity(averageValue ?? value ?? "") ?? averageUtilization ?? 0;
}

/** The one that is furthest above its target, of those whose value upbeat knows. */
export function leadingMetric(
  metrics: readonly HpaMetric[],
  replicas: number | undefined,
): HpaMetric | undefined {
  const ratioOf = ({ spec, target, value = -Infinity }: HpaMetric): number =>
    value / targetFigure(target) / (!spec.pods && target.averageValue ? replicas || 1 : 1);
  return metrics.reduce<HpaMetric | undefined>(
    (most, one) => (most && !(ratioOf(one) > ratioOf(most)) ? most : one),
    undefined,
  );
}

export interface Serving {
  forwardUrl: string | undefined;
}

/** An external metric that the rules lack goes on to the other provider, if there is one. */
export function isForwarded({ spec, trace }: HpaMetric, { forwardUrl }: Serving): boolean {
  return Boolean(spec.external && forwardUrl && (!trace || trace.state === "lost"));
}

export function isFailing(metric: HpaMetric, serving: Serving): boolean {
  return (
    (metric.trace?.state === "lost" || metric.trace?.state === "failed") && !isForwarded(metric, serving)
  );
}

/** The controller leaves a workload at zero alone, and so reads nothing for it. */
export function isAsleep({ scalingActive }: Hpa): boolean {
  return scalingActive?.reason === "ScalingDisabled";
}
