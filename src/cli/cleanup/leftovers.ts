import { findOperator, type Deployment } from "../../explain/keda.ts";
import { unless } from "../../kube/errors.ts";
import { listOf } from "../../kube/list.ts";
import {
  API_SERVICES,
  CLUSTER_TRIGGER_AUTHENTICATIONS,
  DEPLOYMENTS,
  LEASES,
  pathOf,
  SCALED_JOBS,
  SCALED_OBJECTS,
  SECRETS,
  TRIGGER_AUTHENTICATIONS,
} from "../../kube/resources.ts";
import type { ApiService, KubeApi } from "../../kube/types.ts";
import { KEDA_FINALIZER, type KubeObject, type Resource } from "../../model/object.ts";
import { STREAM_SECRET } from "../../peers/key.ts";
import { SECRET_NAME } from "../../tls/secret.ts";

const NAME = "upbeat";
const WITH_FINALIZERS = [
  SCALED_JOBS,
  SCALED_OBJECTS,
  TRIGGER_AUTHENTICATIONS,
  CLUSTER_TRIGGER_AUTHENTICATIONS,
];

export type Kube = Pick<KubeApi, "request" | "find">;

/** `keep` is for a finalizer that an installed KEDA will release. */
export interface Leftover {
  action: "delete" | "release" | "keep";
  resource: Resource;
  object: KubeObject;
}

/** What an upbeat in `namespace` has left, the most harmful first. Rejects while upbeat is installed anywhere. */
export async function findLeftovers(kube: Kube, namespace: string): Promise<Leftover[]> {
  const deployments = await listed<Deployment>(kube, DEPLOYMENTS, (one) => isUpbeat(one) || mayBeKeda(one));
  const live = deployments.filter(({ metadata }) => !metadata.deletionTimestamp);
  const installed = live.find(isUpbeat);
  if (installed)
    throw new Error(`upbeat is still installed in ${installed.metadata.namespace}; uninstall it first`);
  const homes = new Set(live.map(({ metadata }) => metadata.namespace ?? ""));
  const operators = await Promise.all([...homes].map((home) => findOperator(kube, home)));
  // Even a stopped KEDA counts: when it starts, it deletes the Jobs of each ScaledJob that lacks the finalizer.
  const isKedas = (home: string | undefined): boolean =>
    operators.some(
      (one) => one && (!home || !Array.isArray(one.namespaces) || one.namespaces.includes(home)),
    );

  const pointsAtUs = ({ spec: { service } }: ApiService): boolean =>
    service?.namespace === namespace && service.name === NAME;
  const leftovers = (await listed(kube, API_SERVICES, pointsAtUs)).map((object): Leftover => ({
    action: "delete",
    resource: API_SERVICES,
    object,
  }));
  for (const [resource, name] of [
    [SECRETS, SECRET_NAME],
    [SECRETS, STREAM_SECRET],
    [LEASES, NAME],
  ] as const) {
    const object = await kube.find<KubeObject>(pathOf(resource, namespace, name));
    // A user's own certificate may have the same name.
    if (object && (resource === LEASES || hasOurLabel(object)))
      leftovers.push({ action: "delete", resource, object });
  }
  for (const resource of WITH_FINALIZERS) {
    for (const { metadata } of await listed(kube, resource, hasFinalizer))
      leftovers.push({
        action: isKedas(metadata.namespace) ? "keep" : "release",
        resource,
        object: { metadata },
      });
  }
  return leftovers;
}

const hasOurLabel = ({ metadata }: KubeObject): boolean =>
  metadata.labels?.["app.kubernetes.io/name"] === NAME;
const isUpbeat = (deployment: KubeObject): boolean =>
  deployment.metadata.name === NAME && hasOurLabel(deployment);
const hasFinalizer = ({ metadata }: KubeObject): boolean =>
  metadata.finalizers?.includes(KEDA_FINALIZER) ?? false;
const mayBeKeda = ({ spec }: Deployment): boolean =>
  spec.template.spec.containers.some(({ env = [] }) => env.some(({ name }) => name === "WATCH_NAMESPACE"));

/** A kind without a CRD has no objects. */
async function listed<T = KubeObject>(
  kube: Kube,
  resource: Resource,
  wanted: (one: T) => boolean,
): Promise<T[]> {
  const pick = (one: T): T | [] => (wanted(one) ? one : []);
  return (await unless(404, listOf(kube, pathOf(resource), pick))) ?? [];
}
