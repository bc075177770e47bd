import { afterEach, expect, test } from "vitest";
import { pass, stopClock } from "../kube/clock.ts";
import { World } from "./world.ts";

afterEach(stopClock);

test.each([
  ["in its cooldown", 20_000, false],
  ["at zero", 100_000, false],
  ["at zero, through a restart", 100_000, true],
])("a workload that was paused %s gets a whole cooldown afterwards", async (_, idleMs, restarts) => {
  const world = await World.start({ loads: { a: 20 } });
  world.loads.a = 0;
  await pass(idleMs);
  world.annotate("paused-replicas", "5");
  world.loads.a = 50;
  await pass(300_000);
  world.loads.a = 0;
  world.annotate("paused-replicas", undefined);
  await pass(10_000);
  if (restarts) world.restart();
  await pass(45_000);
  expect(world.replicas).toBe(5);
  await pass(20_000);
  expect(world.replicas).toBe(0);
});

test("a new target that arrives late gets a whole cooldown", async () => {
  const world = await World.start();
  world.editSpec({ scaleTargetRef: { name: "next" } });
  await pass(300_000);
  world.api.create("deployments", {
    metadata: { namespace: "shop", name: "next" },
    spec: { replicas: 3 },
    status: { replicas: 3, readyReplicas: 3 },
  });
  const count = () => world.api.get("deployments", "next").spec.replicas;
  await pass(55_000);
  expect(count()).toBe(3);
  await pass(20_000);
  expect(count()).toBe(0);
});
