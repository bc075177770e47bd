import { grouped } from "../model/lists.ts";
import type { ListedMetric } from "../model/plain-hpa.ts";
import { apiVersionOf } from "../model/workload.ts";
import type { ServedGroup } from "./groups.ts";

// Namespace deletion and the garbage collector call on any resource that offers more.
const VERBS = ["get"];

/** Each group's versions, the preferred one first. */
const byName = (groups: readonly ServedGroup[]): [ServedGroup, ...ServedGroup[]][] =>
  grouped(groups, ({ group }) => group);

/** Legacy discovery, by path. */
export function discoveryDocuments(groups: readonly ServedGroup[]): Record<string, object> {
  const described = byName(groups).map((served) => {
    const versions = served.map((one) => ({ groupVersion: apiVersionOf(one), version: one.version }));
    return { name: served[0].group, versions, preferredVersion: versions[0] };
  });
  const documents: Record<string, object> = {
    "/apis": { kind: "APIGroupList", apiVersion: "v1", groups: described },
  };
  for (const group of described)
    documents[`/apis/${group.name}`] = { kind: "APIGroup", apiVersion: "v1", ...group };
  for (const served of groups) documents[`/apis/${apiVersionOf(served)}`] = resourceList(served, []);
  return documents;
}

/** A version's root. The metrics take the place of the entry that stands for them all. */
export function resourceList(served: ServedGroup, metrics: readonly ListedMetric[]): object {
  const entries =
    metrics.length === 0
      ? served.resources
      : metrics.map((metric) => ({ ...metric, singular: "", kind: served.resources[0]?.kind }));
  return {
    kind: "APIResourceList",
    apiVersion: "v1",
    groupVersion: apiVersionOf(served),
    resources: entries.map(({ name, singular, namespaced, kind }) => ({
      name,
      singularName: singular,
      namespaced,
      kind,
      verbs: VERBS,
    })),
  };
}

/** The form of `/apis` that the Accept header asks for, if that is an aggregated one. */
export function aggregatedDiscovery(
  groups: readonly ServedGroup[],
  accept: string,
): { type: string; document: object } | undefined {
  for (const offer of accept.split(",")) {
    const [media, ...parameters] = offer.split(";").map((part) => part.trim());
    const version = ["v2", "v2beta1"].find((candidate) => parameters.includes(`v=${candidate}`));
    if (media !== "application/json" || !version || !parameters.includes("as=APIGroupDiscoveryList"))
      continue;
    return {
      type: `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`,
      document: {
        kind: "APIGroupDiscoveryList",
        apiVersion: `apidiscovery.k8s.io/${version}`,
        metadata: {},
        items: byName(groups).map((served) => ({
          metadata: { name: served[0].group },
          versions: served.map(versionDiscovery),
        })),
      },
    };
  }
  return undefined;
}

function versionDiscovery({ group, version, resources }: ServedGroup): object {
  const described = resources.map(({ name, singular, namespaced, kind }) => ({
    resource: name,
    singularResource: singular,
    responseKind: { group, version, kind },
    scope: namespaced ? "Namespaced" : "Cluster",
    verbs: VERBS,
  }));
  return { version, resources: described, freshness: "Current" };
}
