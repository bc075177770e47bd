// Replicas of the real `assemble` on a fake clock, against a kube-apiserver in memory.
import { afterEach, expect, test } from "vitest";
import { jobSpec } from "../../../dev/cluster/manifests.ts";
import { Installation } from "../../../dev/sim/cluster/installation.ts";
import { ScriptedNetwork, vectorReply } from "../../../dev/sim/cluster/network.ts";
import { clientOf, freeLease, trigger } from "../controller/world.ts";
import { log, pass, sleep, startClock, stopClock } from "../kube/clock.ts";
import { MemoryApi, type Call, type Fault, type Json } from "../kube/memory-api.ts";
import { manifest } from "./scaled-job.ts";

afterEach(stopClock);
const isCreate = ({ method, path }: Call) => method === "POST" && /\/jobs\?(?!dryRun)/.test(path);

function world(spec: Json, loads: Record<string, number>) {
  startClock();
  const [api, own] = [new MemoryApi(), new MemoryApi()];
  const installation = new Installation(own);
  api.create("scaledjobs", manifest(spec));
  const network = new ScriptedNetwork((query) => sleep(20).then(() => vectorReply(loads[query])));
  const onFatal = (error: unknown) => Promise.reject(error);
  const replicas: ReturnType<typeof replica>[] = [];

  function replica() {
    const [name, life] = [`upbeat-${replicas.length}`, new AbortController()];
    // What a process has sent may land after its death.
    const kube = clientOf(own, api, name, life.signal);
    const started = installation.start({ name, kube, network, log, onFatal });
    return { ...started, kill: () => (life.abort(), started.end(), freeLease(own, name)) };
  }
  const addReplica = () => void replicas.push(replica());

  /** The leader dies or resigns, and a new replica takes its place. */
  function handOver(dies: boolean) {
    const leader = replicas.findLast(({ parts }) => parts.election.leading);
    if (!leader) return;
    if (dies) leader.kill();
    else leader.resign();
    addReplica();
  }

  /** The leader's term ends, and any replica may begin the next. */
  function withholdLease() {
    const until = performance.now() + 13_000;
    own.faultOf = ({ path }) =>
      path.includes("/leases") && performance.now() < until ? "refused" : undefined;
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
  addReplica();
  return { api, addReplica, handOver, withholdLease, unfinished, finish, edit };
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
    const { api, addReplica, handOver, withholdLease, unfinished, finish, edit } = world(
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

    addReplica();
    api.faultOf = (call) => {
      if (isCreate(call) && roll(40) === 0) setTimeout(handOver, roll(4), roll(2) === 0);
      return roll(isCreate(call) ? 8 : 40) === 0 ? FAULTS[roll(4)] : undefined;
    };
    const moves = [
      () => api.holdWatches("jobs", roll(20_000)),
      () => api.holdWatches("scaledjobs", roll(5000)),
      () => unfinished().slice(0, roll(40)).forEach(finish),
      () => edit({ failedJobsHistoryLimit: roll(100) }),
      withholdLease,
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
  const { api, handOver, unfinished } = world({}, { a: 50 });
  api.faultOf = (call) => (isCreate(call) && unfinished().length > 0 ? "held" : undefined);
  await pass(7000);
  expect(api.calls.filter(isCreate)).toHaveLength(5);
  api.faultOf = () => undefined;
  handOver(false);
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

test("creates that a full quota refuses do not put off a rollout", async () => {
  const spec = { pollingInterval: 1, rollout: { strategy: "immediate" } };
  const { api, unfinished, edit } = world(spec, { a: 50 });
  api.faultOf = (call) => (isCreate(call) && unfinished().length > 0 ? "forbidden" : undefined);
  await pass(20_000);
  edit({ jobTargetRef: jobSpec("work:2") });
  await pass(500);
  expect(unfinished().map(({ spec }) => spec.template.spec.containers[0].image)).not.toContain("work:1");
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
