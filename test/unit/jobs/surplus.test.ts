// The real reconciler, collector and stores on a fake clock, against a kube-apiserver in memory.
import { afterEach, expect, test, vi } from "vitest";
import { jobSpec } from "../../../dev/cluster/manifests.ts";
import { Collector } from "../../../src/collector/collector.ts";
import { Controller } from "../../../src/controller/controller.ts";
import { ScaledJobReconciler } from "../../../src/controller/jobs/scaled-jobs.ts";
import { JobFleet } from "../../../src/fleet/job-fleet.ts";
import { Emitter } from "../../../src/model/emitter.ts";
import { ScaledJobs } from "../../../src/objects/scaled-jobs.ts";
import { Readings } from "../../../src/readings/readings.ts";
import { scalerOf } from "../../../src/scalers/index.ts";
import { prometheus } from "../../../src/scalers/prometheus.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { trigger } from "../controller/world.ts";
import { log, pass, sleep, startClock, stopClock, testSignal } from "../kube/clock.ts";
import { MemoryApi, type Call, type Fault, type Json } from "../kube/memory-api.ts";
import { manifest } from "./scaled-job.ts";

afterEach(stopClock);
const metrics = createMetrics();
const isCreate = ({ method, path }: Call) => method === "POST" && /\/jobs\?(?!dryRun)/.test(path);

function world(spec: Json, loads: Record<string, number>) {
  startClock();
  const api = new MemoryApi();
  api.documents.set("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", { status: { allowed: true } });
  api.create("scaledjobs", manifest(spec));
  vi.spyOn(prometheus, "connect").mockImplementation(({ query }) => ({
    key: query,
    origin: "prometheus",
    timeoutMs: 10_000,
    read: () => sleep(20).then(() => ({ values: [loads[query]!] })),
  }));
  const over = testSignal();

  function replica() {
    const life = new AbortController();
    const signal = AbortSignal.any([life.signal, over]);
    // What a process has sent may land after its death.
    const kube = api.client();
    const terms = new Emitter();
    const leadership = { leading: false, leaseLeftMs: 12_000, onChange: terms.on };
    const scope = { runs: () => true, observing: undefined, onChange() {} };
    const collector = new Collector({ log, metrics, concurrencyPerOrigin: 8 });
    const readings = new Readings({
      collector,
      clock,
      scalerOf,
      surroundings: { partialResult: "hold" },
    } as never);
    const scaledJobs = new ScaledJobs(kube, log);
    const jobFleet = new JobFleet({ scaledJobs, scope, readings, clock });
    const controller = new Controller({ kube, scope, log, metrics, leadership, clock });
    const parts = { kube, log, metrics, scaledJobs, jobFleet, scope, clock, record() {} };
    controller.register(new ScaledJobReconciler({ ...parts, election: leadership }));
    void scaledJobs.run(signal);
    void controller.run(signal);
    const lead = (leading: boolean) => ((leadership.leading = leading), terms.emit());
    return { lead, kill: () => (lead(false), life.abort(), readings.delete("ScaledJob shop/batch")) };
  }

  const unfinished = () => api.list("jobs").filter(({ status }) => !status);
  const finish = ({ metadata }: Json) =>
    api.edit(
      "jobs",
      metadata.name,
      (job) => (job.status = { conditions: [{ type: "Complete", status: "True" }] }),
    );
  const edit = (change: Json) =>
    api.edit("scaledjobs", "batch", (object) => Object.assign(object.spec, change));
  const first = replica();
  first.lead(true);
  return { api, first, replica, unfinished, finish, edit };
}

const STRATEGIES = ["default", "accurate", "eager", "custom"];
const FAULTS: Fault[] = ["refused", "forbidden", "lost", "late"];

