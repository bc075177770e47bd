import { afterEach, describe, expect, test } from "vitest";
import { pass, stopClock } from "../kube/clock.ts";
import { downWindow, HPAS, POOL, trigger, World } from "./world.ts";

afterEach(stopClock);

const base = { scaleTargetRef: POOL, pollingInterval: 300, minReplicaCount: 1 };

describe.each(["watched", "polled"] as const)("a kind that is %s", (pools) => {
  test.each(["currentReplicas", "currentReplicasIfHigher"])(
    "keeps a count that was set by hand under a %s fallback",
    async (behavior) => {
      const spec = { ...base, fallback: { failureThreshold: 0, replicas: 1, behavior } };
      const world = await World.start({ spec, pools, replicas: 4, loads: { a: "down" }, remembers: true });
      await world.rounds(2);
      expect(world.condition("Fallback")?.status).toBe("True");
      world.scale(12);
      await pass(100);
      await world.syncHpa();
      await world.rounds(25);
      expect(world.replicas).toBe(12);
    },
  );

  test("descends one scale-down window after a long outage", async () => {
    const world = await World.start({
      spec: base,
      pools,
      replicas: 4,
      loads: { a: "down" },
      remembers: true,
    });
    await world.rounds(25);
    world.loads.a = 10;
    await world.rounds(19);
    expect(world.replicas).toBe(4);
    await world.rounds(5);
    expect(world.replicas).toBe(1);
  });
});

test("a kind's watch ends with its last object", async () => {
  const world = await World.start({ spec: base, pools: "watched" });
  const watches = () => world.api.calls.filter(({ path }) => path.includes("/pools?")).length;
  expect(watches()).toBeGreaterThan(0);
  world.api.delete("scaledobjects", "web");
  await pass(1000);
  world.api.calls.length = 0;
  world.scale(7);
  await pass(120_000);
  expect(world.api.calls.filter(({ path }) => path.includes("/pools"))).toEqual([]);
});

test("a follower tells the HPA of a ScaleProxy nothing that rests on its last poll of the target", async () => {
  const spec = { scaleTargetRef: POOL, pollingInterval: 300 };
  const world = await World.start({ spec, replicas: 8, loads: { a: 80 } });
  const follower = world.startReplica({ leading: false });
  await world.rounds(1);
  world.loads.a = 20;
  await world.rounds(2);
  expect(world.replicas).toBe(2);
  await world.syncHpa(0, follower.read);
  await pass(1000);
  expect(world.replicas).toBe(2);
});

test("after an outage, a polled kind descends no lower than its window's highest ask", async () => {
  const spec = { ...base, ...downWindow(100), pollingInterval: 5 };
  const world = await World.start({
    spec,
    pools: "polled",
    replicas: 8,
    loads: { a: "down" },
    remembers: true,
  });
  await world.rounds(10);
  world.loads.a = 50;
  await world.rounds(5);
  world.loads.a = 10;
  await world.rounds(5);
  expect(world.replicas).toBe(5);
  await world.rounds(8);
  expect(world.replicas).toBe(1);
});

test("a Value fallback aims by the ready pods of a watched kind", async () => {
  const spec = {
    ...base,
    triggers: [trigger("a", { metricType: "Value" })],
    fallback: { failureThreshold: 0, replicas: 8 },
  };
  const world = await World.start({ spec, pools: "watched", replicas: 4, loads: { a: "down" } });
  world.scale(4, { replicas: 4, readyReplicas: 2 });
  await pass(100);
  await world.syncHpa();
  expect(world.replicas).toBe(8);
});

test("a Value keeps a minimum that the HPA lacks, though the count that was polled is outdated", async () => {
  const spec = { ...base, triggers: [trigger("a", { metricType: "Value" })] };
  const world = await World.start({ spec, pools: "polled", replicas: 1 });
  const follower = world.startReplica({ leading: false });
  await pass(1000);
  world.api.faultOf = ({ method, path }) =>
    method !== "GET" && path.includes(HPAS) ? "forbidden" : undefined;
  world.editSpec({ minReplicaCount: 8 });
  await pass(5000);
  world.scale(world.replicas, { replicas: 8, readyReplicas: 0 });
  await world.syncHpa(0, follower.read);
  expect(world.replicas).toBe(8);
});

test("an outage of a polled kind ends, though the load keeps asking for its count", async () => {
  const spec = { ...base, ...downWindow(100), pollingInterval: 5 };
  const world = await World.start({
    spec,
    pools: "polled",
    replicas: 4,
    loads: { a: "down" },
    remembers: true,
  });
  await world.rounds(10);
  for (const load of [38, 28, 38, 28]) {
    world.loads.a = load;
    await world.rounds(3);
  }
  expect([world.replicas, world.replica.read().kind]).toEqual([4, "values"]);
});
