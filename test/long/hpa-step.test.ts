// Holds upbeat's copy of the HPA's arithmetic, and the simulator's, to the real controller. The test is the metrics
// provider here, so it knows each sync's values and, by holding back its answer, chooses the sync's time.
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { deployment } from "../../dev/cluster/manifests.ts";
import { EXTERNAL_METRICS, Namespace } from "../../dev/cluster/namespace.ts";
import { issueCertificate } from "../../dev/cluster/pki.ts";
import { apisAvailable, routeService } from "../../dev/cluster/routing.ts";
import { eventually, sleep } from "../../dev/machine/wait.ts";
import * as model from "../../dev/sim/world/hpa-arithmetic.ts";
import { statusAfter, type HpaStatus } from "../../dev/sim/world/hpa-status.ts";
import type { RawHpa } from "../../src/model/hpa.ts";
import { hpaStep, propose, type HpaMemory } from "../../src/policy/hpa/step.ts";
import { startProvider, valueList, type ProviderAnswer } from "../support/provider.ts";

const [HPAS, SYNCS, TARGET] = [20, 16, 10];
/** Syncs are this far apart, and every window and period ends half way between two of them. */
const BEAT_MS = 4000;
const DOWN_WINDOW_SECONDS = 10;

const seconds = fc.constantFrom(2, 6, 10, 14);
const policy = fc.oneof(
  fc.record({ type: fc.constant("Pods"), value: fc.integer({ min: 1, max: 6 }), periodSeconds: seconds }),
  fc.record({
    type: fc.constant("Percent"),
    value: fc.constantFrom(10, 30, 80, 100),
    periodSeconds: seconds,
  }),
);
const rules = fc.record(
  {
    stabilizationWindowSeconds: fc.constantFrom(0, 0, 6, 10),
    selectPolicy: fc.constantFrom("Max", "Max", "Min", "Min", "Disabled"),
    policies: fc.array(policy, { minLength: 1, maxLength: 2 }),
    tolerance: fc.constantFrom("0", "50m", "300m"),
  },
  { requiredKeys: ["policies"] },
);
/** The load as a multiple of what the pods can take, so that many values fall near the tolerance. */
const load = fc.constantFrom(undefined, 0, 0.2, 0.6, 0.75, 0.9, 0.97, 1.04, 1.1, 1.2, 1.5, 2, 3, 6);
const sync = fc.record({ first: load, second: load, podsOff: fc.constantFrom(0, 0, 0, -1, 3) });
const scene = fc.record({
  start: fc.integer({ min: 3, max: 30 }),
  behavior: fc.option(fc.record({ scaleUp: rules, scaleDown: rules }), { nil: undefined, freq: 4 }),
  twoMetrics: fc.boolean(),
  syncs: fc.array(sync, { minLength: SYNCS, maxLength: SYNCS }),
});

const cluster = await Cluster.start(["HPAConfigurableTolerance"]);
afterAll(() => cluster.stop());

let statusesCompared = 0;

/** A read that waits for the test's answer. */
const waiting = new Map<string, (answer: ProviderAnswer) => void>();

async function nextRead(metric: string) {
  const reply = await eventually(
    () => waiting.get(metric) ?? Promise.reject(new Error(`no read of ${metric}`)),
    { everyMs: 10 },
  );
  waiting.delete(metric);
  return (value: number | undefined) =>
    reply(
      value === undefined
        ? { status: 503, body: {} }
        : { body: valueList({ metricName: metric, value: `${Math.round(value * 1000)}m` }) },
    );
}

