import { createHash } from "node:crypto";
import { apiVersionOf } from "../model/workload.ts";
import type { ServedGroup } from "./groups.ts";

const INFO = { title: "upbeat", version: "v1" };

/** OpenAPI v2 and v3, by path. kube-apiserver logs errors for as long as an aggregated API lacks them. */
export function openApiDocuments(groups: readonly ServedGroup[]): Record<string, object> {
  const v2 = describe(groups, 2);
  const documents: Record<string, object> = {
    "/openapi/v2": { swagger: "2.0", info: INFO, paths: v2.paths, definitions: v2.schemas },
  };
  const index: Record<string, object> = {};
  for (const served of groups) {
    const { paths, schemas } = describe([served], 3);
    const document = { openapi: "3.0.0", info: INFO, paths, components: { schemas } };
    const hash = createHash("sha256").update(JSON.stringify(document)).digest("hex").toUpperCase();
    const name = `apis/${apiVersionOf(served)}`;
    documents[`/openapi/v3/${name}`] = document;
    index[name] = { serverRelativeURL: `/openapi/v3/${name}?hash=${hash}` };
  }
  return { ...documents, "/openapi/v3": { paths: index } };
}

function describe(groups: readonly ServedGroup[], edition: 2 | 3): { paths: object; schemas: object } {
  const paths: Record<string, object> = {};
  const schemas: Record<string, object> = {};
  for (const { group, version, resources } of groups) {
    for (const { kind, path, schema } of resources) {
      const id = [...group.split(".").reverse(), version, kind].join(".");
      const groupVersionKind = { group, version, kind };
      schemas[id] = { type: "object", ...schema, "x-kubernetes-group-version-kind": [groupVersionKind] };
      const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
        name,
        in: "path",
        required: true,
        ...(edition === 2 ? { type: "string" } : { schema: { type: "string" } }),
      }));
      const content =
        edition === 2
          ? { schema: { $ref: `#/definitions/${id}` } }
          : { content: { "application/json": { schema: { $ref: `#/components/schemas/${id}` } } } };
      paths[`/apis/${group}/${version}/${path}`] = {
        parameters,
        get: {
          operationId: `readUpbeat${kind}${version.replace("v", "V")}`,
          responses: { 200: { description: "OK", ...content } },
          "x-kubernetes-action": "get",
          "x-kubernetes-group-version-kind": groupVersionKind,
        },
      };
    }
  }
  return { paths, schemas };
}
