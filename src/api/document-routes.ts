import type { FastifyInstance } from "fastify";
import type { RuleReader } from "../model/plain-hpa.ts";
import { apiVersionOf } from "../model/workload.ts";
import { aggregatedDiscovery, discoveryDocuments, resourceList } from "./discovery.ts";
import { admit, type Gate } from "./gate.ts";
import { CUSTOM_METRICS, EXTERNAL_METRICS, GROUPS } from "./groups.ts";
import { openApiDocuments } from "./openapi.ts";

/** kube-apiserver probes each version's root all the time, and must never wait for Prometheus. */
const AGGREGATOR = /^system:(kube-)?aggregator$/;

/** Discovery and OpenAPI. With rules, the root of each metrics API also lists their metrics. */
export function addDocumentRoutes(
  app: FastifyInstance,
  gate: Gate,
  rules: Pick<RuleReader, "list"> | undefined,
): void {
  const groups = rules ? [...GROUPS, ...CUSTOM_METRICS] : GROUPS;
  for (const [path, fixed] of Object.entries({
    ...discoveryDocuments(groups),
    ...openApiDocuments(groups),
  })) {
    const listing = [EXTERNAL_METRICS, ...CUSTOM_METRICS].find(
      (served) => path === `/apis/${apiVersionOf(served)}`,
    );
    app.get(path, async (request, reply) => {
      const caller = await admit(gate, request, { verb: "get", path });
      const aggregated =
        path === "/apis" ? aggregatedDiscovery(groups, request.headers.accept ?? "") : undefined;
      const metrics = listing && !AGGREGATOR.test(caller.name) ? await rules?.list() : undefined;
      const document =
        listing && metrics
          ? resourceList(listing, metrics[listing === EXTERNAL_METRICS ? "external" : "custom"])
          : fixed;
      // As bytes, so that the content type goes out exactly as given.
      const body = Buffer.from(JSON.stringify(aggregated?.document ?? document));
      return reply.type(aggregated?.type ?? "application/json").send(body);
    });
  }
}
