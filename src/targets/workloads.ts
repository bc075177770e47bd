import { isDeepStrictEqual } from "node:util";
import { DEPLOYMENTS, pathOf, STATEFUL_SETS } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import type { KubeObject, Resource } from "../model/object.ts";
import type { Counts, Kind, Target, TargetReference } from "../model/workload.ts";
import type { Logger } from "../telemetry/logger.ts";

/** A Deployment, a StatefulSet or any kind's Scale: all three keep their counts in the same places. */
export interface Scalable extends KubeObject {
  spec?: { replicas?: number };
  status?: { replicas?: number; readyReplicas?: number };
}

export type Place = Pick<Target, "kind" | "namespace" | "name">;

export const scalePath = ({ kind, namespace, name }: Place): string =>
  `${pathOf(kind, namespace, name)}/scale`;

const builtIn = (resource: Resource, kind: string): Kind => ({
  ...resource,
  kind,
  namespaced: true,
  hasScale: true,
  declaresSelector: true,
});

export const WATCHED_KINDS = [builtIn(DEPLOYMENTS, "Deployment"), builtIn(STATEFUL_SETS, "StatefulSet")];

export function watchedKindOf({ apiVersion, kind }: TargetReference): Kind | undefined {
  if (apiVersion !== "apps/v1") return undefined;
  return WATCHED_KINDS.find((watched) => watched.kind.toLowerCase() === kind.toLowerCase());
}

/** Watches one kind, keeping three numbers of each object. */
export function watchWorkloads(kube: KubeApi, log: Logger, kind: Kind): Store<Scalable, Counts> {
  const keep = (raw: Scalable, previous: Counts | undefined): Counts => {
    const counts = {
      replicas: raw.spec?.replicas ?? 0,
      currentReplicas: raw.status?.replicas ?? 0,
      // A Scale, which is what our own writes give back, has no ready count.
      readyReplicas: raw.kind === "Scale" ? (previous?.readyReplicas ?? 0) : (raw.status?.readyReplicas ?? 0),
    };
    return previous && isDeepStrictEqual(previous, counts) ? previous : counts;
  };
  return new Store({ kube, log, path: pathOf(kind), keep });
}
