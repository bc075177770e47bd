import { expect } from "vitest";
import { eventually, sleep, stays } from "../../support/stage.ts";
import { cluster, test } from "../stages/incidents.ts";

const annotated = (key: string, value: string) => ({
  annotations: { [`autoscaling.keda.sh/${key}`]: value },
});
const TO_ZERO = { minReplicaCount: 0, cooldownPeriod: 0 };

test.concurrent(
  "a pause that is toggled quickly lands, and is reported only once it is true",
  async ({ ns }) => {
    await ns.app("web", { replicas: 2, load: 20 });
    await ns.reports("web", "Active", "True");
    for (const gapMs of [0, 15, 35, 70, 150]) {
      for (const count of ["0", null, "4", null, "0"]) {
        await ns.annotate("web", "paused-replicas", count);
        await sleep(gapMs);
      }
      await ns.reports("web", "Paused", "True", { message: /at 0 replicas/, everyMs: 20 });
      expect([await ns.replicas("web"), await ns.findHpa("web")]).toEqual([0, undefined]);
      await ns.annotate("web", "paused-replicas", null);
      await ns.reports("web", "Paused", "False");
      await ns.scalesTo("web", 2);
    }
  },
);

test.concurrent(
  "paused-replicas holds a count outside the bounds, against other writers too",
  async ({ ns }) => {
    await ns.app("web", { load: 20, spec: { maxReplicaCount: 2 }, metadata: annotated("paused", "false") });
    await ns.scalesTo("web", 2);
    await ns.annotate("web", "paused-replicas", "3");
    await cluster.kubectl([
      "wait",
      "scaledobject/web",
      "-n",
      ns.name,
      "--for=jsonpath={.status.pausedReplicaCount}=3",
    ]);
    expect(await ns.condition("web", "Paused")).toMatchObject({ status: "True" });
    expect([await ns.replicas("web"), await ns.metric("web")]).toEqual([3, undefined]);
    const asked = ns.queries("web").length;
    await ns.scale("web", 1);
    await ns.scalesTo("web", 3);
    await stays(() => expect(ns.queries("web")).toHaveLength(asked), { seconds: 3 });

    await ns.annotate("web", "paused-replicas", null);
    await ns.scalesTo("web", 2);
    expect((await ns.object("web")).status).not.toHaveProperty("pausedReplicaCount");
    await ns.event("web", "ScaledObjectPaused");
    await ns.event("web", "ScaledObjectUnpaused");
  },
);

test.concurrent("paused leaves the count to whoever sets it", async ({ ns }) => {
  await ns.app("web", { replicas: 2, load: 20 });
  await ns.hpa("web");
  await ns.annotate("web", "paused", "true");
  await ns.reports("web", "Paused", "True");
  expect([await ns.replicas("web"), await ns.findHpa("web")]).toEqual([2, undefined]);
  await ns.scale("web", 0);
  await ns.staysAt("web", 0);
  await ns.annotate("web", "paused", "false");
  await ns.scalesTo("web", 2);
});

test.concurrent("paused-scale-in stops both the HPA's descent and the step to zero", async ({ ns }) => {
  await ns.app("web", { load: 30, spec: TO_ZERO, metadata: annotated("paused-scale-in", "true") });
  await ns.scalesTo("web", 3);
  await ns.reports("web", "Paused", "True");
  ns.load("web", 0);
  await ns.reports("web", "Active", "False");
  await ns.staysAt("web", 3, { seconds: 6 });
  await ns.annotate("web", "paused-scale-in", null);
  await ns.scalesTo("web", 0);
  expect((await ns.hpa("web")).spec).not.toHaveProperty("behavior");
});

test.concurrent("paused-scale-out stops growth and waking, even a forced one", async ({ ns }) => {
  await ns.app("web", {
    replicas: 3,
    load: 20,
    spec: TO_ZERO,
    metadata: annotated("paused-scale-out", "true"),
  });
  await ns.scalesTo("web", 2);
  await ns.reports("web", "Paused", "True");
  ns.load("web", 40);
  await ns.staysAt("web", 2, { seconds: 6 });
  ns.load("web", 0);
  // Until the HPA has seen the zero, a sync in flight may still write a count of its own.
  await ns.reports("web", "HPAActive", "True", { reason: "ScalingDisabled" });
  ns.load("web", 20);
  await ns.annotate("web", "force-activation", "true");
  await ns.staysAt("web", 0);
  await ns.annotate("web", "paused-scale-out", null);
  await ns.scalesTo("web", 2);
});

test.concurrent("force-activation keeps an idle workload awake until it is removed", async ({ ns }) => {
  await ns.app("web", { replicas: 0, spec: TO_ZERO });
  await ns.reports("web", "Active", "False");
  await ns.annotate("web", "force-activation", "true");
  await ns.scalesTo("web", 1);
  await ns.staysAt("web", 1);
  await ns.annotate("web", "force-activation", null);
  await ns.scalesTo("web", 0);
});

test.concurrent("text that is no count is reported, and neither starts nor ends a pause", async ({ ns }) => {
  await ns.app("running", { load: 10 });
  await ns.app("held", { load: 30, metadata: annotated("paused-replicas", "2") });
  await ns.hpa("running");
  await ns.reports("held", "Paused", "True");
  for (const name of ["running", "held"]) {
    const reply = await cluster.send("PATCH", ns.objectPath(name), {
      metadata: annotated("paused-replicas", "two"),
    });
    expect(String(reply.headers.warning)).toContain("no replica count");
    await ns.reports(name, "Ready", "False", { message: /paused-replicas is "two"/ });
  }
  ns.load("running", 30);
  await Promise.all([ns.scalesTo("running", 3), ns.staysAt("held", 2)]);
  expect(await ns.findHpa("held")).toBeUndefined();
  expect(await ns.condition("running", "Paused")).toMatchObject({ status: "False" });
});

test.concurrent("deletion restores the original count only where that is asked for", async ({ ns }) => {
  const spec = { advanced: { restoreToOriginalReplicaCount: true } };
  await ns.app("restored", { replicas: 2, load: 40, spec });
  await ns.app("left", { replicas: 2, load: 40 });
  await Promise.all([ns.scalesTo("restored", 4), ns.scalesTo("left", 4)]);
  expect((await ns.object("left")).metadata).not.toHaveProperty("finalizers");
  for (const name of ["restored", "left"]) {
    await ns.deleteObject(name);
    await ns.gone(ns.objectPath(name));
  }
  await Promise.all([ns.staysAt("restored", 2), ns.staysAt("left", 4)]);
});

test.concurrent("a restore whose target is gone does not hold up the deletion", async ({ ns }) => {
  await ns.app("web", { spec: { advanced: { restoreToOriginalReplicaCount: true } } });
  await eventually(async () => expect((await ns.object("web")).status?.originalReplicaCount).toBe(1));
  await cluster.api("DELETE", ns.deploymentPath("web"));
  await ns.deleteObject("web");
  await ns.gone(ns.objectPath("web"));
});
