import { setMaxListeners } from "node:events";
import type { Problem } from "../../model/problem.ts";
import type { Sample } from "../../model/result.ts";
import { withPatience } from "../../net/deadline.ts";
import { digest } from "../../net/digest.ts";
import { SourceError } from "../../net/errors.ts";
import { described, targetProblems } from "../base/metric.ts";
import { errorIf, parserOf, problemAt } from "../fields.ts";
import { HTTP_PARAMETERS } from "../http-auth.ts";
import { API_KEY_FIELDS, authProblems } from "../http-fields.ts";
import { HttpEndpoint } from "../http.ts";
import type { Credentials, Scaler, Source, Surroundings } from "../types.ts";
import { aggregate, ENDPOINT_CONCURRENCY, endpointsOf, serviceOf } from "./endpoints.ts";
import { FIELDS, type Config } from "./fields.ts";
import { locationProblems, valueReader } from "./value.ts";

// A hung endpoint is given up before the deadline, so that the others still count.
const SHARE_OF_DEADLINE = 0.8;

function pathProblems({ format, valueLocation }: Config): Problem[] {
  const faults = locationProblems(format, valueLocation);
  if (faults.length > 0) return faults;
  if (format === "prometheus" || !/^\$\.|\w\[\d+\]/.test(valueLocation)) return [];
  const message =
    "looks like JSONPath, but $ and [0] are taken as parts of keys; write a path such as queues.0.depth";
  return [problemAt("invalid-query", "valueLocation", message)];
}

function serviceProblems({ aggregateFromKubeServiceEndpoints, url }: Config): Problem[] {
  const message = "must have a host that starts SERVICE.NAMESPACE for endpoints to be aggregated";
  return errorIf(aggregateFromKubeServiceEndpoints && !serviceOf(new URL(url)), "url", message);
}

function connect(config: Config, credentials: Credentials, surroundings: Surroundings): Source {
  const { format, valueLocation, aggregateFromKubeServiceEndpoints, aggregationType } = config;
  const readValue = valueReader(format, valueLocation);
  const endpointAt = (url: URL): HttpEndpoint =>
    new HttpEndpoint({ url, sendsApiKey: true }, config, credentials, surroundings.network);
  const whole = endpointAt(new URL(config.url));

  async function readFrom(endpoint: HttpEndpoint, signal: AbortSignal): Promise<number> {
    const { status, body } = await endpoint.send(signal);
    if (status !== 200)
      throw new SourceError("rejected", `${endpoint.origin} answered ${status}, not 200`, status);
    return readValue(body);
  }

  const readEach = (signal: AbortSignal): Promise<Sample> =>
    withPatience(whole.timeoutMs * SHARE_OF_DEADLINE, signal, async (patience) => {
      setMaxListeners(2 * ENDPOINT_CONCURRENCY, patience);
      const endpoints = await endpointsOf(new URL(config.url), surroundings.kube, signal);
      return aggregate(endpoints, (url) => readFrom(endpointAt(url), patience), aggregationType, patience);
    });

  return {
    key: digest(whole.key, format, valueLocation, aggregateFromKubeServiceEndpoints && aggregationType),
    origin: whole.origin,
    timeoutMs: whole.timeoutMs,
    read: aggregateFromKubeServiceEndpoints
      ? readEach
      : async (signal) => ({ values: [await readFrom(whole, signal)] }),
  };
}

export const metricsApi: Scaler<Config> = {
  type: "metrics-api",
  kedaName: "metricsAPIScaler",
  parameters: [...HTTP_PARAMETERS, ...Object.keys(API_KEY_FIELDS)],
  fields: FIELDS,

  parse: parserOf(FIELDS, (config, context) => [
    ...pathProblems(config),
    ...serviceProblems(config),
    ...targetProblems("targetValue", config.targetValue, context),
    ...authProblems(config, context, { sendsApiKey: true }),
  ]),

  describe: ({ valueLocation, targetValue, activationTargetValue }) =>
    described(`metric-api-${valueLocation}`, targetValue, activationTargetValue),

  connect,
};
