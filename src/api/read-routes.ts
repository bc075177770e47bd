import type { FastifyInstance, FastifyReply, FastifyRequest, onErrorHookHandler } from "fastify";
import type { Served, WaitingReader } from "../model/metric-read.ts";
import type { CustomRead, RuleReader } from "../model/plain-hpa.ts";
import { apiVersionOf } from "../model/workload.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Gate } from "./gate.ts";
import { CUSTOM_METRICS, EXTERNAL_METRICS } from "./groups.ts";
import { customListBody, metricListBody, objectNameIn } from "./metric-list.ts";
import { selectorIn, type Selecting } from "./parameters.ts";
import type { ResourceAccess } from "./reviews.ts";
import { Refusal, statusBody } from "./status.ts";

const OUTCOMES = {
  values: { code: 200, result: "served" },
  unavailable: { code: 503, result: "unavailable" },
  failed: { code: 500, result: "unavailable" },
  unknown: { code: 404, result: "unknown" },
  invalid: { code: 400, result: "refused" },
};

type Refused = Exclude<Served, { kind: "values" }>;

/** One API's part in a read. `body` also gives the age of the values, if there are any. */
interface Read<Values> {
  access: ResourceAccess;
  serve(reader: string): Values | Refused | Promise<Values | Refused>;
  body(values: Values): [text: string, ageMs: number | undefined];
}

export interface ReadOptions {
  gate: Gate;
  metrics: Metrics;
  reader: WaitingReader;
  rules: Pick<RuleReader, "readCustom"> | undefined;
}

export function addReadRoutes(app: FastifyInstance, options: ReadOptions): void {
  const { metrics, reader, rules } = options;
  // An alert on a rate needs each series from the start.
  for (const { result } of Object.values(OUTCOMES)) metrics.reads.inc({ result }, 0);
  const onError: onErrorHookHandler = (_request, _reply, _error, done) => {
    metrics.reads.inc({ result: "refused" });
    done();
  };

  app.get<Selecting & { Params: { namespace: string; metric: string } }>(
    `/apis/${apiVersionOf(EXTERNAL_METRICS)}/namespaces/:namespace/:metric`,
    { onError },
    (request, reply) => {
      const { namespace, metric } = request.params;
      const { group, version } = EXTERNAL_METRICS;
      return answer<Extract<Served, { kind: "values" }>>(options, request, reply, {
        access: { verb: "list", group, version, resource: metric, namespace },
        serve(user) {
          const selector = selectorIn(request.query, "labelSelector");
          return reader.read({
            namespace,
            metric,
            selector,
            objectName: objectNameIn(selector),
            reader: user,
          });
        },
        body: ({ items }) => [metricListBody(items, Date.now()), items[0]?.ageMs],
      });
    },
  );

  for (const served of rules ? CUSTOM_METRICS : [])
    for (const path of [
      "namespaces/:namespace/:resource/:name/:metric",
      "namespaces/:namespace/metrics/:metric",
      ":resource/:name/:metric",
    ])
      app.get<Selecting & { Params: CustomParameters }>(
        `/apis/${apiVersionOf(served)}/${path}`,
        { onError },
        (request, reply) => {
          const { place, attributes } = customPlace(request.params);
          const { group, version } = served;
          return answer(options, request, reply, {
            access: { verb: "get", group, version, ...attributes },
            serve: (user) =>
              (rules as RuleReader).readCustom({
                ...place,
                selector: selectorIn(request.query, "labelSelector"),
                metricSelector: selectorIn(request.query, "metricLabelSelector"),
                reader: user,
              }),
            body: (values) => [customListBody(served, place, values, Date.now()), values.ageMs],
          });
        },
      );
}

interface CustomParameters {
  namespace?: string;
  resource?: string;
  name?: string;
  metric: string;
}

/** What a path asks for, and the same as kube-apiserver's authorization sees it. */
function customPlace({ namespace = "", resource, name, metric }: CustomParameters): {
  place: Pick<CustomRead, "namespace" | "resource" | "name" | "metric">;
  attributes: Omit<ResourceAccess, "verb" | "group" | "version">;
} {
  if (resource === undefined || name === undefined)
    return {
      place: { namespace: "", resource: "namespaces", name: namespace, metric },
      attributes: { namespace, resource: "metrics", name: metric },
    };
  if (name === "" || (resource === "namespaces" && !namespace))
    throw new Refusal(
      404,
      "upbeat serves nothing at this path; a namespace's is namespaces/NAME/metrics/METRIC",
    );
  return {
    place: { namespace, resource, name, metric },
    attributes: { namespace, resource, name, subresource: metric },
  };
}

/** A caller that is known and allowed gets a value that is kept in the same tick, without a promise. */
function answer<Values extends { kind: "values" }>(
  { gate, metrics }: ReadOptions,
  request: FastifyRequest,
  reply: FastifyReply,
  read: Read<Values>,
): Promise<void> | void {
  const startedAt = performance.now();
  const send = (served: Values | Refused): void => {
    const { code, result } = OUTCOMES[served.kind];
    const [body, ageMs] = served.kind === "values" ? read.body(served) : [statusBody(code, served.message)];
    reply.hijack();
    reply.raw.writeHead(code, [
      "content-type",
      "application/json",
      "content-length",
      `${Buffer.byteLength(body)}`,
    ]);
    reply.raw.end(body);
    metrics.reads.inc({ result });
    metrics.readDuration.observe((performance.now() - startedAt) / 1000);
    if (ageMs !== undefined) metrics.valueAge.observe(ageMs / 1000);
  };
  return andThen(gate.authenticator.identify(request.raw), (caller) =>
    andThen(gate.authorizer.checkRead(caller, read.access), () => andThen(read.serve(caller.name), send)),
  );
}

function andThen<T>(value: T | Promise<T>, next: (value: T) => Promise<void> | void): Promise<void> | void {
  return value instanceof Promise ? value.then(next) : next(value);
}
