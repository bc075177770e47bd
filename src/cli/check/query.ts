import pLimit from "p-limit";
import type { ExternalMetric, TriggerPlan } from "../../model/plan.ts";
import { notice, type Problem } from "../../model/problem.ts";
import type { Sample } from "../../model/result.ts";
import { unusable } from "../../net/errors.ts";
import { Network } from "../../net/network.ts";
import { scalerOf, SourceError, type Surroundings } from "../../scalers/index.ts";
import type { PrometheusQuery } from "../../scalers/prometheus.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { triggersOf, type Judged } from "./judged.ts";
import { titleOf, type Place } from "./manifest.ts";

export const MAX_CONCURRENT_QUERIES = 16;

export interface QueryResult extends Place {
  object: string;
  trigger: number;
  metric: string;
  value: number;
  target: number;
}

export type Server = Omit<PrometheusQuery, "query">;

const CAVEATS = {
  empty: "the query gave no number, which counts as 0; check its names and labels",
  partial: "the result may be incomplete, as with a warning or several rows; check the source and the query",
};

const NO_CLUSTER: Surroundings["kube"] = {
  request: () => Promise.reject(new SourceError("credentials", "it reads the cluster; use --cluster")),
};

/** They hold no connection until a query runs. */
export function surroundingsOf(kube = NO_CLUSTER): Surroundings {
  const network = new Network({ allowedSources: [], caDirectories: [] });
  return { network, kube, emptyResult: "hold", partialResult: "hold" };
}

/** The trigger as the caller's server is to be asked it: with the caller's credentials, and none of its own. */
function redirected(trigger: TriggerPlan, server: Server | undefined): TriggerPlan {
  if (!server || trigger.type !== "prometheus") return trigger;
  const own = trigger.config as PrometheusQuery & { timeout?: number; ignoreNullValues?: boolean };
  const { query, namespace, queryParameters, timeout, ignoreNullValues } = own;
  const customHeaders = { ...own.customHeaders, ...server.customHeaders };
  const config = { query, namespace, queryParameters, timeout, ignoreNullValues, ...server, customHeaders };
  return { ...trigger, config, authentication: undefined };
}

async function ask(
  { type, config, description, authentication }: TriggerPlan,
  surroundings: Surroundings,
): Promise<{ metrics: readonly ExternalMetric[]; sample: Sample } | undefined> {
  const scaler = scalerOf({ type });
  if (!scaler.connect) return undefined;
  // Whoever wrote the manifest chose the address, and must not be sent Secrets that only the caller can read.
  if (authentication || scaler.variables?.(config).length) {
    unusable("it needs credentials; once it is applied, run upbeat explain");
  }
  const source = scaler.connect(config, { parameters: {}, environment: {} }, surroundings);
  const signal = AbortSignal.timeout(source.timeoutMs);
  const metrics =
    description.kind === "external" ? [description.metric] : ((await source.describe?.(signal)) ?? []);
  return { metrics, sample: await source.read(signal, metrics) };
}

async function query(
  { manifest }: Judged,
  trigger: TriggerPlan,
  surroundings: Surroundings,
): Promise<{ results: QueryResult[]; problem?: Problem }> {
  const path = ["spec", "triggers", trigger.index];
  try {
    const answer = await ask(trigger, surroundings);
    if (!answer) return { results: [] };
    const { values, caveat, lowerBound } = answer.sample;
    const results = answer.metrics.map(({ name: metric, target }, index) => ({
      ...manifest.locate(path),
      object: titleOf(manifest),
      trigger: trigger.index,
      metric,
      value: values[index] ?? NaN,
      target,
    }));
    const doubt = lowerBound ? `it would lower no count, as ${lowerBound}` : caveat && CAVEATS[caveat];
    return { results, problem: doubt ? notice("doubtful-result", path, doubt) : undefined };
  } catch (failure) {
    const skipped = failure instanceof SourceError && failure.kind === "credentials";
    const cause = messageOf(failure);
    return {
      results: [],
      problem: skipped
        ? notice("not-queried", path, `not queried: ${cause}`)
        : notice("query-failed", path, `the query failed: ${cause}`),
    };
  }
}

/** Runs each trigger once, from this machine. A failure is added to its object's problems. */
export async function runQueries(
  objects: readonly Judged[],
  surroundings: Surroundings,
  server: Server | undefined,
): Promise<QueryResult[]> {
  const limit = pLimit(MAX_CONCURRENT_QUERIES);
  try {
    const outcomes = await Promise.all(
      objects.flatMap((judged) =>
        triggersOf(judged).map((trigger) =>
          limit(async () => ({
            judged,
            ...(await query(judged, redirected(trigger, server), surroundings)),
          })),
        ),
      ),
    );
    for (const { judged, problem } of outcomes) if (problem) judged.problems.push(problem);
    return outcomes.flatMap(({ results }) => results);
  } finally {
    await surroundings.network.close();
  }
}
