import { OBJECT_NAME_LABEL } from "../model/hpa.ts";
import type { ServedValue } from "../model/metric-read.ts";
import type { CustomRead, CustomServed } from "../model/plain-hpa.ts";
import { timestampOf } from "../model/time.ts";
import { apiVersionOf } from "../model/workload.ts";
import { EXTERNAL_METRICS, type ServedGroup } from "./groups.ts";

const NAME_TERM = new RegExp(
  String.raw`(?:^|,)\s*${OBJECT_NAME_LABEL.replaceAll(".", "\\.")}(?:\s*==?\s*([^\s,=]+)|\s+in\s*\(\s*([^\s,)]+)\s*\))\s*(?:,|$)`,
);

/** The ScaledObject that a label selector names, if it names exactly one. */
export function objectNameIn(selector: string): string | undefined {
  const match = NAME_TERM.exec(selector);
  return match?.[1] ?? match?.[2];
}

const EXTERNAL_VERSION = apiVersionOf(EXTERNAL_METRICS);

export function metricListBody(items: readonly ServedValue[], now: number): string {
  const listed = items.map(({ metricName, metricLabels, value, ageMs, window }) => {
    return { metricName, metricLabels, timestamp: new Date(now - ageMs).toISOString(), window, value };
  });
  return JSON.stringify({
    kind: "ExternalMetricValueList",
    apiVersion: EXTERNAL_VERSION,
    metadata: {},
    items: listed,
  });
}

export function customListBody(
  served: ServedGroup,
  { namespace, metric }: Pick<CustomRead, "namespace" | "metric">,
  { described, selector, items, ageMs }: Extract<CustomServed, { kind: "values" }>,
  now: number,
): string {
  const timestamp = timestampOf(now - ageMs);
  const identity =
    served.version === "v1beta1" ? { metricName: metric, selector } : { metric: { name: metric, selector } };
  return JSON.stringify({
    kind: "MetricValueList",
    apiVersion: apiVersionOf(served),
    metadata: {},
    items: items.map(({ name, value }) => ({
      describedObject: { ...described, namespace: namespace || undefined, name },
      ...identity,
      timestamp,
      value,
    })),
  });
}