test.each(Array.from({ length: 24 }, (_, seed) => seed))(
  "slow watches, refused and lost creates, restarts and new leaders make no surplus and end no Job (seed %i)",
  async (seed) => {
    let state = 7919 * (seed + 1);
    const roll = (sides: number) => (state = (state * 48271) % 2147483647) % sides;
    const strategy = STRATEGIES[seed % 4];
    const scalingStrategy = { strategy, customScalingRunningJobPercentage: "0.5" };
    const { api, first, replica, unfinished, finish, edit } = world(
      { maxReplicaCount: 40, pollingInterval: 1, scalingStrategy, successfulJobsHistoryLimit: 3 },
      { a: 300 },
    );
    // No pod ever starts, so two of the strategies stop at the demand.
    const most = strategy === "default" || strategy === "accurate" ? 30 : 40;
    let peak = 0;
    const create = api.create.bind(api);
    api.create = (resource, object) => {
      const made = create(resource, object);
      peak = Math.max(peak, unfinished().length);
      return made;
    };
    const killed: string[] = [];
    const remove = api.delete.bind(api);
    api.delete = (resource, name) => (
      api.get(resource, name).status || killed.push(name),
      remove(resource, name)
    );

    let [leader, follower] = [first, replica()];
    const handOver = (dies: boolean) => {
      if (dies) leader.kill();
      else leader.lead(false);
      [leader, follower] = [follower, dies ? replica() : leader];
      leader.lead(true);
    };
    api.faultOf = (call) => {
      if (isCreate(call) && roll(40) === 0) setTimeout(handOver, roll(4), roll(2) === 0);
      return roll(isCreate(call) ? 8 : 40) === 0 ? FAULTS[roll(4)] : undefined;
    };
    const moves = [
      () => api.holdWatches("jobs", roll(20_000)),
      () => api.holdWatches("scaledjobs", roll(5000)),
      () => unfinished().slice(0, roll(40)).forEach(finish),
      () => edit({ failedJobsHistoryLimit: roll(100) }),
      () => (leader.lead(false), leader.lead(true)),
      () => undefined,
    ];
    for (let step = 0; step < 30; step++) {
      moves[roll(moves.length)]!();
      await pass(roll(6000));
    }
    api.faultOf = () => undefined;
    await pass(90_000);

    expect(peak).toBeLessThanOrEqual(most);
    expect(killed).toEqual([]);
    expect(unfinished().length).toBeGreaterThanOrEqual(strategy === "eager" ? 30 : most);
    expect(api.list("jobs").length - unfinished().length).toBeLessThanOrEqual(3);
    const generations = unfinished().map(
      ({ metadata }) => metadata.annotations["scaledjob.keda.sh/generation"],
    );
    expect(new Set(generations)).toEqual(new Set([`${api.get("scaledjobs", "batch").metadata.generation}`]));
  },
);

test("creates that a slow webhook holds across a change of leader make no surplus", async () => {
  const { api, first, replica, unfinished } = world({}, { a: 50 });
  api.faultOf = (call) => (isCreate(call) && unfinished().length > 0 ? "held" : undefined);
  await pass(7000);
  expect(api.calls.filter(isCreate)).toHaveLength(5);
  api.faultOf = () => undefined;
  first.lead(false);
  replica().lead(true);
  await pass(60_000);
  expect(unfinished()).toHaveLength(5);
});

test("a poll that changes nothing makes no call", async () => {
  const { api, unfinished } = world({}, { a: 30 });
  await pass(10_000);
  api.calls.length = 0;
  await pass(300_000);
  expect([unfinished().length, api.calls]).toEqual([3, []]);
});

test("a Job that ends is not made again from the value that it was made for", async () => {
  const loads = { a: 30, b: 0 };
  const { api, unfinished, finish } = world(
    { pollingInterval: 30, triggers: [trigger("a"), trigger("b")] },
    loads,
  );
  await pass(50_000);
  loads.a = 0;
  unfinished().forEach(finish);
  await pass(90_000);
  expect(api.list("jobs")).toHaveLength(3);
});

test("a refusal is retried with one Job, ever more rarely, and the status says so", async () => {
  const { api, unfinished } = world({ pollingInterval: 1 }, { a: 500 });
  const ready = () => api.get("scaledjobs", "batch").status.conditions[0];
  api.faultOf = (call) => (isCreate(call) ? "forbidden" : undefined);
  await pass(120_000);
  expect(api.calls.filter(isCreate).length).toBeLessThan(11);
  expect(ready()).toMatchObject({
    status: "False",
    message: expect.stringMatching(/cannot create.*forbidden/),
  });
  api.faultOf = () => undefined;
  await pass(62_000);
  expect([unfinished().length, ready().status]).toEqual([50, "True"]);
});

test.each([
  [undefined, "work:1"],
  ["gradual", "work:1"],
  ["immediate", "work:2"],
  ["default", "work:2"],
])("with the rollout strategy %s, a new template leaves Jobs of %s", async (strategy, image) => {
  const { unfinished, edit } = world({ rollout: { strategy } }, { a: 20 });
  await pass(10_000);
  edit({ jobTargetRef: jobSpec("work:2") });
  await pass(30_000);
  expect(unfinished().map(({ spec }) => spec.template.spec.containers[0].image)).toEqual([image, image]);
});

test("an edit that a slow watch hides, and that takes a new template back, ends no Job", async () => {
  const { api, unfinished, edit } = world({ rollout: { strategy: "immediate" } }, { a: 30 });
  await pass(10_000);
  const before = unfinished().map(({ metadata }) => metadata.uid);
  edit({ jobTargetRef: jobSpec("work:2") });
  await pass(1);
  api.holdWatches("scaledjobs", 20_000);
  edit({ jobTargetRef: jobSpec("work:1") });
  await pass(30_000);
  expect(unfinished().map(({ metadata }) => metadata.uid)).toEqual(before);
});
