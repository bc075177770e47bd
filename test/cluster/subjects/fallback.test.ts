import { createServer } from "node:https";
import { expect } from "vitest";
import type { Cluster } from "../../../dev/cluster/cluster.ts";
import { listen } from "../../../dev/machine/ports.ts";
import { apisAvailable, routeService } from "../../../dev/cluster/routing.ts";
import type { KubeObject } from "../../../src/model/object.ts";
import type { TestNamespace } from "../../support/namespace.ts";
import { issueCertificate } from "../../support/stage.ts";
import { cluster, test } from "../stages/compat.ts";

const DOWN = { status: 503 };

/** Stands in for metrics-server: every pod of the namespace uses `usage.cpu`. */
async function servePodMetrics(cluster: Cluster, ns: TestNamespace, usage: { cpu: string }) {
  const [group, version] = ["metrics.k8s.io", "v1beta1"];
  const apiVersion = `${group}/${version}`;
  const answer = async (path = "") => {
    if (!path.includes("/pods"))
      return { apiVersion: "v1", kind: "APIResourceList", groupVersion: apiVersion, resources: [] };
    const pods = await cluster.list<KubeObject>(ns.path("v1", "pods"));
    const sample = { timestamp: new Date(), window: "1s", containers: [{ name: "app", usage }] };
    return {
      apiVersion,
      kind: "PodMetricsList",
      items: pods.map(({ metadata }) => ({ metadata, ...sample })),
    };
  };
  const signer = await issueCertificate("metrics-ca");
  const service = { namespace: ns.name, name: "metrics-server" };
  const certificate = await issueCertificate(service.name, {
    signer,
    hosts: [`${service.name}.${ns.name}.svc`],
  });
  const server = createServer(certificate, ({ url }, response) => {
    if (!url?.startsWith(`/apis/${apiVersion}`)) return void response.writeHead(404).end();
    answer(url).then(
      (body) => response.setHeader("content-type", "application/json").end(JSON.stringify(body)),
      () => response.destroy(),
    );
  });
  cluster.onStop(() => server.close().closeAllConnections());
  await cluster.api("POST", "/apis/apiregistration.k8s.io/v1/apiservices", {
    metadata: { name: `${version}.${group}` },
    spec: { group, version, service, groupPriorityMinimum: 100, versionPriority: 100 },
  });
  await routeService(cluster, service, await listen(server), signer.cert);
  await apisAvailable(cluster, service);
}

for (const [behavior, from, replicas, reached] of [
  ["static", 4, 2, 2],
  ["currentReplicas", 3, 1, 3],
  ["currentReplicasIfHigher", 3, 2, 3],
  ["currentReplicasIfHigher", 1, 2, 2],
  ["currentReplicasIfLower", 1, 2, 1],
  ["currentReplicasIfLower", 3, 2, 2],
] as const) {
  test.concurrent(
    `fallback ${behavior} of ${replicas} takes ${from} replicas to ${reached}, and holds`,
    async ({ ns }) => {
      await ns.app("web", {
        replicas: from,
        load: DOWN,
        spec: { fallback: { failureThreshold: 1, replicas, behavior } },
      });
      await ns.reports("web", "Fallback", "True");
      await ns.reports("web", "HPAActive", "True");
      await ns.scalesTo("web", reached);
      await ns.staysAt("web", reached);
      expect(await ns.metric("web")).toBe(reached * 10);
    },
  );
}

test.concurrent("a fallback wakes a workload from zero, and recovery lets it sleep again", async ({ ns }) => {
  const spec = { minReplicaCount: 0, cooldownPeriod: 0, fallback: { failureThreshold: 2, replicas: 3 } };
  await ns.app("web", { replicas: 0, load: DOWN, spec });
  await ns.scalesTo("web", 3);
  await ns.event("web", "ScaledObjectFallbackActivated");
  expect((await ns.object("web")).status?.health).toEqual({
    "s0-prometheus": { numberOfFailures: 3, status: "Failing" },
  });
  ns.load("web", 0);
  await ns.scalesTo("web", 0);
  await ns.reports("web", "Fallback", "False");
  expect((await ns.object("web")).status?.health).toEqual({
    "s0-prometheus": { numberOfFailures: 0, status: "Happy" },
  });
});

