// No Job controller runs here, so a Job stays unfinished and has no pod.
import { expect } from "vitest";
import { jobSpec } from "../../../dev/cluster/manifests.ts";
import type { TestNamespace } from "../../support/namespace.ts";
import { eventually, stays } from "../../support/stage.ts";
import { cluster, test, upbeat } from "../stages/core.ts";

const uids = async (ns: TestNamespace) => (await ns.jobs("batch")).map(({ metadata }) => metadata.uid).sort();
const has = (ns: TestNamespace, count: number) =>
  eventually(async () => {
    const found = await uids(ns);
    expect(found).toHaveLength(count);
    return found;
  });
const edit = (ns: TestNamespace, spec: object) => cluster.send("PATCH", ns.scaledJobPath("batch"), { spec });
const ready = (ns: TestNamespace, expected: object) =>
  eventually(async () => expect(await ns.jobCondition("batch", "Ready")).toMatchObject(expected));

test.concurrent("a ScaledJob is explained and measured, and its Jobs end with it", async ({ ns }) => {
  await ns.scaledJob("batch", 35);
  await has(ns, 4);
  const { stdout, code } = await upbeat.cli(["explain", "sj/batch", "-n", ns.name]);
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/has 4 unfinished Jobs[^]*35 ÷ 10[^]*4 − 4 unfinished → 0/),
  ]);
  expect((await upbeat.cli(["status", "-n", ns.name])).stdout).toMatch("and 1 ScaledJob");
  expect((await upbeat.cli(["top", "-n", ns.name])).stdout).toMatch(
    /scaledjob\/batch +4 +- +0-100 .* 35 +10 each .* ok/,
  );
  expect(await upbeat.cli(["check", "--cluster", "--strict", "-n", ns.name])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/set rollout.strategy: immediate.*\n +ScaledJob \S+\/batch: spec.rollout/),
  });
  const labels = { namespace: ns.name, scaledObject: "batch", type: "scaledjob" };
  expect(await upbeat.replica.metric("keda_scaler_metrics_value", labels)).toBe(35);

  await cluster.api("DELETE", ns.scaledJobPath("batch"));
  await has(ns, 0);
  expect(await upbeat.replica.metric("keda_scaler_metrics_value", labels)).toBeUndefined();
});

test.concurrent("only a new template that can run ends Jobs", async ({ ns }) => {
  await ns.scaledJob("batch", 20, { rollout: { strategy: "default" } });
  const before = await has(ns, 2);
  expect((await edit(ns, { envSourceContainerName: "absent" })).body).toMatchObject({
    message: expect.stringContaining('no container "absent"'),
  });
  await edit(ns, { jobTargetRef: jobSpec("work:2", { imagePullPolicy: "Sometimes" }) });
  await ready(ns, { status: "False", message: expect.stringContaining("imagePullPolicy") });
  // No field is like this one, so only kube-apiserver can tell that it does not exist.
  await edit(ns, { jobTargetRef: jobSpec("work:2", { favouriteColour: "red" }) });
  await ready(ns, { status: "False", message: expect.stringContaining("favouriteColour") });
  await edit(ns, { jobTargetRef: jobSpec("work:2"), rollout: { strategy: null } });
  await ready(ns, { status: "True" });
  await edit(ns, { rollout: { strategy: "immediate" } });
  await stays(async () => expect(await uids(ns)).toEqual(before), { seconds: 3 });

  await edit(ns, { jobTargetRef: jobSpec("work:3") });
  await eventually(async () => expect((await has(ns, 2)).filter((uid) => before.includes(uid))).toEqual([]));
});

test.concurrent(
  "KEDA's Jobs are counted, and left as a KEDA that came back would keep them",
  async ({ ns }) => {
    const { uid } = (await ns.scaledJob("batch", 0)).metadata;
    const template = { spec: { restartPolicy: "Never", containers: [{ name: "work", image: "work:1" }] } };
    const owner = {
      apiVersion: "keda.sh/v1alpha1",
      kind: "ScaledJob",
      name: "batch",
      uid,
      controller: true,
    };
    const metadata = {
      name: "batch-kedas",
      labels: { "scaledjob.keda.sh/name": "batch" },
      ownerReferences: [owner],
    };
    const kedas = await ns.create({ apiVersion: "batch/v1", kind: "Job", metadata, spec: { template } });
    await edit(ns, { maxReplicaCount: 7 });
    await eventually(async () => {
      const [job] = await ns.jobs("batch");
      expect(job!.metadata.annotations?.["scaledjob.keda.sh/generation"]).toBe("2");
    });
    ns.load("batch", 30);
    const all = await has(ns, 3);
    expect(all).toContain(kedas.metadata.uid);
    await stays(async () => expect(await uids(ns)).toEqual(all), { seconds: 3 });
  },
);
