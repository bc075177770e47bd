// An early step that the HPA has not read yet, or that a policy still counts.
import { afterEach, expect, test } from "vitest";
import { pass, stopClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";
import { downWindow, HPAS, World } from "./world.ts";

afterEach(stopClock);

const behavior = (rules: Json) => ({ advanced: { horizontalPodAutoscalerConfig: { behavior: rules } } });

async function settled(replicas: number, spec: Json) {
  const setup = { spec: { pollingInterval: 1, minReplicaCount: 1, ...spec }, loads: { a: replicas * 10 } };
  const world = await World.start({ ...setup, replicas, early: true });
  await world.syncHpa();
  await pass(3000);
  return world;
}

async function countAfter(world: World, load: number, ms = 2000) {
  world.loads.a = load;
  await pass(ms);
  return world.replicas;
}

test.each<[string, (world: World) => unknown]>([
  ["a restart of every replica", (world) => world.restart()],
  ["a new HPA", (world) => world.api.delete(HPAS, "keda-hpa-web")],
])("it gets its whole scale-down window after %s", async (_, disturb) => {
  const world = await settled(2, downWindow(120));
  expect([await countAfter(world, 60), await countAfter(world, 20)]).toEqual([6, 6]);
  disturb(world);
  await pass(5000);
  await world.rounds(7);
  expect(world.replicas).toBe(6);
  await world.rounds(3);
  expect(world.replicas).toBe(2);
});

test("no step is made while the HPA is known to be writing, however slowly", async () => {
  const world = await settled(10, downWindow(0));
  const counts: number[] = [];
  world.api.onChange(
    ({ resource }: Json) => void (resource === "deployments" && counts.push(world.replicas)),
  );
  await countAfter(world, 20);
  const sync = world.syncHpa(8000);
  await countAfter(world, 200, 12_000);
  await sync;
  expect(counts).toEqual([2, 20]);
});

test("a step that a slow sync overwrites at the end of its window is made again at once", async () => {
  const world = await settled(10, downWindow(40));
  await countAfter(world, 20);
  await world.rounds(3);
  const sync = world.syncHpa(8000);
  expect(await countAfter(world, 200, 4000)).toBe(20);
  expect(await countAfter(world, 20, 4500)).toBe(20);
  await sync;
  expect(world.events.at(-1)?.note).toMatch(/from 2 to 20: the last early step was undone/);
});

test("after a dip, a policy counts from the count that its period began with", async () => {
  const scaleUp = { policies: [{ type: "Pods", value: 2, periodSeconds: 180 }] };
  const world = await settled(12, behavior({ scaleUp, scaleDown: { stabilizationWindowSeconds: 0 } }));
  await countAfter(world, 20);
  await world.syncHpa();
  await pass(3000);
  expect([world.replicas, await countAfter(world, 300, 8000)]).toEqual([2, 14]);
  await world.rounds(3);
  expect(world.replicas).toBe(14);
});

test.each<[string, (world: World) => Promise<unknown>]>([
  ["a trip to zero", (world) => countAfter(world, 0, 5000)],
  [
    "a pause",
    async (world) => {
      world.annotate("paused-replicas", "1");
      await countAfter(world, 1, 5000);
      world.annotate("paused-replicas", undefined);
    },
  ],
])("it ends with %s", async (_, end) => {
  const world = await settled(4, { minReplicaCount: 0, cooldownPeriod: 1, ...downWindow(120) });
  expect(await countAfter(world, 80)).toBe(8);
  await end(world);
  await countAfter(world, 1);
  await world.rounds(3);
  expect(world.replicas).toBe(1);
});

test("a step within the tolerance stands, though the follower that is read has not seen it land", async () => {
  const world = await settled(11, { maxReplicaCount: 12 });
  const follower = world.startReplica({ leading: false });
  await pass(3000);
  world.watchLagMs.set(follower.name, 20_000);
  expect([await countAfter(world, 200, 2500), await countAfter(world, 100)]).toEqual([12, 12]);
  await world.syncHpa(0, follower.read);
  expect(world.replicas).toBe(12);
});

test("an unread step ends with a scale-down window that an edit has shortened", async () => {
  const world = await settled(2, downWindow(300));
  expect([await countAfter(world, 60), await countAfter(world, 20)]).toEqual([6, 6]);
  world.editSpec(downWindow(0));
  await pass(2000);
  await world.rounds(2);
  expect(world.replicas).toBe(2);
});

test("after a descent, a step's count is no longer allowed past the policy", async () => {
  const scaleUp = { policies: [{ type: "Pods", value: 4, periodSeconds: 120 }] };
  const world = await settled(8, behavior({ scaleUp, scaleDown: { stabilizationWindowSeconds: 0 } }));
  await countAfter(world, 20);
  await world.rounds(7);
  expect(await countAfter(world, 120, 4000)).toBe(12);
  await countAfter(world, 30);
  await world.rounds(2);
  expect(world.replicas).toBe(3);
  await countAfter(world, 120);
  await world.rounds(2);
  // The period now begins at 2.
  expect(world.replicas).toBe(6);
});

test("a step above a maximum that has been lowered since fails no read", async () => {
  const world = await settled(10, { maxReplicaCount: 20 });
  expect([await countAfter(world, 130), await countAfter(world, 10)]).toEqual([13, 13]);
  world.editSpec({ maxReplicaCount: 12 });
  await pass(1000);
  world.scale(12);
  await pass(2000);
  expect(world.replica.read()).toMatchObject({ items: [{ value: "120" }] });
});

test("after a person has undone a step, the next one keeps to the policy, and the HPA counts it", async () => {
  const scaleUp = { policies: [{ type: "Pods", value: 2, periodSeconds: 20 }] };
  const world = await settled(10, behavior({ scaleUp }));
  await pass(20_000);
  expect(await countAfter(world, 200)).toBe(12);
  world.scale(2);
  await pass(25_000);
  await world.syncHpa();
  expect(world.replicas).toBe(4);
});
