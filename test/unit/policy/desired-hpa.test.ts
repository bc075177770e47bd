import { expect, test } from "vitest";
import type { HpaContent } from "../../../src/model/hpa.ts";
import { desiredHpa, sameHpa } from "../../../src/policy/hpa/manifest.ts";
import { assessmentOf, objectWith, targetAt } from "../controller/object.ts";
import { trigger } from "../controller/world.ts";
import type { Json } from "../kube/memory-api.ts";

function hpaOf(spec: Json, metadata: Json = {}, more: Json = {}): Json {
  const object = objectWith(spec, metadata);
  const { triggers } = assessmentOf(object.plan, [1, 1]);
  return desiredHpa({
    object,
    plan: object.plan,
    target: targetAt(1),
    triggers,
    minReplicas: 1,
    live: undefined,
    ...more,
  });
}

const cpu = (metadata = {}) => ({
  type: "cpu",
  metricType: "Utilization",
  metadata: { value: "60", ...metadata },
});
const withBehavior = (behavior: Json) => ({ advanced: { horizontalPodAutoscalerConfig: { behavior } } });
const selector = { matchLabels: { "scaledobject.keda.sh/name": "web" } };

test("metrics come in KEDA's order, under KEDA's names", () => {
  const value = trigger("a", { metricType: "Value", metadata: { threshold: "0.25" } });
  const target = { type: "Utilization", averageUtilization: 60 };
  expect(hpaOf({ triggers: [cpu(), value, cpu({ containerName: "app" })] }).spec).toEqual({
    scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
    minReplicas: 1,
    maxReplicas: 100,
    metrics: [
      { type: "ContainerResource", containerResource: { name: "cpu", container: "app", target } },
      {
        type: "External",
        external: { metric: { name: "s1-prometheus", selector }, target: { type: "Value", value: "250m" } },
      },
      { type: "Resource", resource: { name: "cpu", target } },
    ],
  });
});

test("a formula leaves the resource metrics and one composite", () => {
  const advanced = { scalingModifiers: { formula: "a * 2", target: "5" } };
  expect(hpaOf({ triggers: [trigger("a", { name: "a" }), cpu()], advanced }).spec.metrics).toMatchObject([
    { type: "Resource" },
    { external: { metric: { name: "composite-metric" }, target: { averageValue: "5" } } },
  ]);
});

test("the object's labels override the usual ones, but for those excluded", () => {
  const labels = { "app.kubernetes.io/part-of": "shop", team: "a", secret: "b" };
  const annotations = { "scaledobject.keda.sh/hpa-excluded-labels": "other, secret" };
  expect(hpaOf({}, { labels, annotations }).labels).toEqual({
    "app.kubernetes.io/name": "keda-hpa-web",
    "app.kubernetes.io/version": expect.any(String),
    "app.kubernetes.io/part-of": "shop",
    "app.kubernetes.io/managed-by": "keda-operator",
    team: "a",
    ...selector.matchLabels,
  });
});

test("while a trigger is undescribed, an HPA keeps its metrics and none is made", () => {
  const [live, triggers] = [hpaOf({ triggers: [trigger("a"), cpu()] }), [{ metrics: undefined }]];
  expect(hpaOf({}, {}, { triggers })).toBeUndefined();
  expect(hpaOf({}, {}, { triggers, live }).spec.metrics).toEqual(live.spec.metrics);
});

test("it equals its stored form, with defaults filled in and quantities respelt, and differs from any drift", () => {
  const triggers = [trigger("a", { metadata: { threshold: "1000" } })];
  const wanted: HpaContent = hpaOf({
    triggers,
    ...withBehavior({ scaleDown: { stabilizationWindowSeconds: 60 } }),
  });
  const stored = (drift: (hpa: Json) => unknown = () => undefined) => {
    const hpa: Json = structuredClone(wanted);
    const percent = { type: "Percent", value: 100, periodSeconds: 15 };
    const pods = { type: "Pods", value: 4, periodSeconds: 15 };
    hpa.spec.metrics[0].external.target.averageValue = "1k";
    hpa.spec.behavior = {
      scaleDown: { policies: [percent], selectPolicy: "Max", stabilizationWindowSeconds: 60 },
      scaleUp: { policies: [pods, percent], selectPolicy: "Max", stabilizationWindowSeconds: 0 },
    };
    drift(hpa);
    return hpa;
  };
  expect(sameHpa(wanted, stored())).toBe(true);
  const drifts: ((hpa: Json) => unknown)[] = [
    ({ spec }) => (spec.metrics[0].external.target.averageValue = "1Ki"),
    ({ spec }) => (spec.behavior.scaleUp.policies[0].value = 5),
    ({ spec }) => delete spec.behavior,
    ({ labels }) => (labels.more = "1"),
    ({ annotations }) => (annotations.more = "1"),
    ({ ownerReferences }) => (ownerReferences[0].uid = "other"),
  ];
  expect(drifts.filter((drift) => sameHpa(wanted, stored(drift)))).toEqual([]);
});

test("a pause of one direction disables it, and keeps the rest of the behavior", () => {
  const annotations = { "autoscaling.keda.sh/paused-scale-in": "true" };
  const behavior = { scaleUp: { selectPolicy: "Min" }, scaleDown: { stabilizationWindowSeconds: 60 } };
  expect(hpaOf(withBehavior(behavior), { annotations }).spec.behavior).toMatchObject({
    scaleUp: { selectPolicy: "Min" },
    scaleDown: { selectPolicy: "Disabled", stabilizationWindowSeconds: 60 },
  });
});
