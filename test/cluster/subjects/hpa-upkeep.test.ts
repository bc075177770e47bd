import { expect } from "vitest";
import { deployment, eventually } from "../../support/stage.ts";
import { plainHpa } from "../../support/plain-hpa.ts";
import { cluster, test } from "../stages/core.ts";

test.concurrent("the HPA has KEDA's name, labels, owner and metrics", async ({ ns }) => {
  const behavior = { scaleUp: { stabilizationWindowSeconds: 45 } };
  const triggers = [
    { type: "memory", metricType: "Utilization", metadata: { value: "70" } },
    ns.trigger("web", { threshold: "0.5" }),
    ns.trigger("web", { threshold: "200" }, { metricType: "Value" }),
  ];
  const spec = {
    minReplicaCount: 0,
    maxReplicaCount: 7,
    triggers,
    advanced: { horizontalPodAutoscalerConfig: { behavior } },
  };
  const { metadata } = await ns.app("web", { spec });
  const selector = { matchLabels: { "scaledobject.keda.sh/name": "web" } };
  const external = (name: string, target: object) => ({ external: { metric: { name, selector }, target } });
  expect(await ns.hpa("web")).toMatchObject({
    metadata: {
      ownerReferences: [{ kind: "ScaledObject", uid: metadata.uid, controller: true }],
      labels: {
        "app.kubernetes.io/managed-by": "keda-operator",
        "app.kubernetes.io/part-of": "web",
        ...selector.matchLabels,
      },
    },
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
      minReplicas: 1,
      maxReplicas: 7,
      behavior,
      metrics: [
        external("s1-prometheus", { type: "AverageValue", averageValue: "500m" }),
        external("s2-prometheus", { type: "Value", value: "200" }),
        { resource: { name: "memory", target: { type: "Utilization", averageUtilization: 70 } } },
      ],
    },
  });
});

test.concurrent("an HPA that is edited or deleted is put back, and goes with its object", async ({ ns }) => {
  const metadata = { labels: { team: "shop" }, annotations: { contact: "shop" } };
  await ns.app("web", { spec: { pollingInterval: 3600 }, metadata });
  const original = await ns.hpa("web");
  const content = ({ metadata: { labels, annotations }, spec }: typeof original) => ({
    labels,
    annotations,
    spec,
  });
  const restored = () =>
    eventually(async () => expect(content(await ns.hpa("web"))).toEqual(content(original)));
  for (const edit of [
    { spec: { minReplicas: 2, maxReplicas: 3 } },
    { metadata: { labels: { team: null, stray: "yes" } } },
    { metadata: { annotations: { contact: "nobody", stray: "yes" } } },
  ]) {
    await cluster.api("PATCH", ns.hpaPath("web"), edit);
    await restored();
  }
  await cluster.api("DELETE", ns.hpaPath("web"));
  await restored();
  await ns.deleteObject("web");
  await ns.gone(ns.hpaPath("web"));
});

test.concurrent("edits to only the labels or annotations of an object reach its HPA", async ({ ns }) => {
  await ns.app("web", {
    spec: { pollingInterval: 3600 },
    metadata: { labels: { old: "1", private: "1" } },
  });
  expect((await ns.hpa("web")).metadata.labels).toMatchObject({ old: "1", private: "1" });
  await ns.patch("web", { metadata: { labels: { old: null, tier: "gold" } } });
  await eventually(async () => expect((await ns.hpa("web")).metadata.labels).toHaveProperty("tier", "gold"));
  const annotations = { "scaledobject.keda.sh/hpa-excluded-labels": "private" };
  await ns.patch("web", { metadata: { annotations } });
  await eventually(async () => expect((await ns.hpa("web")).metadata.annotations).toEqual(annotations));
  const { labels } = (await ns.hpa("web")).metadata;
  expect(labels).not.toHaveProperty("old");
  expect(labels).not.toHaveProperty("private");
});

test.concurrent("a new HPA name replaces the old HPA", async ({ ns }) => {
  await ns.app("web", { replicas: 2, load: 20 });
  await ns.hpa("web");
  await ns.patch("web", { spec: { advanced: { horizontalPodAutoscalerConfig: { name: "renamed" } } } });
  await eventually(async () => expect((await ns.object("web")).status?.hpaName).toBe("renamed"));
  expect(await cluster.list(ns.path("autoscaling/v2", "horizontalpodautoscalers"))).toMatchObject([
    { metadata: { name: "renamed" } },
  ]);
  ns.load("web", 30);
  await ns.scalesTo("web", 3);
});

test.concurrent("someone's own HPA is taken over in place with the transfer annotation", async ({ ns }) => {
  await ns.create(deployment("web", 2));
  const theirs = await ns.create(plainHpa("theirs", "web"));
  ns.load("web", 30);
  const spec = { advanced: { horizontalPodAutoscalerConfig: { name: "theirs" } } };
  const dryRun = () => cluster.api("POST", `${ns.objectPath()}?dryRun=All`, ns.scaledObject("web", spec));
  await eventually(() => expect(dryRun()).rejects.toThrow(/HPA theirs.*transfer-hpa-ownership/));

  const annotations = { "scaledobject.keda.sh/transfer-hpa-ownership": "true" };
  await ns.create(ns.scaledObject("web", spec, { annotations }));
  await ns.scalesTo("web", 3);
  expect(await cluster.list(ns.path("autoscaling/v2", "horizontalpodautoscalers"))).toMatchObject([
    { metadata: { uid: theirs.metadata.uid, ownerReferences: [{ name: "web" }] } },
  ]);
});
