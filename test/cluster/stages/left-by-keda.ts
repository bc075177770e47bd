import { plainHpa } from "../../support/plain-hpa.ts";
import type { Stage } from "../../support/stage.ts";

const finalizers = ["finalizer.keda.sh"];
export const CLUSTER_AUTHENTICATIONS = "/apis/keda.sh/v1alpha1/clustertriggerauthentications";

/** Makes, before upbeat starts, the objects that a stopped KEDA leaves in a cluster. */
export async function leaveAsKedaWould({ cluster, namespace }: Stage) {
  const ns = await namespace("from-keda");
  const leave = async (name: string, load: number, idleForSeconds: number, spec: object = {}) => {
    const { metadata } = await ns.app(name, {
      replicas: 2,
      load,
      spec: { minReplicaCount: 0, cooldownPeriod: 3600, ...spec },
      metadata: { finalizers },
    });
    const lastActiveTime = new Date(Date.now() - idleForSeconds * 1000).toISOString().replace(/\.\d+/, "");
    const conditions = [{ type: "Active", status: load > 0 ? "True" : "False" }];
    const status = { hpaName: `keda-hpa-${name}`, originalReplicaCount: 5, lastActiveTime, conditions };
    await cluster.api("PATCH", `${ns.objectPath(name)}/status`, { status });
    const owner = {
      apiVersion: "keda.sh/v1alpha1",
      kind: "ScaledObject",
      name,
      uid: metadata.uid,
      controller: true,
    };
    return ns.create(plainHpa(`keda-hpa-${name}`, name, { ownerReferences: [owner] }));
  };
  const busyHpa = await leave("busy", 20, 0);
  await leave("cooling", 0, 60);
  await leave("cooled", 0, 7200);
  await leave("restoring", 20, 0, { advanced: { restoreToOriginalReplicaCount: true } });
  await leave("half-deleted", 20, 0);
  await ns.deleteObject("half-deleted");

  const authentication = (kind: string) => ({
    apiVersion: "keda.sh/v1alpha1",
    kind,
    metadata: { name: "old", finalizers },
    spec: {},
  });
  await ns.create(authentication("TriggerAuthentication"));
  await cluster.api("POST", CLUSTER_AUTHENTICATIONS, authentication("ClusterTriggerAuthentication"));
  return { ns, busyHpa };
}
