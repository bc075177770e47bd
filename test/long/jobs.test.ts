// ScaledJobs under the real Job and quota controllers. There is no kubelet, so the tests set the pods' status.
import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { jobSpec } from "../../dev/cluster/manifests.ts";
import { Valkey } from "../../dev/servers/valkey.ts";
import type { KubeObject } from "../../src/model/object.ts";
import type { TestNamespace } from "../support/namespace.ts";
import { eventually, issueCertificate, sleep, stage, stays, UPBEAT_USER } from "../support/stage.ts";

const ROLE = "deploy/core/jobs-rbac.yaml";
const CRD = "deploy/chart/files/keda-crds/scaledjobs.keda.sh.yaml";

const { test, cluster, upbeat } = await stage({
  replicas: 2,
  apiProxy: true,
  flags: ["--shutdown-delay=0"],
  controllers: { others: ["job", "resourcequota"] },
  before: ({ cluster }) => cluster.kubectl(["delete", "-f", ROLE, "-f", CRD]),
});

const count = async (ns: TestNamespace) => (await ns.jobs("batch")).length;

test("without the role or the CRD upbeat is ready and says so, and takes them up when they come", async ({
  ns,
}) => {
  const says = (pattern: RegExp) =>
    eventually(async () => expect((await upbeat.cli(["status"])).stdout).toMatch(pattern));
  await says(/ScaledJobs are turned off[^]*may not create jobs/);
  await cluster.applyWith(["-f", ROLE]);
  await says(/no ScaledJob CRD/);
  await cluster.applyWith(["-f", CRD]);
  await ns.scaledJob("batch", 10);
  await eventually(async () => expect(await count(ns)).toBe(1));
});

test.concurrent("a Redis list is drained, by one Job for each item", async ({ ns }) => {
  const valkey = await Valkey.start();
  cluster.onStop(() => valkey.remove());
  await valkey.call("RPUSH", "work", ..."abcdefg");
  const metadata = { addressFromEnv: "REDIS", listName: "work", listLength: "1" };
  await ns.scaledJob("batch", 0, {
    jobTargetRef: jobSpec("work:1", { env: [{ name: "REDIS", value: valkey.address }] }),
    maxReplicaCount: 3,
    scalingStrategy: { strategy: "accurate" },
    triggers: [{ type: "redis", metadata }],
  });

  const taken: unknown[] = [];
  await eventually(
    async () => {
      const pods = await cluster.list<KubeObject & { status: { phase: string } }>(ns.path("v1", "pods"));
      const working = pods.filter(({ status }) => status.phase !== "Succeeded");
      for (const { metadata, status } of working) {
        if (status.phase === "Pending") taken.push(await valkey.call("LPOP", "work"));
        const phase = status.phase === "Pending" ? "Running" : "Succeeded";
        await cluster.api("PATCH", `${ns.path("v1", "pods", metadata.name)}/status`, { status: { phase } });
      }
      const jobs = await ns.jobs<{ status: { completionTime?: string } }>("batch");
      expect(jobs.filter(({ status }) => !status.completionTime)).toEqual([]);
      expect(await valkey.call("LLEN", "work")).toBe(0);
    },
    { seconds: 120, everyMs: 1000 },
  );
  // A pod that starts between a query and its poll still has its item counted, and that one's Job finds nothing.
  expect(taken.filter(Boolean)).toEqual([..."abcdefg"]);
  expect(taken.length).toBeLessThanOrEqual(7 + 3);
  await eventually(async () => expect((await ns.jobCondition("batch", "Active"))?.status).toBe("False"));
});

