import { HPAS, pathOf } from "../../kube/resources.ts";
import { targetOf, type Hpa, type LiveHpa, type MetricTarget } from "../../model/hpa.ts";
import { keyOf } from "../../model/object.ts";
import { counted, figure } from "../../model/text.ts";
import type { ExplainerParts } from "../parts.ts";
import { HPA_KIND, type HpaMetricAnswer, type PlainHpaExplanation } from "./answers.ts";
import { isAsleep, isFailing, isForwarded, leadingMetric, metricsOf, type HpaMetric } from "./metrics.ts";

/** Each takes a few requests to Prometheus. */
const LOST_NAMES_FOLLOWED = 5;
const KINDS = new Map([
  ["hpa", HPA_KIND],
  ["deploy", "Deployment"],
  ["sts", "StatefulSet"],
]);

/** `wanted` is an HPA's name, or `KIND:NAME` of the HPA or its workload. */
function findHpa({ hpas }: ExplainerParts, namespace: string, wanted: string): Hpa | undefined {
  const [, spelling = "hpa", name = wanted] = /^([^.:]+)[^:]*:(.+)$/.exec(wanted) ?? [];
  const kind = (KINDS.get(spelling.toLowerCase()) ?? spelling).toLowerCase();
  const means = (other: string): boolean => [other.toLowerCase(), `${other.toLowerCase()}s`].includes(kind);
  if (means(HPA_KIND)) return hpas.get(keyOf({ namespace, name }));
  return [...hpas.values()].find(({ namespace: home, content: { spec } }) => {
    return home === namespace && spec.scaleTargetRef.name === name && means(spec.scaleTargetRef.kind);
  });
}

export async function explainPlainHpa(
  parts: ExplainerParts,
  namespace: string,
  wanted: string,
): Promise<PlainHpaExplanation | undefined> {
  const hpa = findHpa(parts, namespace, wanted);
  if (!hpa) return undefined;
  const { name, content } = hpa;
  const { scaleTargetRef, minReplicas = 1, maxReplicas } = content.spec;
  const { status = {} } =
    (await parts.kube.find<LiveHpa>(pathOf(HPAS, namespace, name)).catch(() => undefined)) ?? {};
  const metrics = metricsOf(hpa, parts.rules);
  const failing = isAsleep(hpa) ? [] : metrics.filter((metric) => isFailing(metric, parts.settings));
  const lost = failing.filter(({ trace }) => trace?.state === "lost").slice(0, LOST_NAMES_FOLLOWED);
  const answerOf = async (metric: HpaMetric): Promise<HpaMetricAnswer> => {
    const { index, spec, trace } = metric;
    const read = status.currentMetrics?.[index] as Record<string, { current?: MetricTarget }> | undefined;
    const current = Object.values(read ?? {}).find((one) => one.current)?.current;
    return {
      label: `spec.metrics[${index}] (${spec.type})`,
      name: metric.name,
      target: describeTarget(metric.target, metric),
      ...(!isForwarded(metric, parts.settings) && trace),
      lastRead: current && describeTarget(current, metric),
      servedBy: serverOf(metric, parts),
      clues: lost.includes(metric) ? ((await parts.rules?.whyLost(hpa, index)) ?? []) : [],
    };
  };
  const answers = await Promise.all(metrics.map(answerOf));
  const conditions = (status.conditions ?? [])
    .filter(({ type, status: state, reason = "" }) =>
      type === "ScalingLimited" ? state === "True" : state === "False" || reason.endsWith("Stabilized"),
    )
    .map(({ reason = "", message = "" }) => ({ reason, message }));
  const stuck = status.conditions?.find(
    ({ type, status: state }) => type !== "ScalingLimited" && state === "False",
  );
  const replicas = parts.targets.countsOf(namespace, targetOf(hpa))?.replicas ?? status.currentReplicas;
  const workload = `${scaleTargetRef.kind} ${scaleTargetRef.name}`;
  const why = failing[0]
    ? `${failing[0].name} has no value, so the HPA does not scale down`
    : (stuck?.message ?? describeLoad(leadingMetric(metrics, replicas), answers));
  return {
    objectKind: HPA_KIND,
    name,
    replica: parts.replica,
    summary: `${workload}${replicas === undefined ? "" : ` has ${counted(replicas, "replica")}`}: ${why}`,
    troubled: failing.length > 0 || (stuck !== undefined && !isAsleep(hpa)),
    target: { kind: scaleTargetRef.kind, name: scaleTargetRef.name, replicas },
    bounds: { min: minReplicas, max: maxReplicas },
    hpa: { name, desiredReplicas: status.desiredReplicas, lastScaleTime: status.lastScaleTime },
    metrics: answers,
    conditions,
  };
}

function describeTarget(
  { averageUtilization, averageValue, value }: MetricTarget,
  { spec }: HpaMetric,
): string {
  if (averageUtilization !== undefined) return `${averageUtilization}% of the request`;
  return averageValue === undefined
    ? `${value}`
    : `${averageValue} per ${spec.object || spec.external ? "replica" : "pod"}`;
}

function describeLoad(metric: HpaMetric | undefined, answers: readonly HpaMetricAnswer[]): string {
  const answer = metric && answers[metric.index];
  if (!answer) return "the HPA has no metric";
  const value =
    metric.value === undefined
      ? answer.lastRead
      : `${figure(metric.value)}${metric.spec.pods ? " per pod" : ""}`;
  return value
    ? `${metric.name} is ${value}, for a target of ${answer.target}`
    : `${metric.name} has no value yet`;
}

function serverOf(metric: HpaMetric, { settings, rules }: ExplainerParts): string | undefined {
  if (isForwarded(metric, settings)) return "the provider at --forward-url";
  if (metric.trace) return undefined;
  if (metric.spec.resource ?? metric.spec.containerResource)
    return "metrics.k8s.io, which upbeat has no part in";
  return rules
    ? "a ScaledObject that its selector names"
    : "no rule of upbeat's, which has no --adapter-config";
}
