import { hasCode, unless } from "../../kube/errors.ts";
import { listOf } from "../../kube/list.ts";
import * as resources from "../../kube/resources.ts";
import type { KubeApi } from "../../kube/types.ts";
import type { Resource } from "../../model/object.ts";
import { valueAt } from "../../net/json.ts";
import { inputProblem, textAt, type LocatedProblem, type Manifest, type Mapping } from "./manifest.ts";

type Kube = Pick<KubeApi, "request">;

function list(kube: Kube, kind: string, resource: Resource, namespace?: string): Promise<Mapping[]> {
  return listOf(kube, resources.pathOf(resource, namespace), ({ apiVersion, metadata, spec }: Mapping) =>
    // The items of a built-in kind's list carry no kind.
    valueAt(metadata, "deletionTimestamp")
      ? []
      : { apiVersion, kind, metadata: { ...(metadata as Mapping), managedFields: null }, spec },
  );
}

function references(scaledObjects: readonly Mapping[], kind: string): Set<string | undefined> {
  const triggers = scaledObjects.flatMap((object) => valueAt(object, "spec", "triggers"));
  const ofKind = triggers.filter((trigger) => textAt(trigger, "authenticationRef", "kind") === kind);
  return new Set(ofKind.map((trigger) => textAt(trigger, "authenticationRef", "name")));
}

export interface Listing {
  manifests: Manifest[];
  /** The kinds that the caller may not list. */
  hiddenKinds: string[];
}

/** KEDA's objects and the HPAs of one namespace, or of all. It only lists, and reads no Secret. */
export async function listManifests(
  kube: Kube,
  namespace: string | undefined,
  problems: LocatedProblem[],
): Promise<Listing> {
  const scaledObjects = await unless(404, list(kube, "ScaledObject", resources.SCALED_OBJECTS, namespace));
  if (!scaledObjects) throw new Error("this cluster has no ScaledObject CRD; choose another with --context");
  const hiddenKinds: string[] = [];
  const ifAllowed = (kind: string, resource: Resource, scope?: string): Promise<Mapping[]> =>
    list(kube, kind, resource, scope).catch((error) => {
      if (!hasCode(error, 403, 404)) throw error;
      if (error.code === 404) return [];
      const message = `you may not list ${resource.resource}, so they were not checked`;
      problems.push(inputProblem("not-allowed", {}, message));
      hiddenKinds.push(kind);
      return [];
    });
  const shared = "ClusterTriggerAuthentication";
  const scaledJobs = await ifAllowed("ScaledJob", resources.SCALED_JOBS, namespace);
  const used = references([...scaledObjects, ...scaledJobs], shared);
  const others = await Promise.all([
    ifAllowed("HorizontalPodAutoscaler", resources.HPAS, namespace),
    ifAllowed("ScalingSchedule", resources.SCALING_SCHEDULES, namespace),
    ifAllowed("TriggerAuthentication", resources.TRIGGER_AUTHENTICATIONS, namespace),
    used.size === 0
      ? []
      : ifAllowed(shared, resources.CLUSTER_TRIGGER_AUTHENTICATIONS).then((all) =>
          all.filter((object) => used.has(textAt(object, "metadata", "name"))),
        ),
  ]);
  // Of two rivals, the older keeps the workload.
  const age = (object: Mapping): number => Date.parse(textAt(object, "metadata", "creationTimestamp") ?? "");
  scaledObjects.sort((a, b) => age(a) - age(b));
  const values = [...scaledObjects, ...scaledJobs, ...others.flat()];
  return { manifests: values.map((value) => ({ value, stored: true, locate: () => ({}) })), hiddenKinds };
}
