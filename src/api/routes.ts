import { Readable } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest, onErrorHookHandler } from "fastify";
import type { LabelSelector } from "../model/hpa.ts";
import { parseLabelSelector } from "../model/label-selector.ts";
import type { MetricReader } from "../model/metric-read.ts";
import { exposition } from "../telemetry/exposition.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Family } from "../telemetry/series.ts";
import type { Authenticator } from "./authentication.ts";
import type { Authorizer } from "./authorization.ts";
import type { Caller } from "./caller.ts";
import { aggregatedDiscovery, discoveryDocuments } from "./discovery.ts";
import { apiVersionOf, EXPLAIN, EXTERNAL_METRICS } from "./groups.ts";
import { metricListBody, objectNameIn } from "./metric-list.ts";
import { openApiDocuments } from "./openapi.ts";
import type { Access } from "./reviews.ts";
import { Refusal, statusBody } from "./status.ts";

export const MAX_SELECTOR_LENGTH = 4096;

const INSTALLATION_NAME = "upbeat";
const READ_PATH = `/apis/${apiVersionOf(EXTERNAL_METRICS)}/namespaces/:namespace/:metric`;
const RESULTS = {
  values: { result: "served" },
  unavailable: { result: "unavailable" },
  unknown: { result: "unknown" },
  refused: { result: "refused" },
};

export interface Explainer {
  explanation(namespace: string, name: string): Promise<{ name: string } | undefined>;
  installation(): Promise<object>;
  overview(envelope: object, namespace: string | undefined, selector: LabelSelector): AsyncIterable<string>;
}

export interface Gate {
  authenticator: Authenticator;
  authorizer: Authorizer;
}

interface Selecting {
  Querystring: { labelSelector?: string | string[] };
}

interface ReadRoute extends Selecting {
  Params: { namespace: string; metric: string };
}

function selectorOf({ labelSelector: given }: Selecting["Querystring"]): string {
  const selector = (Array.isArray(given) ? given[0] : given) ?? "";
  if (selector.length <= MAX_SELECTOR_LENGTH) return selector;
  throw new Refusal(
    400,
    `labelSelector has ${selector.length} characters; the limit is ${MAX_SELECTOR_LENGTH}`,
  );
}

export function addReadRoute(app: FastifyInstance, gate: Gate, reader: MetricReader, metrics: Metrics): void {
  function answer(
    request: FastifyRequest<ReadRoute>,
    reply: FastifyReply,
    caller: Caller,
    startedAt: number,
  ): void {
    const { namespace, metric } = request.params;
    const selector = selectorOf(request.query);
    const served = reader.read({
      namespace,
      metric,
      selector,
      objectName: objectNameIn(selector),
      reader: caller.name,
    });
    const code = served.kind === "values" ? 200 : served.kind === "unknown" ? 404 : 503;
    const body =
      served.kind === "values" ? metricListBody(served.items, Date.now()) : statusBody(code, served.message);
    reply.hijack();
    reply.raw.writeHead(code, [
      "content-type",
      "application/json",
      "content-length",
      `${Buffer.byteLength(body)}`,
    ]);
    reply.raw.end(body);
    metrics.reads.inc(RESULTS[served.kind]);
    metrics.readDuration.observe((performance.now() - startedAt) / 1000);
    if (served.kind === "values" && served.items[0]) metrics.valueAge.observe(served.items[0].ageMs / 1000);
  }

  // An alert on a rate needs each series from the start.
  for (const labels of Object.values(RESULTS)) metrics.reads.inc(labels, 0);
  const onError: onErrorHookHandler = (_request, _reply, _error, done) => {
    metrics.reads.inc(RESULTS.refused);
    done();
  };

  // A caller that is known and allowed is answered in the same tick, without a promise.
  app.get<ReadRoute>(READ_PATH, { onError }, (request, reply) => {
    const startedAt = performance.now();
    const admit = (caller: Caller): Promise<void> | void => {
      const review = gate.authorizer.checkRead(caller, request.params.namespace, request.params.metric);
      if (review) return review.then(() => answer(request, reply, caller, startedAt));
      answer(request, reply, caller, startedAt);
    };
    const caller = gate.authenticator.identify(request.raw);
    return caller instanceof Promise ? caller.then(admit) : admit(caller);
  });
}

