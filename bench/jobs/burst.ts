import assert from "node:assert/strict";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import { jobSpec } from "../../dev/cluster/manifests.ts";
import type { ScriptedNamespace } from "../../dev/cluster/scripted-namespace.ts";
import { eventually } from "../../dev/machine/wait.ts";

export const LOAD_PER_JOB = 10;
export const WORKER = jobSpec("registry.example.com/batch/worker:1.4.2", {
  args: ["work", "--once"],
  env: Array.from({ length: 8 }, (_, at) => ({ name: `SETTING_${at}`, value: `value-of-setting-${at}` })),
  resources: { requests: { cpu: "500m", memory: "256Mi" }, limits: { memory: "1Gi" } },
});

export type BurstFigures = Record<
  "firstJobMs" | "burstS" | `${"quiet" | "burst"}${"Pause" | "Wake"}Ms`,
  number
>;

/** Gives the `Date.now()` at which the new load is first read. */
function raiseLoad(ns: ScriptedNamespace, name: string, value: number): Promise<number> {
  return new Promise((resolve) => ns.load(name, () => (resolve(Date.now()), value)));
}

/** Times a pause from its edit, and a wake from its reading, until the count is there. */
async function disturb(
  cluster: Cluster,
  ns: ScriptedNamespace,
  prefix: string,
): Promise<[pauseMs: number, wakeMs: number]> {
  const until = async (name: string, replicas: number, since: number): Promise<number> => {
    await eventually(async () => assert.equal(await ns.replicas(name), replicas, name), { everyMs: 20 });
    return Date.now() - since;
  };
  const annotations = { "autoscaling.keda.sh/paused-replicas": "3" };
  const editedAt = Date.now();
  return Promise.all([
    cluster
      .api("PATCH", ns.objectPath(`${prefix}-pause`), { metadata: { annotations } })
      .then(() => until(`${prefix}-pause`, 3, editedAt)),
    raiseLoad(ns, `${prefix}-wake`, 5).then((readAt) => until(`${prefix}-wake`, 1, readAt)),
  ]);
}

/** One ScaledJob goes from no Job to `size`, beside ScaledObjects that are paused and woken before and meanwhile. */
export async function measureBurst(
  cluster: Cluster,
  ns: ScriptedNamespace,
  size: number,
): Promise<BurstFigures> {
  const bystanders = ["quiet-pause", "quiet-wake", "burst-pause", "burst-wake"];
  for (const name of bystanders) await ns.app(name, { replicas: 0, load: 0, spec: { minReplicaCount: 0 } });
  await ns.scaledJob("burst", 0, { jobTargetRef: WORKER, pollingInterval: 5, maxReplicaCount: size });
  await eventually(async () => {
    for (const name of bystanders) assert.equal((await ns.condition(name, "Active"))?.status, "False", name);
    assert.equal((await ns.jobCondition("burst", "Ready"))?.status, "True");
  });
  const [quietPauseMs, quietWakeMs] = await disturb(cluster, ns, "quiet");

  const audit = cluster.followAudit();
  const readAt = await raiseLoad(ns, "burst", size * LOAD_PER_JOB);
  const [burstPauseMs, burstWakeMs] = await disturb(cluster, ns, "burst");
  const madeAt: number[] = [];
  await eventually(
    async () => {
      for await (const { resource, namespace, status, start, ms } of audit.next())
        if (resource === "jobs" && namespace === ns.name && status === 201) madeAt.push(start + ms);
      assert(madeAt.length >= size, `${madeAt.length} of ${size} Jobs were made`);
    },
    { seconds: 300 },
  );
  const [first = NaN, last = NaN] = [madeAt[0], madeAt[size - 1]];
  return {
    firstJobMs: first - readAt,
    burstS: (last - readAt) / 1000,
    quietPauseMs,
    quietWakeMs,
    burstPauseMs,
    burstWakeMs,
  };
}
