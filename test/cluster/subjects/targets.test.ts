import { expect } from "vitest";
import { deployment, eventually, workload } from "../../support/stage.ts";
import { customKind, customTarget, definitionOf, ROLLOUT, RUNNER_POOL } from "../../support/kinds.ts";
import { cluster, CRAWLER, GPU_FARM, namespace, NOTE, test } from "../stages/incidents.ts";

const TO_ZERO = { minReplicaCount: 0, cooldownPeriod: 0 };

test.concurrent("a kind, and then its object, may arrive after the ScaledObject", async ({ ns }) => {
  const kind = customKind("Latecomer", { apiVersion: "late.example.com/v1" });
  const target = customTarget(cluster, ns, kind, "late");
  await target.autoscale({ load: 30 });
  await ns.reports("late", "Ready", "False", {
    message: /Latecomer.*unknown to this cluster; install its CRD/,
  });
  await cluster.apply(definitionOf(kind));
  await ns.reports("late", "Ready", "False", { message: /Latecomer "late" does not exist/ });
  await target.create(1);
  // The HPA controller looks for new kinds every 30 s.
  await target.scalesTo(3, 100);
});

test.concurrent("a Deployment may arrive late, and its kind be in lower case", async ({ ns }) => {
  ns.load("web", 20);
  await ns.create(ns.scaledObject("web", { scaleTargetRef: { kind: "deployment", name: "web" } }));
  await ns.reports("web", "Ready", "False", { message: /Deployment "web" does not exist/ });
  await ns.create(deployment("web", 1));
  await ns.scalesTo("web", 2);
  expect((await ns.hpa("web")).spec.scaleTargetRef.kind).toBe("Deployment");
});

test.concurrent("a StatefulSet scales up and to zero", async ({ ns }) => {
  await ns.create(workload("StatefulSet", "db", 0));
  await ns.create(ns.scaledObject("db", { ...TO_ZERO, scaleTargetRef: { kind: "StatefulSet", name: "db" } }));
  for (const replicas of [3, 0]) {
    ns.load("db", replicas * 10);
    await eventually(async () =>
      expect(await cluster.api("GET", ns.path("apps/v1", "statefulsets", "db"))).toMatchObject({
        spec: { replicas },
      }),
    );
  }
});

test.concurrent("a Rollout is scaled directly, though its selector is empty at first", async ({ ns }) => {
  const rollout = customTarget(cluster, ns, ROLLOUT, "shop");
  await rollout.create(1, "");
  await rollout.autoscale({
    load: 40,
    spec: { ...TO_ZERO, scaleTargetRef: { ...rollout.reference, kind: "rollout" } },
  });
  expect((await ns.hpa("shop")).spec.scaleTargetRef).toEqual(rollout.reference);
  await cluster.api("PATCH", rollout.path, { status: { selector: "app=shop" } });
  await rollout.scalesTo(4);
  ns.load("shop", 0);
  await rollout.scalesTo(0);
});

for (const [what, kind] of [
  ["cluster-scoped", RUNNER_POOL],
  ["selector-less", CRAWLER],
] as const) {
  test.concurrent(
    `a ${what} target scales up, down, to zero and back through a ScaleProxy`,
    async ({ ns }) => {
      const target = customTarget(cluster, ns, kind, "ci");
      await target.create(1);
      await target.autoscale({ load: 10, spec: TO_ZERO });
      expect((await ns.hpa("ci")).spec.scaleTargetRef).toMatchObject({ kind: "ScaleProxy", name: "ci" });
      for (const replicas of [6, 2, 0, 3]) {
        ns.load("ci", replicas * 10);
        await target.scalesTo(replicas);
      }
      await ns.reports("ci", "Ready", "True");

      await ns.annotate("ci", "paused-replicas", "5");
      await ns.reports("ci", "Paused", "True");
      await target.staysAt(5, 1);
      expect(await cluster.list(ns.path("upbeat.sh/v1alpha1", "scaleproxies"))).toEqual([]);
    },
  );
}

test.concurrent("behind a proxy, behavior applies and a count set on the target stands", async ({ ns }) => {
  const behavior = {
    scaleUp: { policies: [{ type: "Pods", value: 1, periodSeconds: 600 }] },
    scaleDown: { selectPolicy: "Disabled" },
  };
  const target = customTarget(cluster, ns, CRAWLER, "spider");
  await target.create(2);
  await target.autoscale({ load: 60, spec: { advanced: { horizontalPodAutoscalerConfig: { behavior } } } });
  await target.scalesTo(3);
  await target.staysAt(3, 6);
  await cluster.api("PATCH", `${target.path}/scale`, { spec: { replicas: 9 } });
  const proxy = ns.path("upbeat.sh/v1alpha1", "scaleproxies", "spider");
  await eventually(async () =>
    expect(await cluster.api("GET", proxy)).toMatchObject({ spec: { replicas: 9 } }),
  );
  await target.staysAt(9);
});

test.concurrent("a trigger that needs pods is refused behind a proxy", async ({ ns }) => {
  const target = customTarget(cluster, ns, CRAWLER, "spider");
  await target.create(2);
  await target.autoscale({ spec: { triggers: [ns.trigger("spider", {}, { metricType: "Value" })] } });
  await ns.reports("spider", "Ready", "False", {
    message: /Value needs the target's pods.*use AverageValue/,
  });
  expect(await ns.findHpa("spider")).toBeUndefined();
});

test.concurrent("a kind without /scale is refused as such", async ({ ns }) => {
  const note = customTarget(cluster, ns, NOTE, "memo");
  await note.create(1);
  await note.autoscale();
  await ns.reports("memo", "Ready", "False", { message: /Note.*has no \/scale/ });
});

test.concurrent("a cluster-scoped kind scales only from a namespace that the flag allows", async ({ ns }) => {
  const farm = customTarget(cluster, ns, GPU_FARM, "training");
  await farm.create(2);
  await farm.autoscale({
    load: 50,
    metadata: { annotations: { "autoscaling.keda.sh/paused-replicas": "0" } },
  });
  await ns.reports("training", "Ready", "False", {
    message: `--cluster-target gpufarms.example.com=${ns.name}`,
  });
  await ns.annotate("training", "paused-replicas", null);
  await farm.staysAt(2);

  await customTarget(cluster, await namespace("research"), GPU_FARM, "training").autoscale({ load: 30 });
  await farm.scalesTo(3);
});

test.concurrent("two namespaces cannot share a cluster-scoped target", async ({ ns }) => {
  const pool = customTarget(cluster, ns, RUNNER_POOL, "shared");
  await pool.create(1);
  await pool.autoscale({ load: 10 });
  await ns.hpa("shared");
  const other = await namespace();
  const again = other.scaledObject("shared", { scaleTargetRef: pool.reference });
  // Admission lets a write pass when kube-apiserver is slow to answer its questions.
  await eventually(() =>
    expect(cluster.api("POST", `${other.objectPath()}?dryRun=All`, again)).rejects.toThrow(
      "already scaled by a ScaledObject in another namespace",
    ),
  );
});
