import { afterEach, expect } from "vitest";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import type { MetricReply } from "../../dev/cluster/namespace.ts";
import type { Replica } from "../../dev/cluster/replica.ts";
import { streaming } from "../../dev/faults/stream-link.ts";
import type { Installation } from "../../src/explain/answers.ts";
import type { Lease } from "../../src/kube/election.ts";
import { directLine } from "./direct.ts";
import type { TestNamespace } from "./namespace.ts";
import { eventually, sleep, stage } from "./stage.ts";

type Read = () => Promise<{ status: number; body: MetricReply }>;

/** Reads without a break while `work` runs, and gives the reads that failed. */
export async function failedReads(reads: Read[], work: () => Promise<unknown>) {
  const failures: string[] = [];
  let done = false;
  const readers = reads.map(async (read) => {
    while (!done) {
      const reply = await read().catch((error: Error) => ({ status: 0, body: { message: error.message } }));
      if (reply.status !== 200) failures.push(`${reply.status} ${reply.body.message}`);
      await sleep(50);
    }
  });
  await work().finally(() => (done = true));
  await Promise.all(readers);
  return failures;
}

/** Two replicas, each behind its own proxy to kube-apiserver. Both are made whole again after each test. */
export async function replicaPair() {
  const staged = await stage({ replicas: 2, apiProxy: true });
  const { cluster, upbeat } = staged;
  const links = upbeat.replicas.map(({ link }) => link);

  const lease = async () =>
    (await cluster.api<Lease>("GET", "/apis/coordination.k8s.io/v1/namespaces/upbeat/leases/upbeat")).spec!;
  const leads = (replica: Replica, leading = true) =>
    eventually(async () => expect(await replica.metric("upbeat_leader"), replica.name).toBe(Number(leading)));

  function roles() {
    return eventually(async () => {
      const leader = await upbeat.leader();
      expect(await leader.metric("upbeat_leader")).toBe(1);
      return { leader, follower: upbeat.replicas.find((replica) => replica !== leader)! };
    });
  }

  /** Makes the app `web`, which every replica then serves, and gives ways to read it. */
  async function servedApp(ns: TestNamespace) {
    // The long timeout keeps a value in service while a busy machine holds up its refresh.
    const triggers = [ns.trigger("web", { timeout: "30000" })];
    await ns.app("web", { replicas: 3, load: 30, spec: { triggers } });
    const lines = await Promise.all(upbeat.replicas.map((replica) => directLine(cluster, replica)));
    const direct = lines.map((line) => () => line(ns.metricPath("web")));
    const allServe = async (value: string) => {
      for (const read of direct)
        await eventually(async () => expect((await read()).body.items?.[0]?.value).toBe(value));
    };
    await allServe("30");
    await streaming(upbeat);
    await ns.serves("web", 30);
    return { direct, allServe, aggregated: [() => ns.read("web"), () => ns.read("web")] };
  }

  afterEach(async () => {
    for (const { proxy } of links) proxy.set("pass");
    for (const replica of upbeat.replicas) replica.signal("SIGCONT");
    await upbeat.start();
  });

  return { ...staged, links, lease, leads, roles, servedApp };
}

/** Who collects, as one replica tells `upbeat status`. */
export async function collectingOf(cluster: Cluster, replica: Replica) {
  const line = await directLine(cluster, replica, { user: "admin", group: "system:masters" });
  return async () => {
    const { body } = await line("/apis/explain.upbeat.sh/v1alpha1/installations/upbeat");
    return (body as unknown as Installation).collecting;
  };
}
