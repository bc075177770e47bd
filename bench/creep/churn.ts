import type { Cluster } from "../../dev/cluster/cluster.ts";
import { deployment } from "../../dev/cluster/manifests.ts";
import type { ScriptedNamespace } from "../../dev/cluster/scripted-namespace.ts";
import { eventually, sleep } from "../../dev/machine/wait.ts";

/** Longer than the HPA's period, so that each stage of an app's life is read. */
const STAGE_MS = 3000;

let born = 0;

/** Each app has a name and queries that were never seen before, so whatever is kept by key will pile up. */
async function live(cluster: Cluster, ns: ScriptedNamespace): Promise<void> {
  const name = `passing-${born++}`;
  const failing = ns.trigger(name, { query: `failing{app="${name}"}` });
  await ns.create(deployment(name, 1));
  await ns.create(
    ns.scaledObject(name, { minReplicaCount: 0, fallback: { failureThreshold: 1, replicas: 2 } }),
  );
  await eventually(async () => {
    if (!(await ns.findHpa(name))) throw new Error(`${name} got no HPA`);
  });
  const edits = [
    () => ns.patch(name, { spec: { maxReplicaCount: 9, triggers: [ns.trigger(`${name}-edited`), failing] } }),
    () => ns.annotate(name, "paused-replicas", "1"),
    () => ns.annotate(name, "paused-replicas", null),
    () => ns.deleteObject(name),
  ];
  for (const edit of edits) {
    await sleep(STAGE_MS);
    await edit();
  }
  await cluster.api("DELETE", ns.deploymentPath(name));
}

/** Keeps `width` apps being created, edited, paused and deleted. Gives how many lived, once all are gone. */
export async function churn(
  cluster: Cluster,
  ns: ScriptedNamespace,
  width: number,
  minutes: number,
): Promise<number> {
  const [before, end] = [born, performance.now() + minutes * 60_000];
  await Promise.all(
    Array.from({ length: width }, async (_, lane) => {
      await sleep((lane / width) * STAGE_MS);
      do await live(cluster, ns);
      while (performance.now() < end);
    }),
  );
  return born - before;
}
