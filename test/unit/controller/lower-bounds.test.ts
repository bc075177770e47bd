import { afterEach, expect, test } from "vitest";
import { pass, stopClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";
import { downWindow, trigger, World } from "./world.ts";

afterEach(stopClock);

const atLeast = (value: number) => ({ atLeast: value });
const formula = (formula: string) => ({
  triggers: ["a", "b"].map((name) => trigger(name, { name })),
  advanced: { scalingModifiers: { formula, target: "10" } },
});

test.each<[string, Json]>([
  ["an AverageValue", {}],
  ["a Value", { triggers: [trigger("a", { metricType: "Value" })] }],
  ["a trigger with a fallback", { fallback: { failureThreshold: 0, replicas: 1 } }],
  ["a formula", formula("a + b")],
])("the lower bound of %s lowers nothing, and says why", async (_, spec) => {
  const world = await World.start({ spec, replicas: 6, loads: { a: atLeast(0), b: 0 } });
  await world.rounds(30);
  expect(world.replicas).toBe(6);
  expect(world.condition("Held")?.message).toMatch(/spec\.triggers\[0\] .*warning/);
  expect([world.condition("Ready")?.status, world.condition("Fallback")?.status]).toEqual(["True", "False"]);
  world.loads.a = 0;
  await world.rounds(6);
  expect([world.replicas, world.condition("Held")]).toEqual([0, undefined]);
});

test("a lower bound wakes a workload and raises it", async () => {
  const world = await World.start({ replicas: 0, loads: { a: atLeast(40) } });
  await world.rounds(3);
  expect(world.replicas).toBe(4);
});

test("a lower bound that a formula subtracts raises nothing", async () => {
  const world = await World.start({ spec: formula("a - b"), replicas: 3, loads: { a: 900, b: atLeast(0) } });
  await world.rounds(3);
  expect(world.replicas).toBe(3);
});

test("the scale-down window begins with the first whole value", async () => {
  const spec = { minReplicaCount: 1, ...downWindow(100) };
  const world = await World.start({ spec, replicas: 6, loads: { a: atLeast(10) }, remembers: true });
  await world.rounds(20);
  world.loads.a = 10;
  await world.rounds(6);
  expect(world.replicas).toBe(6);
  await world.rounds(3);
  expect(world.replicas).toBe(1);
});

test.each([false, true])("time under a lower bound is no cooldown (restart: %s)", async (restart) => {
  const world = await World.start({ spec: { pollingInterval: 1 }, loads: { a: 20 } });
  world.loads.a = 0;
  await pass(10_000);
  world.loads.a = atLeast(0);
  await pass(600_000);
  world.loads.a = 0;
  if (restart) world.restart();
  await pass(45_000);
  expect(world.replicas).toBe(2);
  await pass(20_000);
  expect(world.replicas).toBe(0);
});

test.each([12, 100])("a rollout's surge is not added to a count of %d that is held", async (replicas) => {
  for (const loads of [
    { a: atLeast(20), b: 0 },
    { a: 20, b: "down" as const },
  ]) {
    const spec = { maxReplicaCount: 200, triggers: [trigger("a"), trigger("b")], ...downWindow(10) };
    const world = await World.start({ spec, replicas, loads, remembers: true });
    for (let round = 0; round < 8; round++) {
      world.scale(world.replicas, { replicas: world.replicas + 1, readyReplicas: world.replicas });
      await pass(15_000);
      await world.syncHpa();
    }
    expect(world.replicas).toBe(replicas);
    world.replica.kill();
  }
});