test.concurrent("reads of a failing metric do not bring a fallback nearer", async ({ ns }) => {
  await ns.app("web", {
    load: DOWN,
    spec: { fallback: { failureThreshold: 30, replicas: 3 }, pollingInterval: 3600 },
  });
  await ns.event("web", "KEDAScalerFailed");
  for (let read = 0; read < 40; read++) expect(await ns.metric("web")).toBeUndefined();
  expect(await ns.condition("web", "Fallback")).toMatchObject({ status: "False" });
});

test.concurrent(
  "a Value fallback reaches its count, and holds it as the new pods turn ready",
  async ({ ns }) => {
    const triggers = [ns.trigger("web", {}, { metricType: "Value" })];
    await ns.app("web", {
      replicas: 2,
      load: DOWN,
      spec: { fallback: { failureThreshold: 1, replicas: 3 }, triggers },
    });
    await ns.reports("web", "Fallback", "True");
    await ns.staysAt("web", 2);
    await ns.readyPods("web", 2);
    await ns.scalesTo("web", 3);
    await ns.staysAt("web", 3);
    await ns.readyPods("web", 3);
    await ns.staysAt("web", 3);
  },
);

test.concurrent("beside a fallback, a healthy trigger can still ask for more", async ({ ns }) => {
  ns.load("broken", DOWN);
  const triggers = [ns.trigger("broken"), ns.trigger("web")];
  await ns.app("web", { load: 10, spec: { fallback: { failureThreshold: 1, replicas: 2 }, triggers } });
  for (const [load, replicas] of [
    [10, 2],
    [40, 4],
    [0, 2],
  ] as const) {
    ns.load("web", load);
    await ns.scalesTo("web", replicas);
  }
});

test.concurrent("a fallback never undercuts a healthy cpu trigger", async ({ ns }) => {
  const usage = { cpu: "100m" };
  await servePodMetrics(cluster, ns, usage);
  const triggers = [
    { type: "cpu", metricType: "AverageValue", metadata: { value: "100m" } },
    ns.trigger("web"),
  ];
  await ns.app("web", {
    replicas: 4,
    load: DOWN,
    spec: { fallback: { failureThreshold: 1, replicas: 2 }, triggers },
  });
  // The HPA disregards the cpu of a pod that has only just started.
  const status = { startTime: new Date(Date.now() - 3_600_000) };
  await ns.readyPods("web", 4);
  for (const { metadata } of await cluster.list<KubeObject>(ns.path("v1", "pods"))) {
    await cluster.api("PATCH", `${ns.path("v1", "pods", metadata.name)}/status`, { status });
  }
  await ns.serves("web", 20, { metric: "s1-prometheus" });
  await ns.staysAt("web", 4, { seconds: 6 });
  usage.cpu = "1m";
  await ns.scalesTo("web", 2);
});

const underFormula = (ns: TestNamespace, formula: string, behavior: string) => ({
  fallback: { failureThreshold: 1, replicas: 4, behavior },
  advanced: { scalingModifiers: { formula, target: "2.5" } },
  triggers: ["first", "second"].map((name) => ns.trigger(name, {}, { name })),
});

test.concurrent("one failing trigger puts a whole formula into fallback", async ({ ns }) => {
  ns.load("first", DOWN);
  ns.load("second", 2.5);
  await ns.app("web", { spec: underFormula(ns, "first + second", "static") });
  await ns.scalesTo("web", 4);
  await ns.staysAt("web", 4);
  ns.load("first", 2.5);
  await ns.scalesTo("web", 2);
  await ns.reports("web", "Fallback", "False");
});

test.concurrent(
  "behavior scalingModifiers hands the formula nil, and falls back on a nil result",
  async ({ ns }) => {
    ns.load("first", DOWN);
    ns.load("second", 5);
    await ns.app("web", { spec: underFormula(ns, "first ?? second", "scalingModifiers") });
    await ns.scalesTo("web", 2);
    ns.load("second", DOWN);
    await ns.scalesTo("web", 4);
    ns.load("first", 2.5);
    await ns.scalesTo("web", 1);
  },
);
