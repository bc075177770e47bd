import { pino } from "pino";
import { KubeClient } from "../../src/kube/client.ts";
import { loadClusterAccess } from "../../src/kube/kubeconfig.ts";
import { DEPLOYMENTS, pathOf } from "../../src/kube/resources.ts";
import { Store } from "../../src/kube/store.ts";
import { managersOf } from "../../src/model/managed-fields.ts";
import type { KubeObject, ObjectKey } from "../../src/model/object.ts";
import type { Cluster } from "./cluster.ts";

export interface ReplicaChange {
  key: ObjectKey;
  from: number;
  to: number;
  /** The field manager that wrote the count, and when, to the second. */
  writer: string;
  at: number;
}

interface RawDeployment extends KubeObject {
  spec: { replicas: number };
}

type Count = Omit<ReplicaChange, "key" | "from">;

function countOf({ metadata, spec }: RawDeployment, previous?: Count): Count {
  if (previous?.to === spec.replicas) return previous;
  const [owner] = managersOf(metadata, "spec", "replicas");
  return {
    to: spec.replicas,
    writer: owner?.manager ?? "unknown",
    at: owner?.wallMs || Date.now(),
  };
}

/** Reports each later change of any Deployment's replica count. Gives a way to stop before the cluster does. */
export async function watchReplicas(
  cluster: Cluster,
  report: (change: ReplicaChange) => void,
): Promise<() => Promise<void>> {
  const kube = new KubeClient(loadClusterAccess(cluster.kubeconfig));
  const store = new Store({ kube, log: pino({ level: "error" }), path: pathOf(DEPLOYMENTS), keep: countOf });
  store.onChange((key, current, previous) => {
    if (current && previous) report({ key, from: previous.to, ...current });
  });
  const stopped = new AbortController();
  const stop = (): Promise<void> => {
    stopped.abort();
    return kube.close();
  };
  cluster.onStop(stop);
  void store.run(stopped.signal);
  await store.synced;
  return stop;
}
