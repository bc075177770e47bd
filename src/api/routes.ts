import { Readable } from "node:stream";
import type { FastifyInstance } from "fastify";
import type { LabelSelector } from "../model/hpa.ts";
import { parseLabelSelector } from "../model/label-selector.ts";
import { apiVersionOf } from "../model/workload.ts";
import { exposition } from "../telemetry/exposition.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Family } from "../telemetry/series.ts";
import { admit, type Gate } from "./gate.ts";
import { EXPLAIN } from "./groups.ts";
import { selectorIn, type Selecting } from "./parameters.ts";
import { Refusal } from "./status.ts";

const INSTALLATION_NAME = "upbeat";

export interface Explainer {
  explanation(namespace: string, name: string, sinceWallMs?: number): Promise<{ name: string } | undefined>;
  installation(namespace?: string): Promise<object>;
  overview(envelope: object, namespace: string | undefined, selector: LabelSelector): AsyncIterable<string>;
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

  app.get<{ Params: { namespace: string; name: string }; Querystring: { since?: unknown } }>(
    `/apis/${apiVersion}/namespaces/:namespace/explanations/:name`,
    async (request) => {
      const { namespace, name } = request.params;
      await admit(gate, request, { verb: "get", group, version, resource: "explanations", namespace, name });
      const { since } = request.query;
      const sinceWallMs = typeof since === "string" ? Date.parse(since) : undefined;
      if (since !== undefined && !Number.isFinite(sinceWallMs))
        throw new Refusal(400, "since must be one time, such as 2030-01-01T03:00:00Z");
      const explanation = await explainer.explanation(namespace, name, sinceWallMs);
      if (!explanation) {
        const what = name.includes(":") ? `for "${name.replace(":", "/")}"` : `"${name}"`;
        throw new Refusal(
          404,
          `upbeat knows no ScaledObject, ScaledJob or HPA ${what} in namespace "${namespace}"`,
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
        const text = explainer.overview(
          envelope,
          namespace,
          parsed(selectorIn(request.query, "labelSelector")),
        );
        return reply.type("application/json").send(Readable.from(text, { objectMode: false }));
      },
    );

  for (const [scope, resource, kind] of [
    ["", "installations", "Installation"],
    ["/namespaces/:namespace", "surveys", "Survey"],
  ] as const)
    app.get<{ Params: { namespace?: string; name: string } }>(
      `/apis/${apiVersion}${scope}/${resource}/:name`,
      async (request) => {
        const { namespace, name } = request.params;
        await admit(gate, request, { verb: "get", group, version, resource, namespace, name });
        if (name !== INSTALLATION_NAME)
          throw new Refusal(404, `the only ${kind.toLowerCase()} is "${INSTALLATION_NAME}"`);
        return {
          kind,
          apiVersion,
          metadata: { namespace, name },
          ...(await explainer.installation(namespace)),
        };
      },
    );
}

function parsed(selector: string): LabelSelector {
  try {
    return parseLabelSelector(selector);
  } catch (error) {
    throw new Refusal(400, messageOf(error));
  }
}
