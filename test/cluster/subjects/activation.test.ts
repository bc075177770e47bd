import { expect } from "vitest";
import { eventually, startPrometheus } from "../../support/stage.ts";
import { cluster, test } from "../stages/core.ts";

test.concurrent("a real Prometheus wakes a workload, sizes it and lets it sleep", async ({ ns }) => {
  const prometheus = await startPrometheus(cluster);
  const series = 'jobs_waiting{queue="mail"}';
  prometheus.gauges.set(series, 0);
  const triggers = [ns.trigger("mailer", { serverAddress: prometheus.url, query: `sum(${series})` })];
  await ns.app("mailer", { spec: { minReplicaCount: 0, cooldownPeriod: 1, triggers } });
  await ns.scalesTo("mailer", 0);
  for (const [jobs, replicas] of [
    [55, 6],
    [12, 2],
    [0, 0],
  ] as const) {
    prometheus.gauges.set(series, jobs);
    await ns.scalesTo("mailer", replicas);
  }

  await ns.patch("mailer", {
    spec: { triggers: [ns.trigger("mailer", { serverAddress: prometheus.url, query: "sum(" })] },
  });
  await ns.reports("mailer", "Ready", "False", { reason: "TriggerError", message: /parse error/ });
  await prometheus.program.stop();
});

test.concurrent(
  "only a value above activationThreshold wakes, and Events tell of each step",
  async ({ ns }) => {
    const triggers = [ns.trigger("web", { activationThreshold: "5" })];
    await ns.app("web", {
      replicas: 0,
      load: 5,
      spec: { minReplicaCount: 0, cooldownPeriod: 0, triggers },
    });
    await ns.reports("web", "Active", "False", { reason: "ScalerNotActive" });
    await ns.staysAt("web", 0, { seconds: 3 });
    expect(await ns.event("web", "ScaledObjectReady")).toMatchObject({ type: "Normal" });

    ns.load("web", 5.5);
    await ns.scalesTo("web", 1);
    expect((await ns.event("web", "KEDAScaleTargetActivated")).note).toMatch(/from 0 to 1.*= 5\.5/);
    expect((await ns.object("web")).status).toMatchObject({
      hpaName: "keda-hpa-web",
      scaleTargetKind: "apps/v1.Deployment",
      originalReplicaCount: 0,
      externalMetricNames: ["s0-prometheus"],
      triggersActivity: { "s0-prometheus": { isActive: true } },
      lastActiveTime: expect.any(String),
    });

    ns.load("web", 2);
    await ns.scalesTo("web", 0);
    expect((await ns.event("web", "KEDAScaleTargetDeactivated")).note).toMatch(/from 1 to 0.*= 2/);
  },
);

test.concurrent("a workload sleeps no sooner than cooldownPeriod after its load ended", async ({ ns }) => {
  await ns.app("web", { load: 10, spec: { minReplicaCount: 0, cooldownPeriod: 10 } });
  await ns.reports("web", "Active", "True");
  ns.load("web", 0);
  const ended = performance.now();
  await ns.reports("web", "Active", "False", { reason: "ScalerCooldown" });
  await ns.scalesTo("web", 0);
  expect(performance.now() - ended).toBeGreaterThan(10_000);
});

test.concurrent("a cooldown that ends between two polls waits for the second", async ({ ns }) => {
  const triggers = [ns.trigger("web", {}, { useCachedMetrics: true })];
  await ns.app("web", {
    load: 10,
    spec: { minReplicaCount: 0, pollingInterval: 6, cooldownPeriod: 1, triggers },
  });
  await ns.reports("web", "Active", "True");
  const lull = ns.queries("web").length + 1;
  ns.load("web", () => (ns.queries("web").length === lull ? 0 : 10));
  await eventually(() => expect(ns.queries("web").length).toBeGreaterThan(lull + 1));
  expect(ns.queries("web")[lull - 1]!.answer).toEqual({ value: 0 });
  // Each change of the count would have raised it.
  expect(await cluster.api("GET", ns.deploymentPath("web"))).toMatchObject({ metadata: { generation: 1 } });
});

test.concurrent("an object that was never active waits for initialCooldownPeriod too", async ({ ns }) => {
  const created = performance.now();
  await ns.app("new", { spec: { minReplicaCount: 0, cooldownPeriod: 1, initialCooldownPeriod: 12 } });
  await ns.scalesTo("new", 0);
  expect(performance.now() - created).toBeGreaterThan(12_000);
});

test.concurrent("an idle count of 0 jumps between zero and the minimum", async ({ ns }) => {
  await ns.app("web", {
    replicas: 3,
    spec: { idleReplicaCount: 0, minReplicaCount: 3, cooldownPeriod: 0 },
  });
  await ns.scalesTo("web", 0);
  await ns.staysAt("web", 0);
  ns.load("web", 1);
  await ns.scalesTo("web", 3);
  expect((await ns.event("web", "KEDAScaleTargetActivated")).note).toContain("from 0 to 3");
});

test.concurrent("an idle count above 0 is held, with no fight against the HPA", async ({ ns }) => {
  await ns.app("web", {
    replicas: 4,
    spec: { idleReplicaCount: 2, minReplicaCount: 4, cooldownPeriod: 0 },
  });
  await ns.scalesTo("web", 2);
  await ns.staysAt("web", 2, { seconds: 6 });
  expect((await ns.hpa("web")).spec.minReplicas).toBe(2);
  ns.load("web", 1);
  await ns.scalesTo("web", 4);
  await ns.staysAt("web", 4, { seconds: 6 });
  expect((await ns.hpa("web")).spec.minReplicas).toBe(4);
});

test.concurrent("an outage holds the count, says why and ends with the source's return", async ({ ns }) => {
  await ns.app("web", { replicas: 3, load: 30, spec: { minReplicaCount: 0, cooldownPeriod: 0 } });
  await ns.reports("web", "Active", "True");
  ns.load("web", { status: 503 });
  await ns.reports("web", "Ready", "False", { reason: "TriggerError", message: /503/ });
  expect(await ns.event("web", "KEDAScalerFailed")).toMatchObject({ type: "Warning" });
  await ns.reports("web", "HPAActive", "False", { reason: "FailedGetExternalMetric" });
  await ns.staysAt("web", 3);
  expect(await ns.condition("web", "Active")).toMatchObject({ status: "True" });
  expect(
    (await ns.events("keda-hpa-web", "HorizontalPodAutoscaler")).map(({ note }) => note).join(),
  ).toContain("503");

  ns.load("web", 20);
  await ns.scalesTo("web", 2);
  await ns.reports("web", "Ready", "True");
});

test.concurrent("with one of two triggers failing, a workload grows and does not shrink", async ({ ns }) => {
  ns.load("errors", { status: 500 });
  await ns.app("web", { load: 30, spec: { triggers: [ns.trigger("web"), ns.trigger("errors")] } });
  await ns.scalesTo("web", 3);
  await ns.reports("web", "Ready", "Unknown", { reason: "PartialTriggerError" });
  ns.load("web", 10);
  await ns.staysAt("web", 3, { seconds: 6 });
});

test.concurrent("the minimum is restored even while the source is down", async ({ ns }) => {
  await ns.app("web", { replicas: 0, load: { fault: "reset" }, spec: { minReplicaCount: 2 } });
  await ns.scalesTo("web", 2);
});
