import { OBJECT_NAME_LABEL, type HpaSpec } from "../model/hpa.ts";
import { spellSelector } from "../model/label-selector.ts";
import type { MetricRead } from "../model/metric-read.ts";

/** What tells one forwarded metric from another. */
export type MetricAddress = Pick<MetricRead, "namespace" | "metric" | "selector">;

export function keyOfMetric({ namespace, metric, selector }: MetricAddress): string {
  return JSON.stringify([namespace, metric, selector]);
}

/** Kubernetes' rule for a path segment. Others could lead the provider to another namespace or API. */
export function isAddressable({ namespace, metric }: MetricAddress): boolean {
  return [namespace, metric].every((segment) => !/^\.{0,2}$|[/%]/.test(segment));
}

/** The reads that the HPA controller will send for an HPA, but for those of our own ScaledObjects. */
export function metricsNamedBy(
  namespace: string,
  spec: HpaSpec,
  ownsObject: (namespace: string, name: string) => boolean,
): MetricAddress[] {
  return (spec.metrics ?? []).flatMap(({ external }) => {
    if (!external) return [];
    const { name, selector } = external.metric;
    const objectName = selector?.matchLabels?.[OBJECT_NAME_LABEL];
    if (objectName !== undefined && ownsObject(namespace, objectName)) return [];
    const address = { namespace, metric: name.toLowerCase(), selector: spellSelector(selector) };
    return isAddressable(address) ? [address] : [];
  });
}
