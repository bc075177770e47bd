// Replays of what went wrong for users of other autoscalers: stuck pauses, drowned edits and unreachable targets.
import { expect } from "vitest";
import { eventually, isWrite, sleep, UPBEAT_USER } from "../support/stage.ts";
import { cluster, namespace, test, upbeat } from "./stages/incidents.ts";
import "./subjects/pausing.test.ts";
import "./subjects/targets.test.ts";

const callsIn = async (namespace: string, since: number) =>
  (await cluster.audit(since)).filter((call) => call.user === UPBEAT_USER && call.namespace === namespace);

test.concurrent("polls, changing values and HPA status updates cost no API call", async ({ ns }) => {
  await ns.app("web", { replicas: 3, load: () => 29 + Math.random() });
  await ns.reports("web", "Active", "True");
  await ns.reports("web", "HPAActive", "True", { reason: "HPAActive" });
  await ns.event("web", "ScaledObjectReady");

  const [since, polls] = [Date.now() + 1, ns.queries("web").length];
  for (let second = 0; second < 50; second++) {
    const status = { lastScaleTime: new Date(second * 1000).toISOString() };
    await cluster.api("PATCH", `${ns.hpaPath("web")}/status`, { status });
  }
  await eventually(() => expect(ns.queries("web").length).toBeGreaterThan(polls + 5));
  expect(await callsIn(ns.name, since)).toEqual([]);

  await ns.patch("web", { spec: { maxReplicaCount: 8 } });
  await eventually(async () =>
    expect(await callsIn(ns.name, since)).toMatchObject([{ verb: "patch", name: "keda-hpa-web" }]),
  );
});

test("a restart does what was asked meanwhile, and leaves settled objects and cooldowns alone", async ({
  ns,
}) => {
  const quiet = await namespace();
  await quiet.app("steady", { replicas: 2, load: 20 });
  await quiet.app("cooling", { load: 10, spec: { minReplicaCount: 0, cooldownPeriod: 3600 } });
  await ns.app("edited", { load: 10 });
  await ns.app("paused", { load: 10 });
  await ns.app("asleep", { replicas: 0, spec: { minReplicaCount: 0 } });
  await ns.app("deleted", { load: 30, spec: { advanced: { restoreToOriginalReplicaCount: true } } });
  await ns.scalesTo("deleted", 3);
  await quiet.reports("cooling", "Active", "True");
  quiet.load("cooling", 0);
  await quiet.reports("cooling", "Active", "False", { reason: "ScalerCooldown" });

  await upbeat.stop();
  const since = Date.now();
  await ns.patch("edited", { spec: { maxReplicaCount: 6 } });
  await ns.annotate("paused", "paused-replicas", "0");
  await ns.deleteObject("deleted");
  ns.load("asleep", 10);
  await upbeat.start();

  await eventually(async () => expect((await ns.hpa("edited")).spec.maxReplicas).toBe(6));
  await Promise.all([ns.scalesTo("paused", 0), ns.scalesTo("asleep", 1), ns.scalesTo("deleted", 1)]);
  await sleep(3000);
  expect([await quiet.replicas("steady"), await quiet.replicas("cooling")]).toEqual([2, 1]);
  // The HPA's reads failed while nobody served them, and the status reports that.
  const writes = (await callsIn(quiet.name, since)).filter(isWrite);
  expect(writes.filter(({ subresource }) => subresource !== "status")).toEqual([]);
});
