// The main job: a ScaledObject becomes an HPA, which scales on values that it never waits for.
import { expect } from "vitest";
import { test, upbeat } from "./stages/core.ts";
import "./subjects/activation.test.ts";
import "./subjects/reads.test.ts";
import "./subjects/hpa-upkeep.test.ts";
import "./subjects/jobs.test.ts";
import "./subjects/schedules.test.ts";

test("an invalid edit that admission missed keeps its HPA and count, and disturbs no other", async ({
  ns,
}) => {
  await ns.app("broken", { replicas: 3, load: 30, spec: { minReplicaCount: 0, cooldownPeriod: 0 } });
  await ns.app("neighbour", { load: 10 });
  await ns.reports("broken", "Active", "True");
  const before = await ns.hpa("broken");

  await upbeat.stop();
  const triggers = [ns.trigger("broken", { threshold: "plenty" })];
  await ns.patch("broken", { spec: { maxReplicaCount: 2, triggers } });
  ns.load("broken", 0);
  await upbeat.start();

  const message = /triggers\[0\].*threshold.*must be a number/;
  await ns.reports("broken", "Ready", "False", { reason: "ScaledObjectCheckFailed", message });
  expect((await ns.event("broken", "ScaledObjectCheckFailed")).note).toMatch(message);
  ns.load("neighbour", 20);
  await Promise.all([ns.scalesTo("neighbour", 2), ns.staysAt("broken", 3)]);
  expect(await ns.hpa("broken")).toMatchObject({ metadata: { uid: before.metadata.uid }, spec: before.spec });

  ns.load("broken", 20);
  await ns.patch("broken", { spec: { maxReplicaCount: 5, triggers: [ns.trigger("broken")] } });
  await ns.reports("broken", "Ready", "True");
  await ns.scalesTo("broken", 2);
});