async function installProvider() {
  const [group, version] = ["external.metrics.k8s.io", "v1beta1"];
  const provider = await startProvider(await issueCertificate("provider"), ({ pathname }) => {
    const [, metric] = /\/namespaces\/[^/]+\/(.+)/.exec(pathname) ?? [];
    if (metric) return new Promise((resolve) => waiting.set(metric, resolve));
    const resources = {
      kind: "APIResourceList",
      apiVersion: "v1",
      groupVersion: `${group}/${version}`,
      resources: [],
    };
    return pathname === EXTERNAL_METRICS ? { body: resources } : { status: 404, body: {} };
  });
  cluster.onStop(provider.close);
  const service = { namespace: "default", name: "provider" };
  await cluster.api("POST", "/apis/apiregistration.k8s.io/v1/apiservices", {
    metadata: { name: `${version}.${group}` },
    spec: {
      group,
      version,
      service,
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  await routeService(cluster, service, Number(new URL(provider.url).port));
  await apisAvailable(cluster, service);
}

/** What upbeat goes by in an HPA's status. */
const essenceOf = ({ desiredReplicas, conditions }: HpaStatus) => [
  desiredReplicas,
  ...conditions.map(({ type, status, reason }) => `${type} ${status} ${reason}`).sort(),
];

/** Gives what limited each sync that it could compare. */
async function follow(ns: Namespace, name: string, given: ReturnType<typeof scene.generate>["value"]) {
  const metrics = (given.twoMetrics ? ["a", "b"] : ["a"]).map((suffix) => `${name}-${suffix}`);
  const setPods = (replicas: number) =>
    cluster.api("PATCH", `${ns.deploymentPath(name)}/status`, { status: { replicas } });
  await ns.create(deployment(name, given.start));
  await setPods(given.start);
  const { spec } = await ns.create<RawHpa>({
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name },
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name },
      ...{ minReplicas: 2, maxReplicas: 60, behavior: given.behavior },
      metrics: metrics.map((metric) => ({
        type: "External",
        external: { metric: { name: metric }, target: { type: "AverageValue", averageValue: `${TARGET}` } },
      })),
    },
  });

  const hpaPath = ns.path("autoscaling/v2", "horizontalpodautoscalers", name);
  const limits: (string | undefined)[] = [];
  let answer = await nextRead(metrics[0]!);
  // The count that the controller stored before its first read has aged out by the time that it is answered.
  const began = performance.now() + DOWN_WINDOW_SECONDS * 1000 + 1000;
  let [replicas, pods] = [given.start, given.start];
  let memory: HpaMemory = { recommendations: [], changes: [] };
  let modelMemory: model.Memory = { recommendations: [], added: [], removed: [] };
  let reported: { version?: string; status?: HpaStatus } = {};
  for (const [index, { first, second, podsOff }] of given.syncs.entries()) {
    const values = [first, second].slice(0, metrics.length).map((share) => share && share * pods * TARGET);
    const counts = { replicas, currentReplicas: pods, readyReplicas: 0 };
    const proposals = values.map((value) =>
      value === undefined ? value : propose(value, TARGET, "AverageValue", counts, spec.behavior).replicas,
    );
    const now = began + index * BEAT_MS;
    const step = hpaStep(spec, replicas, proposals, memory, now, DOWN_WINDOW_SECONDS * 1000);
    const scale = { count: replicas, pods, ready: 0 };
    const asks = values.map((value) =>
      value === undefined ? value : model.askedBy(Math.round(value * 1000), TARGET * 1000, true, scale, spec),
    );
    const outcome = model.decide(spec, replicas, asks, modelMemory, now, DOWN_WINDOW_SECONDS);
    modelMemory = model.afterWrite(spec, outcome.memory, replicas, outcome.desired, now);
    const reads = metrics.map((metric) => ({ metric, replica: undefined }));
    const status = statusAfter(
      reported.status,
      { ...outcome, ...scale, reads, rules: spec, at: now, startedAt: now },
      [],
      "",
    );
    // This sync has read the scale already, so only the next sees these pods.
    await setPods((pods = Math.max(1, step.replicas + podsOff)));
    await sleep(now - performance.now());
    answer(values[0]);
    if (metrics[1]) (await nextRead(metrics[1]))(values[1]);
    answer = await nextRead(metrics[0]!);
    // On a machine that stalled, the sync may lie on the other side of a window's edge.
    if (performance.now() - now > BEAT_MS / 2) break;
    expect(await ns.replicas(name), `sync ${index} of ${JSON.stringify(given)}`).toBe(step.replicas);
    const what = `the model's sync ${index} of ${JSON.stringify(given)}`;
    expect(outcome.desired, what).toBe(step.replicas);
    const { metadata, status: real } = await cluster.api<RawHpa & { status: HpaStatus }>("GET", hpaPath);
    // A sync that starts just after another works on an outdated HPA, and its status update is lost.
    if (metadata.resourceVersion !== reported.version) {
      expect(essenceOf(status), what).toEqual(essenceOf(real));
      statusesCompared++;
    }
    reported = { version: metadata.resourceVersion, status: real };
    ({ replicas, memory } = step);
    limits.push(step.limitedBy);
  }
  await cluster.api("DELETE", hpaPath);
  answer(undefined);
  return limits;
}

test("the real controller makes the steps that hpaStep and the simulator work out, for seeded random loads and behavior", async () => {
  await installProvider();
  cluster.startControllers({
    syncSeconds: 0.1,
    downscaleStabilizationSeconds: DOWN_WINDOW_SECONDS,
    workers: 2 * HPAS,
    others: [],
  });
  const ns = await new Namespace(cluster, "shop").open();
  const seed = Number(process.env.FUZZ_SEED ?? 1);
  const limits: (string | undefined)[] = [];
  // A stall ends a run early, so more are made until enough syncs have been compared.
  for (let batch = 0; limits.length < (HPAS * SYNCS) / 2; batch++) {
    const scenes = fc.sample(scene, { seed: seed + batch, numRuns: HPAS, unbiased: true });
    const runs = scenes.map((given, index) =>
      sleep((index * BEAT_MS) / HPAS).then(() => follow(ns, `app-${batch}-${index}`, given)),
    );
    limits.push(...(await Promise.all(runs)).flat());
  }
  console.log(`${limits.length} syncs agreed, and ${statusesCompared} statuses`);
  expect(statusesCompared).toBeGreaterThan(HPAS);
  expect(new Set(limits)).toEqual(new Set([undefined, "failure", "stabilization", "policy", "bounds"]));
}, 600_000);
