import { afterEach, expect, test, vi } from "vitest";
import { SourceError } from "../../../src/net/errors.ts";
import { external } from "../../../src/scalers/external/index.ts";
import { pass, stopClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";
import { HPAS, POOL, trigger, World } from "./world.ts";

afterEach(stopClock);

const behavior = (rules: Json) => ({ advanced: { horizontalPodAutoscalerConfig: { behavior: rules } } });
const CPU = { type: "cpu", metricType: "Utilization", metadata: { value: "60" } };

test.each<[string, Json[]]>([
  ["threshold", [trigger("b", { metadata: { threshold: "1" } }), trigger("b")]],
  ["type", [trigger("b", { metricType: "Value", metadata: { threshold: "100" } }), trigger("b")]],
  ["order", [trigger("b"), trigger("b", { metadata: { threshold: "100" } })]],
  ["lack of a cpu metric", [trigger("b", { metadata: { threshold: "100" } }), trigger("b"), CPU]],
  ["number of metrics", [trigger("b", { metadata: { threshold: "100" } }), trigger("b"), trigger("a")]],
])("while the HPA still has the old %s, it gets no value", async (_, triggers) => {
  const spec = { triggers: [trigger("a", { metadata: { threshold: "100" } }), trigger("b")] };
  const world = await World.start({ spec, replicas: 8, loads: { a: 800, b: 8 } });
  const follower = world.startReplica({ leading: false });
  world.replica.kill();
  world.replica = follower;
  world.editSpec({ triggers });
  await pass(1000);
  await world.rounds(3);
  expect(world.replicas).toBe(8);
  expect(follower.read()).toMatchObject({ message: expect.stringMatching(/would misread the values/) });
});

const THOUSANDS = { triggers: [trigger("b", { metadata: { threshold: "1000" } })] };

async function withFollower() {
  const world = await World.start({ replicas: 8, loads: { a: 80, b: 8000 } });
  const follower = world.startReplica({ leading: false });
  await pass(1300);
  return { world, follower };
}

test.each<[string, number, (world: World) => void]>([
  ["an edit", 0, (world) => world.editSpec(THOUSANDS)],
  [
    "an object that is made anew",
    0,
    (world) => {
      const spec = { ...world.object.spec, ...THOUSANDS };
      world.api.delete("scaledobjects", "web");
      world.api.create("scaledobjects", { metadata: { namespace: "shop", name: "web" }, spec });
    },
  ],
  [
    "an edit that a new leader made before it joined",
    4000,
    (world) => {
      world.restart();
      world.editSpec(THOUSANDS);
    },
  ],
])("a follower whose watches lag behind %s gives no value in its old meaning", async (_, joinMs, edit) => {
  const { world, follower } = await withFollower();
  world.watchLagMs.set(follower.name, 60_000);
  edit(world);
  while (world.api.list(HPAS)[0]?.spec.metrics[0].external.target.averageValue !== "1000") await pass(1);
  await pass(joinMs);
  await world.syncHpa(0, follower.read);
  expect(world.replicas).toBe(8);
  await pass(70_000);
  expect(follower.read()).toMatchObject({ items: [{ value: "8000" }] });
});

test.each([
  ["b", "1000", "unavailable"],
  ["a", "5", "values"],
])(
  "just after an edit to query %s and threshold %s, a sync that may have the old one gets %s",
  async (query, threshold, kind) => {
    const { world } = await withFollower();
    world.editSpec({ triggers: [trigger(query, { metadata: { threshold } })] });
    await pass(1000);
    expect([world.hpa.spec.metrics[0].external.target.averageValue, world.replica.read().kind]).toEqual([
      threshold,
      kind,
    ]);
    await pass(10_000);
    expect(world.replica.read().kind).toBe("values");
  },
);

test("a pause of scaling out keeps a minimum that the HPA lacks", async () => {
  const world = await World.start({ replicas: 1, loads: { a: 5 }, spec: { minReplicaCount: 1 } });
  world.api.faultOf = ({ method, path }) =>
    method !== "GET" && path.includes(HPAS) ? "forbidden" : undefined;
  world.editSpec({ minReplicaCount: 8 });
  await pass(2000);
  await world.syncHpa();
  world.annotate("paused-scale-out", "true");
  await pass(2000);
  await world.syncHpa();
  expect(world.replicas).toBe(8);
});

test("word of an edit does not hold up a later object of that name", async () => {
  const { world, follower } = await withFollower();
  const { metadata, spec } = world.object;
  world.api.delete("scaledobjects", "web");
  world.api.create("scaledobjects", { metadata: { namespace: "shop", name: "web" }, spec });
  await pass(5000);
  const edit = { uid: metadata.uid, createdAtWallMs: Date.parse(metadata.creationTimestamp), generation: 9 };
  void world.replica.peers.publish("edit shop/web", edit);
  await pass(100);
  expect(follower.read().kind).toBe("values");
});

test("a follower serves an object again after a restore has undone its edit", async () => {
  const { world, follower } = await withFollower();
  const [object, hpa] = structuredClone([world.object, world.hpa]);
  world.editSpec(THOUSANDS);
  await pass(3000);
  world.api.edit("scaledobjects", "web", (one: Json) => {
    one.spec = object.spec;
    one.metadata.generation = object.metadata.generation - 1;
  });
  world.api.edit(HPAS, "keda-hpa-web", (one: Json) => (one.spec = hpa.spec));
  await pass(310_000);
  expect(world.object.metadata.generation).toBe(object.metadata.generation);
  expect(follower.read()).toMatchObject({ items: [{ value: "80" }] });
});

test.each(["AverageValue", "Value"])(
  "a long outage restarts the scale-down window of a %s",
  async (metricType) => {
    const spec = {
      ...behavior({ scaleDown: { stabilizationWindowSeconds: 100 } }),
      minReplicaCount: 1,
      triggers: [trigger("a", { metricType })],
    };
    const world = await World.start({ spec, replicas: 4, loads: { a: "down" }, remembers: true });
    await world.rounds(10);
    // A new replica learns of the outage from the HPA.
    world.loads.a = 1;
    world.restart();
    await pass(1000);
    await world.rounds(7);
    expect(world.replicas).toBe(4);
    await world.rounds(1);
    expect(world.replicas).toBe(1);
  },
);

test("after a long outage, a new replica tells the HPA nothing until it knows the target's count", async () => {
  const spec = { scaleTargetRef: POOL, minReplicaCount: 1 };
  const world = await World.start({ spec, replicas: 4, loads: { a: "down" }, remembers: true });
  await world.rounds(25);
  world.loads.a = 1;
  world.api.faultOf = ({ path }) => (path.endsWith("/scale") ? "late" : undefined);
  world.restart();
  await pass(1000);
  await world.syncHpa();
  world.api.faultOf = () => undefined;
  await world.rounds(3);
  expect(world.replicas).toBe(4);
});

test("a fallback keeps the count that a polled target has now, not that of its last poll", async () => {
  const fallback = { failureThreshold: 1, replicas: 0, behavior: "currentReplicas" };
  const spec = { scaleTargetRef: POOL, pollingInterval: 300, fallback };
  const world = await World.start({ spec, loads: { a: 80 } });
  const follower = world.startReplica({ leading: false });
  await pass(1000);
  await world.rounds(1);
  world.loads.a = "down";
  await pass(45_000);
  await world.syncHpa(0, follower.read);
  await pass(1000);
  expect([world.condition("Fallback")?.status, world.replicas]).toEqual(["True", 8]);
});

test("a flaky source does not pin a peak", async () => {
  const spec = {
    ...behavior({ scaleDown: { stabilizationWindowSeconds: 100 } }),
    minReplicaCount: 1,
    pollingInterval: 1,
  };
  const world = await World.start({ spec, replicas: 4, loads: { a: 1 }, remembers: true });
  for (let round = 0; round < 10; round++) {
    world.loads.a = round % 2 ? "down" : 1;
    await world.rounds(1);
  }
  expect(world.replicas).toBe(1);
});

test.each(["currentReplicas", "static"])(
  "a %s fallback keeps its count through a surge within the HPA's own tolerance",
  async (kind) => {
    const tolerance = { tolerance: "0.3" };
    const spec = {
      ...behavior({ scaleUp: tolerance, scaleDown: tolerance }),
      fallback: { failureThreshold: 0, replicas: 8, behavior: kind },
    };
    const world = await World.start({ spec, replicas: 8, loads: { a: "down" } });
    world.scale(8, { replicas: 10, readyReplicas: 8 });
    await pass(100);
    await world.syncHpa();
    expect([world.condition("Fallback")?.status, world.replicas]).toEqual(["True", 8]);
  },
);

test.each([12, 10])(
  "a cron trigger and a fallback each get from 11 to %d, inside the tolerance",
  async (count) => {
    const metadata = { timezone: "UTC", start: "0 0 * * *", end: "0 23 * * *", desiredReplicas: `${count}` };
    for (const spec of [
      { triggers: [{ type: "cron", metadata }] },
      { fallback: { failureThreshold: 0, replicas: count } },
    ]) {
      const world = await World.start({
        spec,
        replicas: 11,
        loads: { a: "down" },
        early: true,
        remembers: false,
      });
      await world.rounds(4);
      expect(world.replicas).toBe(count);
      world.replica.kill();
    }
  },
);

test("an HPA that saw 11 pods just before the twelfth came is not told a value that keeps 11", async () => {
  const metadata = { timezone: "UTC", start: "0 0 * * *", end: "0 23 * * *", desiredReplicas: "12" };
  const world = await World.start({ spec: { triggers: [{ type: "cron", metadata }] }, replicas: 12 });
  const read = () => world.replica.read(world.hpa.spec.metrics[0].external.metric.name).kind;
  world.scale(12, { replicas: 11, readyReplicas: 11 });
  await pass(5000);
  world.scale(12);
  await pass(100);
  expect(read()).toBe("unavailable");
  await pass(2000);
  expect(read()).toBe("values");
});

test("a lower idle count with a longer cooldown wakes nothing", async () => {
  const world = await World.start({
    spec: { idleReplicaCount: 2, minReplicaCount: 5, cooldownPeriod: 1 },
    loads: { a: 10 },
  });
  await world.rounds(1);
  world.loads.a = 0;
  await world.rounds(3);
  expect(world.replicas).toBe(2);
  world.editSpec({ idleReplicaCount: 1, cooldownPeriod: 600 });
  await world.rounds(5);
  expect(world.replicas).toBe(2);
  await world.rounds(40);
  expect(world.replicas).toBe(1);
});

test("failures count at the object's own pace, however often its query is run", async () => {
  const spec = { pollingInterval: 30, fallback: { failureThreshold: 3, replicas: 2 } };
  const world = await World.start({ spec, replicas: 8, loads: { a: 80 } });
  const eager = { scaleTargetRef: { name: "cart" }, pollingInterval: 1, triggers: [trigger("a")] };
  world.api.create("scaledobjects", { metadata: { namespace: "shop", name: "cart" }, spec: eager });
  world.loads.a = "down";
  await pass(43_000);
  expect([world.queries > 30, world.condition("Fallback")?.status]).toEqual([true, "False"]);
  await pass(6000);
  expect(world.condition("Fallback")?.status).toBe("True");
});

test("edits during an outage do not hasten a fallback", async () => {
  const spec = { pollingInterval: 30, fallback: { failureThreshold: 3, replicas: 2 } };
  const world = await World.start({ spec, replicas: 8, loads: { a: 80 } });
  world.loads.a = "down";
  for (let edit = 0; edit < 6; edit++) {
    world.editSpec({ maxReplicaCount: 20 + edit });
    await pass(1000);
  }
  expect(world.condition("Fallback")?.status).toBe("False");
});

test("a fallback that has ended does not return at the first failure, though the status still has it", async () => {
  const spec = { pollingInterval: 15, fallback: { failureThreshold: 3, replicas: 2 } };
  const world = await World.start({ spec, replicas: 8, loads: { a: 80 } });
  world.loads.a = "down";
  await world.rounds(8);
  expect(world.replicas).toBe(2);
  world.api.faultOf = ({ path }) => (/scaledobjects.*status$/.test(path) ? "forbidden" : undefined);
  world.loads.a = 80;
  await world.rounds(4);
  expect([world.replicas, world.condition("Fallback")?.status]).toEqual([8, "True"]);
  world.loads.a = "down";
  await world.rounds(2);
  expect(world.replicas).toBe(8);
  await world.rounds(4);
  expect(world.replicas).toBe(2);
});

test("the leader tells apart the reads at a follower of objects that share a query", async () => {
  const world = await World.start({ loads: { a: 20 } });
  const spec = { ...world.object.spec, scaleTargetRef: { name: "cart" } };
  world.api.create("scaledobjects", { metadata: { namespace: "shop", name: "cart" }, spec });
  const { collector } = world.replica;
  const follower = world.startReplica({ leading: false });
  const read = { namespace: "shop", metric: "s0-prometheus", selector: "", reader: "anyone" };
  for (let turn = 0; turn < 8; turn++) {
    await pass(7500);
    follower.reader.read({ ...read, objectName: turn % 2 ? "web" : "cart" });
  }
  expect(collector.roundMs).toBeCloseTo(15_000, -2);
});

function externalScaler(state: { down: boolean; target: number }) {
  const answer = <T>(value: T) =>
    state.down ? Promise.reject(new SourceError("rejected", "it is down")) : Promise.resolve(value);
  vi.spyOn(external, "connect").mockReturnValue({
    key: "scaler",
    origin: "scaler",
    timeoutMs: 1000,
    describe: () => answer([{ name: "jobs", target: state.target }]),
    read: () => answer({ values: [20], active: true }),
  });
  return { type: "external", metadata: { scalerAddress: "scaler.test:9000" } };
}

test("an external scaler that is down from the start falls back, and its new target arrives in a minute", async () => {
  const state = { down: true, target: 10 };
  const world = await World.start({
    spec: { triggers: [externalScaler(state)], fallback: { failureThreshold: 1, replicas: 6 } },
  });
  await world.rounds(2);
  expect(world.replicas).toBe(6);
  state.down = false;
  await world.rounds(2);
  expect([world.replicas, world.hpa.spec.metrics[0].external.metric.name]).toEqual([2, "s0-jobs"]);
  state.target = 5;
  await world.rounds(5);
  expect(world.replicas).toBe(4);

  state.down = true;
  const { spec } = world.hpa;
  world.restart();
  await world.rounds(3);
  expect([world.replicas, world.hpa.spec]).toEqual([6, spec]);
});

test("beside an external scaler that is down, a sibling scales up and not down", async () => {
  const spec = { triggers: [externalScaler({ down: true, target: 10 }), trigger("a")] };
  const world = await World.start({ spec, loads: { a: 40 } });
  await world.rounds(1);
  world.loads.a = 10;
  await world.rounds(3);
  expect(world.replicas).toBe(4);
});

const HUNG = {
  key: "hung",
  origin: "scaler",
  timeoutMs: 60_000,
  describe: async () => [{ name: "jobs", target: 1 }],
  read: () => new Promise<never>(() => {}),
};

test("an HPA's new metrics wait a moment for their first values, but not for a source that hangs", async () => {
  const world = await World.start({ loads: { a: 20 } });
  const scaler = externalScaler({ down: false, target: 10 });
  vi.mocked(external.connect!).mockReturnValue(HUNG);
  const names = () =>
    world.api.get(HPAS, "keda-hpa-web").spec.metrics.map((it: Json) => it.external.metric.name);
  world.editSpec({ triggers: [trigger("a"), scaler] });
  await pass(1000);
  expect(names()).toEqual(["s0-prometheus"]);
  await pass(1000);
  expect(names()).toEqual(["s0-prometheus", "s1-jobs"]);
});

test("a wake does not wait with the HPA for a first value", async () => {
  const world = await World.start({ replicas: 0 });
  const scaler = externalScaler({ down: false, target: 10 });
  vi.mocked(external.connect!).mockReturnValue(HUNG);
  world.editSpec({ minReplicaCount: 3, triggers: [trigger("a"), scaler] });
  await pass(200);
  expect(world.api.get("deployments", "web").spec.replicas).toBe(3);
  expect(world.api.get(HPAS, "keda-hpa-web").spec.metrics).toHaveLength(1);
});

test.each([
  ["paused", "true", 9],
  ["paused-replicas", "4", 4],
])(
  "an object with %s that gets another target while nobody leads does not keep the old one's count",
  async (key, value, replicas) => {
    const spec = { advanced: { restoreToOriginalReplicaCount: true } };
    const world = await World.start({ spec, annotations: { [`autoscaling.keda.sh/${key}`]: value } });
    await pass(3000);
    expect(world.object.status.originalReplicaCount).toBe(2);
    world.replica.kill();
    world.api.create("deployments", { metadata: { namespace: "shop", name: "api" }, spec: { replicas: 9 } });
    world.editSpec({ scaleTargetRef: { name: "api" } });
    world.restart();
    await pass(5000);
    expect(world.object.status.originalReplicaCount).toBe(9);
    expect(world.api.get("deployments", "api").spec.replicas).toBe(replicas);
  },
);

test("control characters reach no condition", async () => {
  const world = await World.start({ spec: { scaleTargetRef: { name: "a\u001b[2J\u009bb" } } });
  expect(world.condition("Ready")?.message).toContain("a\\u001b[2J\\u009bb");
});