test.concurrent(
  "under a quota upbeat backs off and says so, and a rollout still goes through",
  async ({ ns }) => {
    const hard = (jobs: number) => ({ spec: { hard: { "count/jobs.batch": `${jobs}` } } });
    const quota = ns.path("v1", "resourcequotas", "jobs");
    await ns.create({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "jobs" }, ...hard(2) });
    await eventually(async () => expect(await cluster.api("GET", quota)).toHaveProperty("status.used"));
    await ns.scaledJob("batch", 50, { rollout: { strategy: "immediate" } });
    await eventually(async () =>
      expect(await ns.jobCondition("batch", "Ready")).toMatchObject({
        status: "False",
        message: expect.stringContaining("exceeded quota"),
      }),
    );
    const since = Date.now();
    await stays(async () => expect(await count(ns)).toBe(2), { seconds: 15 });
    const tries = (await cluster.audit(since)).filter(
      ({ user, namespace, resource }) => user === UPBEAT_USER && namespace === ns.name && resource === "jobs",
    );
    expect(tries.length).toBeLessThanOrEqual(6);

    await cluster.api("PATCH", ns.scaledJobPath("batch"), { spec: { jobTargetRef: jobSpec("work:2") } });
    await eventually(async () => expect(JSON.stringify(await ns.jobs("batch"))).not.toContain("work:1"));
    await cluster.api("PATCH", quota, hard(10));
    await eventually(async () => expect(await count(ns)).toBe(5), { seconds: 90 });
    await eventually(async () => expect((await ns.jobCondition("batch", "Ready"))?.status).toBe("True"));
  },
);

test("creates that a webhook holds while their leader is frozen make no surplus", async ({ ns }) => {
  let [seen, holding] = [0, true];
  const held: (() => void)[] = [];
  const ca = await issueCertificate("ca");
  const hook = createServer(await issueCertificate("hook", { signer: ca }), async (request, response) => {
    const review = (await json(request)) as { request: { uid: string } };
    const body = JSON.stringify({ ...review, response: { uid: review.request.uid, allowed: true } });
    const allow = () => void response.setHeader("content-type", "application/json").end(body);
    if (seen++ > 0 && holding) held.push(allow);
    else allow();
  });
  await once(hook.listen(0, "127.0.0.1"), "listening");
  cluster.onStop(() => void hook.close().closeAllConnections());
  await cluster.api("POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", {
    metadata: { name: "slow" },
    webhooks: [
      {
        name: "slow.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
        failurePolicy: "Ignore",
        clientConfig: {
          url: `https://127.0.0.1:${(hook.address() as AddressInfo).port}`,
          caBundle: btoa(ca.cert),
        },
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns.name } },
        rules: [{ apiGroups: ["batch"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["jobs"] }],
      },
    ],
  });
  const leader = await upbeat.leader();
  await ns.scaledJob("batch", 500, { maxReplicaCount: 5 });
  await eventually(() => expect(held).toHaveLength(4));
  leader.signal("SIGSTOP");
  holding = false;
  try {
    await eventually(async () => expect(await count(ns)).toBe(5));
    for (const allow of held) allow();
    await stays(async () => expect(await count(ns)).toBe(5), { seconds: 3 });
  } finally {
    leader.signal("SIGCONT");
  }
  await stays(async () => expect(await count(ns)).toBe(5), { seconds: 3 });
});

test("broken and silent connections, a new leader and a crash in a burst make no surplus", async ({ ns }) => {
  const WANTED = 400;
  const grows = async () => {
    const before = await count(ns);
    expect(before, "the burst ended before the last fault").toBeLessThan(WANTED);
    await eventually(async () => expect(await count(ns)).toBeGreaterThan(before + 1), {
      everyMs: 10,
      seconds: 90,
    });
  };
  // Suspended Jobs get no pods, which would only slow the machine.
  const spec = { jobTargetRef: { ...jobSpec("work:1"), suspend: true }, maxReplicaCount: WANTED };
  const first = await upbeat.leader();
  await ns.scaledJob("batch", 1e6, spec);
  const second = upbeat.replicas.find((replica) => replica !== first)!;
  await grows();
  first.link.proxy.resetOpen();
  await grows();
  await first.stop();
  await grows();
  // Replies are lost and the watch goes deaf, while new connections work.
  second.link.proxy.silenceOpen();
  await sleep(1000);
  await grows();
  await second.restart({}, "SIGKILL");
  await eventually(async () => expect(await count(ns)).toBeGreaterThanOrEqual(WANTED), {
    seconds: 90,
    everyMs: 1000,
  });
  await stays(async () => expect(await count(ns)).toBe(WANTED), { everyMs: 1000 });
});
