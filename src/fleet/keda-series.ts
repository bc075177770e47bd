import { COMPOSITE_METRIC, type Plan, type TriggerPlan } from "../model/plan.ts";
import type { Assessment, TriggerLog, TriggerReading } from "../model/reading.ts";
import type { Result, Sample } from "../model/result.ts";
import type { ScaledJob } from "../model/scaled-job.ts";
import { conditionOf, type ScaledObject } from "../model/scaled-object.ts";
import { caveatOf, statusOf } from "../readings/trigger-state.ts";
import { scalerOf } from "../scalers/index.ts";
import { KEDA_METRICS } from "../telemetry/catalogue.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Family, Series } from "../telemetry/series.ts";
import { VERSION } from "../telemetry/version.ts";

const RESOURCE_TYPES: Record<string, string> = {
  TriggerAuthentication: "trigger_authentication",
  ClusterTriggerAuthentication: "cluster_trigger_authentication",
};

/** Whoever owns triggers. */
interface Owner {
  kind: "ScaledObject" | "ScaledJob";
  namespace: string;
  name: string;
  modifiers?: Plan["modifiers"];
}

interface Row {
  object: Owner;
  trigger: TriggerReading;
  metric: string;
  value: number | undefined;
}

/** KEDA's metrics, worked out lazily as they are rendered. */
export function kedaFamilies(
  { fleet, jobFleet }: Record<"fleet" | "jobFleet", { of(key: string): Assessment | undefined }>,
  objects: readonly ScaledObject[],
  scaledJobs: readonly ScaledJob[],
  authentications: Iterable<{ kind: string; namespace?: string | undefined }>,
): Family[] {
  function* perObject(series: (owner: Owner, assessment: Assessment) => Iterable<Series>): Iterable<Series> {
    for (const { key, namespace, name, plan } of objects) {
      const assessment = fleet.of(key);
      if (assessment)
        yield* series({ kind: "ScaledObject", namespace, name, modifiers: plan?.modifiers }, assessment);
    }
    for (const { key, namespace, name } of scaledJobs) {
      const assessment = jobFleet.of(key);
      if (assessment) yield* series({ kind: "ScaledJob", namespace, name }, assessment);
    }
  }
  const errorsOf = (wanted: Owner["kind"]): Iterable<Series> =>
    perObject(({ kind, namespace, name }, { triggers }) =>
      kind === wanted
        ? [[[namespace, name], triggers.reduce((sum, { log }) => sum + errorCount(log), 0)]]
        : [],
    );
  const perMetric = (series: (row: Row) => Series[]): Iterable<Series> =>
    perObject((object, assessment) => rowsOf(object, assessment).flatMap(series));
  const withComposite = (
    ofTrigger: (row: Row) => number | undefined,
    ofComposite?: (value: number, owner: Owner) => number,
  ): Iterable<Series> =>
    perObject(function* (object, assessment) {
      for (const row of rowsOf(object, assessment)) {
        const value = ofTrigger(row);
        const { name = scalerOf(row.trigger.plan).kedaName, index } = row.trigger.plan;
        if (value !== undefined) yield [triggerLabels(object, name, index, row.metric), value];
      }
      const { composite } = assessment;
      if (composite?.kind !== "value" || !ofComposite) return;
      yield [
        triggerLabels(object, COMPOSITE_METRIC, 0, COMPOSITE_METRIC),
        ofComposite(composite.value, object),
      ];
    });

  const types = [...objects, ...scaledJobs].flatMap(
    ({ plan }) => plan?.triggers.map(({ type }) => [type]) ?? [],
  );
  const resources = [
    ...objects.map(({ namespace }) => [namespace, "scaled_object"]),
    ...scaledJobs.map(({ namespace }) => [namespace, "scaled_job"]),
    ...[...authentications].map(({ kind, namespace = "" }) => [namespace, RESOURCE_TYPES[kind] ?? kind]),
  ];
  return [
    [KEDA_METRICS.buildInfo, [[[VERSION, "", "", process.platform, process.arch], 1]]],
    [KEDA_METRICS.triggers, tally(types)],
    [KEDA_METRICS.resources, tally(resources)],
    [KEDA_METRICS.paused, objects.map(pausedSeries)],
    [
      KEDA_METRICS.value,
      withComposite(
        ({ value }) => value,
        (value) => value,
      ),
    ],
    [
      KEDA_METRICS.active,
      withComposite(
        ({ trigger }) => Number(trigger.active === true),
        (value, { modifiers }) => Number(value > (modifiers?.activationTarget ?? 0)),
      ),
    ],
    [
      KEDA_METRICS.latency,
      withComposite(({ trigger: { outcome } }) =>
        outcome.kind === "pending" ? undefined : outcome.latencyMs / 1000,
      ),
    ],
    [KEDA_METRICS.triggerErrors, withComposite(({ trigger }) => errorCount(trigger.log))],
    [KEDA_METRICS.objectErrors, errorsOf("ScaledObject")],
    [KEDA_METRICS.jobErrors, errorsOf("ScaledJob")],
    [
      KEDA_METRICS.lateness,
      perObject((object, { triggers }) => [
        [
          [object.namespace, object.kind.toLowerCase(), object.name],
          Math.max(0, ...triggers.map(({ log }) => log.waitedMs)) / 1000,
        ],
      ]),
    ],
    [KEDA_METRICS.emptyResponses, perMetric(emptySeries)],
    [KEDA_METRICS.httpRequests, perMetric(requestSeries)],
  ];
}

