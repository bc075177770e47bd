// The main job: a ScaledObject becomes an HPA, which scales on values that it never waits for.
import { expect } from "vitest";
import { stage } from "../support/stage.ts";
import { activation } from "./subjects/activation.ts";
import { hpaUpkeep } from "./subjects/hpa-upkeep.ts";
import { jobs } from "./subjects/jobs.ts";
import { reads } from "./subjects/reads.ts";
import { schedules, schedulesWhileDown } from "./subjects/schedules.ts";

const staged = await stage({ flags: ["--shutdown-delay=0"] });
const { test, upbeat } = staged;

activation(staged);
reads(staged);
hpaUpkeep(staged);
jobs(staged);
schedules(staged);
schedulesWhileDown(staged);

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
