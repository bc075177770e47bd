import { isDeepStrictEqual } from "node:util";
import {
  OBJECT_NAME_LABEL,
  type HpaBehavior,
  type HpaContent,
  type HpaSpec,
  type MetricSpec,
  type ScalingRules,
} from "../../model/hpa.ts";
import type { OwnerReference } from "../../model/object.ts";
import {
  COMPOSITE_METRIC,
  type ExternalMetric,
  type ExternalMetricType,
  type Intent,
  type Plan,
} from "../../model/plan.ts";
import { formatQuantity, parseQuantity } from "../../model/quantity.ts";
import type { TriggerReading } from "../../model/reading.ts";
import { ORIGINAL_TARGET_ANNOTATION, SCALED_OBJECT, type ScaledObject } from "../../model/scaled-object.ts";
import { apiVersionOf, needsProxy, SCALE_PROXY, type Target } from "../../model/workload.ts";
import { VERSION } from "../../telemetry/version.ts";

const VERSION_LABEL = "app.kubernetes.io/version";
export const EXCLUDED_LABELS = "scaledobject.keda.sh/hpa-excluded-labels";

// What kube-apiserver fills in once there is any `behavior` at all.
const DOUBLING = { type: "Percent", value: 100, periodSeconds: 15 };
const SCALE_UP: ScalingRules = {
  stabilizationWindowSeconds: 0,
  selectPolicy: "Max",
  policies: [{ type: "Pods", value: 4, periodSeconds: 15 }, DOUBLING],
};
const SCALE_DOWN: ScalingRules = { selectPolicy: "Max", policies: [DOUBLING] };

export interface HpaFacts {
  object: ScaledObject;
  plan: Plan;
  target: Target;
  triggers: readonly TriggerReading[];
  minReplicas: number;
  live: HpaContent | undefined;
  /** upbeat's own annotations, for the next leader. One that is undefined is not copied from the object either. */
  notes?: Record<string, string | undefined>;
}

/** Undefined while a trigger is undescribed and there is no HPA whose metrics could stay. */
export function desiredHpa({
  object,
  plan,
  target,
  triggers,
  minReplicas,
  live,
  notes,
}: HpaFacts): HpaContent | undefined {
  const metrics = metricSpecsOf(object.name, plan, triggers) ?? live?.spec.metrics;
  if (!metrics) return undefined;
  const scaleTargetRef = needsProxy(target.kind)
    ? { ...SCALE_PROXY, name: object.name }
    : { apiVersion: apiVersionOf(target.kind), kind: target.kind.kind, name: target.name };
  const behavior = behaviorOf(plan.behavior, object.intent);
  const bystanders =
    live?.ownerReferences.filter((owner) => !owner.controller && owner.kind !== "ScaledObject") ?? [];
  return {
    labels: labelsOf(object, live),
    annotations: annotationsOf(object, notes),
    ownerReferences: [ownerReference(object), ...bystanders],
    spec: {
      scaleTargetRef,
      minReplicas,
      maxReplicas: plan.maxReplicas,
      metrics,
      ...(behavior && { behavior }),
    },
  };
}

export function ownerReference({ name, uid }: ScaledObject): OwnerReference {
  return {
    ...SCALED_OBJECT,
    name,
    uid,
    controller: true,
    blockOwnerDeletion: true,
  };
}

export function sameHpa(a: HpaContent, b: HpaContent): boolean {
  return (
    isDeepStrictEqual(a, b) ||
    isDeepStrictEqual({ ...a, spec: comparable(a.spec) }, { ...b, spec: comparable(b.spec) })
  );
}

export const sameMetrics = (a: HpaSpec, b: HpaSpec): boolean =>
  isDeepStrictEqual(comparable(a.metrics ?? []), comparable(b.metrics ?? []));

/** kube-apiserver respells quantities, so they are compared as numbers. */
export function comparable(spec: HpaSpec | NonNullable<HpaSpec["metrics"]>): unknown {
  return JSON.parse(JSON.stringify(spec), (key, value: unknown) =>
    typeof value === "string" && ["value", "averageValue", "tolerance"].includes(key)
      ? parseQuantity(value)
      : value,
  );
}

function annotationsOf({ annotations }: ScaledObject, notes: HpaFacts["notes"]): HpaContent["annotations"] {
  const all = Object.entries<string | undefined>({
    ...annotations,
    [ORIGINAL_TARGET_ANNOTATION]: undefined,
    ...notes,
  });
  return Object.fromEntries(all.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

function labelsOf(
  { name, hpaName, labels, annotations }: ScaledObject,
  live: HpaContent | undefined,
): Record<string, string> {
  const excluded = annotations[EXCLUDED_LABELS]?.split(",").map((key) => key.trim()) ?? [];
  return {
    "app.kubernetes.io/name": hpaName.slice(0, 63).replace(/[^a-zA-Z0-9]+$/, ""),
    // That of whoever made the HPA, so that an upgrade does not rewrite every one.
    [VERSION_LABEL]: live?.labels[VERSION_LABEL] ?? VERSION,
    "app.kubernetes.io/part-of": name,
    "app.kubernetes.io/managed-by": "keda-operator",
    ...Object.fromEntries(
      Object.entries({ ...labels, [OBJECT_NAME_LABEL]: name }).filter(([key]) => !excluded.includes(key)),
    ),
  };
}

function metricSpecsOf(
  objectName: string,
  plan: Plan,
  triggers: readonly TriggerReading[],
): MetricSpec[] | undefined {
  const perContainer: MetricSpec[] = [];
  const perPod: MetricSpec[] = [];
  for (const { description } of plan.triggers) {
    if (description.kind !== "resource") continue;
    const { resource: name, container, target } = description;
    if (container)
      perContainer.push({ type: "ContainerResource", containerResource: { name, container, target } });
    else perPod.push({ type: "Resource", resource: { name, target } });
  }
  if (plan.modifiers) {
    const { target, metricType } = plan.modifiers;
    return [...perContainer, ...perPod, external(objectName, { name: COMPOSITE_METRIC, target }, metricType)];
  }
  if (triggers.some(({ metrics }) => !metrics)) return undefined;
  const externals = triggers.flatMap(({ metrics = [], plan: { metricType } }) =>
    metrics.map((metric) => external(objectName, metric, metricType)),
  );
  return [...perContainer, ...externals, ...perPod];
}

function external(
  objectName: string,
  { name, target }: ExternalMetric,
  type: ExternalMetricType,
): MetricSpec {
  return {
    type: "External",
    external: {
      metric: { name, selector: { matchLabels: { [OBJECT_NAME_LABEL]: objectName } } },
      target: { type, [type === "Value" ? "value" : "averageValue"]: formatQuantity(target) },
    },
  };
}

function behaviorOf(
  behavior: HpaBehavior | undefined,
  { scaleInPaused, scaleOutPaused }: Intent,
): HpaBehavior | undefined {
  if (!behavior && !scaleInPaused && !scaleOutPaused) return undefined;
  const rules = (defaults: ScalingRules, given: ScalingRules | undefined, paused: boolean): ScalingRules => ({
    ...defaults,
    ...given,
    policies: given?.policies?.length ? given.policies : defaults.policies,
    ...(paused && { selectPolicy: "Disabled" }),
  });
  return {
    scaleUp: rules(SCALE_UP, behavior?.scaleUp, scaleOutPaused),
    scaleDown: rules(SCALE_DOWN, behavior?.scaleDown, scaleInPaused),
  };
}