/** Counts a result in the metrics that are not per object. */
export function countResult(
  metrics: Metrics,
  { type }: TriggerPlan,
  result: Result<Sample>,
  leading: boolean,
): void {
  const caveat = caveatOf(result);
  if (caveat) metrics.queryCaveats.inc({ caveat });
  if (!speaksHttp(type) || !leading) return;
  metrics.httpRequestDuration.observe(
    { scaler: type, status_code: statusOf(result) },
    result.latencyMs / 1000,
  );
}

/** KEDA counts HTTP requests for these types. */
function speaksHttp(type: string): boolean {
  return type === "prometheus" || type === "loki" || type === "metrics-api";
}

function rowsOf(object: Owner, { triggers }: Assessment): Row[] {
  return triggers.flatMap((trigger) => {
    const { outcome, metrics = [] } = trigger;
    const values = outcome.kind === "value" ? outcome.sample.values : [];
    return metrics.map(({ name }, at) => ({ object, trigger, metric: name, value: values[at] }));
  });
}

function triggerLabels(
  { kind, namespace, name }: Owner,
  scaler: string,
  index: number,
  metric: string,
): string[] {
  return [namespace, name, scaler, `${index}`, metric, kind.toLowerCase()];
}

function pausedSeries({ namespace, name, status }: ScaledObject): Series {
  return [[namespace, name], Number(conditionOf(status, "Paused")?.status === "True")];
}

function emptySeries({ object, trigger: { plan, log }, metric }: Row): Series[] {
  if (log.empties === 0) return [];
  const labels = [object.namespace, object.name, plan.name ?? "", metric, object.kind, `${log.ignoresEmpty}`];
  return [[labels, log.empties]];
}

function requestSeries({ object, trigger: { plan, log }, metric }: Row): Series[] {
  if (!speaksHttp(plan.type)) return [];
  const counts = { ...log.errors, 200: log.successes + (log.errors?.[200] ?? 0) };
  return Object.entries(counts).map(([status, count]) => [
    [object.namespace, object.name, plan.type, plan.name ?? "", metric, status],
    count,
  ]);
}

function errorCount({ errors }: TriggerLog): number {
  return Object.values(errors ?? {}).reduce((sum, count) => sum + count, 0);
}

function tally(rows: readonly string[][]): Iterable<Series> {
  const counts = new Map<string, Series>();
  for (const labels of rows) counts.set(labels.join(), [labels, (counts.get(labels.join())?.[1] ?? 0) + 1]);
  return counts.values();
}
