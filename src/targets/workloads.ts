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

/** Null for an object that lacks its count, of which `/scale` tells more. */
export type Watched = Counts | null;

const USUAL_PATHS = { spec: ".spec.replicas", status: ".status.replicas" };

function numberAt(object: unknown, path: string): number | undefined {
  const found = path
    .split(".")
    .slice(1)
    .reduce((part, key) => (part as Record<string, unknown> | undefined)?.[key], object);
  return typeof found === "number" ? found : undefined;
}

/** Watches one kind, keeping three numbers of each object. */
export function watchWorkloads(kube: KubeApi, log: Logger, kind: Kind): Store<Scalable, Watched> {
  const isBuiltIn = WATCHED_KINDS.includes(kind);
  const keep = (raw: Scalable, previous: Watched | undefined): Watched => {
    // A Scale, which is what our own writes give back, leaves out a count of 0 and has no ready count.
    const isScale = raw.kind === "Scale";
    const paths = (!isScale && kind.paths) || USUAL_PATHS;
    const replicas = numberAt(raw, paths.spec) ?? (isScale || isBuiltIn ? 0 : undefined);
    if (replicas === undefined) return null;
    const currentReplicas = numberAt(raw, paths.status) ?? 0;
    const ready = isScale ? previous?.readyReplicas : raw.status?.readyReplicas;
    const readyReplicas = ready ?? (isBuiltIn ? 0 : currentReplicas);
    const stalledSince =
      previous && readyReplicas <= previous.readyReplicas ? previous.shortSince : undefined;
    const shortSince = readyReplicas < replicas ? (stalledSince ?? kube.clock.now()) : undefined;
    const counts = { replicas, currentReplicas, readyReplicas, shortSince };
    return previous && isDeepStrictEqual(previous, counts) ? previous : counts;
  };
  return new Store({ kube, log, path: pathOf(kind), keep });
}