export function addDocumentRoutes(app: FastifyInstance, gate: Gate): void {
  for (const [path, document] of Object.entries({ ...discoveryDocuments(), ...openApiDocuments() })) {
    app.get(path, async (request, reply) => {
      await admit(gate, request, { verb: "get", path });
      const aggregated = path === "/apis" ? aggregatedDiscovery(request.headers.accept ?? "") : undefined;
      // As bytes, so that the content type goes out exactly as given.
      const body = Buffer.from(JSON.stringify(aggregated?.document ?? document));
      return reply.type(aggregated?.type ?? "application/json").send(body);
    });
  }
}

/** Every team's names and values are in it, so it takes the same right as kube-apiserver's own `/metrics`. */
export function addScrapeRoute(
  app: FastifyInstance,
  gate: Gate,
  metrics: Metrics,
  scrape: () => Iterable<Family>,
): void {
  app.get("/metrics", async (request, reply) => {
    await admit(gate, request, { verb: "get", path: "/metrics" });
    const text = Readable.from(exposition(metrics, scrape, "all"), { objectMode: false });
    return reply.type(metrics.registry.contentType).send(text);
  });
}

export function addExplainRoutes(app: FastifyInstance, gate: Gate, explainer: Explainer): void {
  const { group, version } = EXPLAIN;
  const apiVersion = apiVersionOf(EXPLAIN);

  app.get<{ Params: { namespace: string; name: string } }>(
    `/apis/${apiVersion}/namespaces/:namespace/explanations/:name`,
    async (request) => {
      const { namespace, name } = request.params;
      await admit(gate, request, { verb: "get", group, version, resource: "explanations", namespace, name });
      const explanation = await explainer.explanation(namespace, name);
      if (!explanation) {
        const what = name.includes(":") ? `for "${name.replace(":", "/")}"` : `"${name}"`;
        throw new Refusal(
          404,
          `upbeat knows no ScaledObject or ScaledJob ${what} in namespace "${namespace}"`,
        );
      }
      return {
        kind: "Explanation",
        apiVersion,
        metadata: { namespace, name: explanation.name },
        ...explanation,
      };
    },
  );

  // Without a namespace it covers them all, and takes the right to them all.
  for (const scope of ["", "/namespaces/:namespace"])
    app.get<Selecting & { Params: { namespace?: string; name: string } }>(
      `/apis/${apiVersion}${scope}/overviews/:name`,
      async (request, reply) => {
        const { namespace, name } = request.params;
        await admit(gate, request, { verb: "get", group, version, resource: "overviews", namespace, name });
        if (name !== INSTALLATION_NAME) throw new Refusal(404, `the only overview is "${INSTALLATION_NAME}"`);
        const envelope = { kind: "Overview", apiVersion, metadata: { namespace, name } };
        const text = explainer.overview(envelope, namespace, parsed(selectorOf(request.query)));
        return reply.type("application/json").send(Readable.from(text, { objectMode: false }));
      },
    );

  app.get<{ Params: { name: string } }>(`/apis/${apiVersion}/installations/:name`, async (request) => {
    const { name } = request.params;
    await admit(gate, request, { verb: "get", group, version, resource: "installations", name });
    if (name !== INSTALLATION_NAME) throw new Refusal(404, `the only installation is "${INSTALLATION_NAME}"`);
    return { kind: "Installation", apiVersion, metadata: { name }, ...(await explainer.installation()) };
  });
}

function parsed(selector: string): LabelSelector {
  try {
    return parseLabelSelector(selector);
  } catch (error) {
    throw new Refusal(400, messageOf(error));
  }
}

async function admit(
  { authenticator, authorizer }: Gate,
  request: FastifyRequest,
  access: Access,
): Promise<void> {
  await authorizer.check(await authenticator.identify(request.raw), access);
}
