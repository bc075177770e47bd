// Objects that an earlier release or KEDA ran, and that are refused now.
import { afterEach, expect, test } from "vitest";
import { pass, stopClock } from "../kube/clock.ts";
import { trigger, World } from "./world.ts";

afterEach(stopClock);

const sound = trigger("a");
const cron = (more) => ({
  type: "cron",
  metadata: { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "2", ...more },
});

test.each([
  ["activationTreshold", { ...sound, metadata: { ...sound.metadata, activationTreshold: "5" } }],
  ["JST", cron({ timezone: "JST" })],
  ["never comes", cron({ start: "0 8 30 2 *" })],
])("one that is refused for %s keeps its count and its HPA across an upgrade", async (cause, refused) => {
  const world = await World.start({ spec: { minReplicaCount: 0 }, replicas: 5, loads: { a: 50 } });
  await world.rounds(2);
  const { spec } = world.hpa;
  world.editSpec({ triggers: [sound, refused] });
  world.restart();
  world.loads.a = 0;
  await pass(20_000);
  await world.rounds(30);
  expect(world.condition("Ready")).toMatchObject({
    status: "False",
    message: expect.stringContaining(cause),
  });
  expect([world.hpa.spec, world.replicas]).toEqual([spec, 5]);
});
