import { afterEach, describe, expect, test, vi } from "vitest";
import { pass, startClock, stopClock } from "../kube/clock.ts";
import type { Call, Fault, Json } from "../kube/memory-api.ts";
import { HPAS, POOL, trigger, World } from "./world.ts";

afterEach(stopClock);

const busy = (spec = {}) => World.start({ spec, loads: { a: 50, b: 50 } });
const writesTo = (part: string, fault: Fault) => (call: Call) =>
  call.method !== "GET" && call.path.includes(part) ? fault : undefined;

function addNext(world: World) {
  world.api.create("deployments", { metadata: { namespace: "shop", name: "next" }, spec: { replicas: 20 } });
}
const countOfNext = (world: World) => world.api.get("deployments", "next").spec.replicas;

function addPlainHpa(world: World, name = "web") {
  const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name };
  world.api.create(HPAS, { metadata: { namespace: "shop", name: "plain" }, spec: { scaleTargetRef } });
}

/** The workload has a plain HPA before the object is first seen. */
async function latecomer(spec = {}) {
  startClock();
  const world = new World({ spec, loads: { a: 50 } });
  addPlainHpa(world);
  world.replica = world.startReplica();
  await pass(2000);
  expect(world.condition("Ready")?.message).toMatch(/already scaled by HPA plain/);
  return world;
}

describe("pausing", () => {
  test("an object that is refused for another's HPA sets no count until that HPA is gone", async () => {
    const world = await latecomer();
    world.annotate("paused-replicas", "1");
    await pass(5000);
    expect([world.replicas, world.condition("Paused")?.status]).toEqual([2, "False"]);
    world.api.delete(HPAS, "plain");
    await pass(5000);
    expect([world.replicas, world.condition("Paused")?.status]).toEqual([1, "True"]);
  });

  test("an HPA that came later does not stop a pause", async () => {
    const world = await busy();
    addPlainHpa(world);
    world.annotate("paused-replicas", "0");
    await pass(5000);
    expect([world.replicas, world.condition("Paused")?.status]).toEqual([0, "True"]);
  });

  test("an HPA that came later does not end the pause of an object that never ran", async () => {
    const world = await World.start({ annotations: { "autoscaling.keda.sh/paused-replicas": "1" } });
    await pass(5000);
    addPlainHpa(world);
    world.scale(7);
    await pass(5000);
    expect([world.replicas, world.condition("Paused")?.status]).toEqual([1, "True"]);
  });

  test("an HPA that is yet to be taken over keeps its count until it has been", async () => {
    startClock();
    const world = new World({
      replicas: 8,
      loads: { a: 80 },
      annotations: {
        "scaledobject.keda.sh/transfer-hpa-ownership": "true",
        "autoscaling.keda.sh/paused-replicas": "1",
      },
      spec: { advanced: { horizontalPodAutoscalerConfig: { name: "plain" } } },
    });
    addPlainHpa(world);
    world.replica = world.startReplica();
    await pass(5000);
    expect([world.replicas, world.condition("Paused")?.status]).toEqual([8, "False"]);
    expect(world.condition("Ready")?.message).toMatch(/paused-replicas: the HPA "plain" already scales/);
    world.annotate("paused-replicas", undefined);
    await pass(5000);
    world.annotate("paused-replicas", "1");
    await pass(5000);
    expect([world.replicas, world.condition("Paused")?.status]).toEqual([1, "True"]);
  });

  test.each([
    ["after it", 5000],
    ["with it", undefined],
  ])("a pause does not follow a change of target %s to a workload with its own HPA", async (_, gapMs) => {
    const world = await busy();
    addNext(world);
    addPlainHpa(world, "next");
    await pass(100);
    world.annotate("paused-replicas", "0");
    if (gapMs) await pass(gapMs);
    world.editSpec({ scaleTargetRef: { name: "next" } });
    await pass(5000);
    world.restart();
    await pass(20_000);
    expect([countOfNext(world), world.condition("Paused")?.status]).toEqual([20, "False"]);
  });

  test("text that is no count is reported, and neither starts, ends nor cancels a pause", async () => {
    const world = await busy();
    const after = async (name: string, text: string | undefined) => {
      world.annotate(name, text);
      await pass(2000);
      return [Boolean(world.hpa), world.condition("Paused")?.status, world.replicas];
    };
    expect(await after("paused-replicas", "two")).toEqual([true, "False", 2]);
    expect(world.condition("Ready")?.message).toMatch(/paused-replicas is "two"/);
    expect(await after("paused", "true")).toEqual([false, "True", 2]);
    expect(await after("paused", undefined)).toEqual([false, "True", 2]);
    expect(await after("paused-replicas", undefined)).toEqual([true, "False", 2]);
  });

  test("a pause that waits in a silent watch is not undone by a wake", async () => {
    const world = await World.start({ replicas: 0 });
    world.api.holdWatches("scaledobjects", 60_000);
    world.annotate("paused-replicas", "0");
    world.loads.a = 50;
    await pass(20_000);
    expect([world.replicas, world.hpa]).toEqual([0, undefined]);
    expect(world.events.filter(({ reason }) => reason === "KEDAScaleTargetActivated")).toEqual([]);
  });

  test("a pause whose count is refused says so, and is not called paused", async () => {
    const world = await busy();
    world.api.faultOf = ({ method }) => (method === "PUT" ? "forbidden" : undefined);
    world.annotate("paused-replicas", "0");
    await pass(5000);
    expect([world.condition("Paused")?.status, world.condition("Ready")?.message]).toEqual([
      "False",
      "cannot pause: forbidden",
    ]);
  });

  test("an HPA whose creation got no reply is deleted by the next pause, before the watch tells of it", async () => {
    const world = await World.start({ annotations: { "autoscaling.keda.sh/paused": "true" } });
    world.api.holdWatches(HPAS, 60_000);
    world.api.faultOf = ({ method }) => (method === "POST" ? "lost" : undefined);
    world.annotate("paused", undefined);
    await pass(30);
    expect(world.hpa).toBeDefined();
    world.annotate("paused", "true");
    await pass(5000);
    expect([world.hpa, world.condition("Paused")?.status]).toEqual([undefined, "True"]);
  });
});

describe("restoring on deletion", () => {
  const restoring = { advanced: { restoreToOriginalReplicaCount: true } };

  async function scaledUp() {
    const world = await busy(restoring);
    await world.rounds(1);
    expect(world.replicas).toBe(5);
    return world;
  }

  async function deleted(world: World, waitMs: number) {
    world.api.delete("scaledobjects", "web");
    await pass(waitMs);
    return [world.object, world.replicas];
  }

  describe.each([
    ["a Deployment", "deployments", { name: "web" }],
    ["a target behind a proxy", "pools", POOL],
  ])("when %s is swapped for another", (_, resource, scaleTargetRef) => {
    const countOf = (world: World) => world.api.get(resource, "next").spec.replicas;

    async function swapped() {
      const world = await busy({ ...restoring, scaleTargetRef });
      world.api.create(resource, { metadata: { namespace: "shop", name: "next" }, spec: { replicas: 20 } });
      await pass(100);
      return world;
    }
    const swap = (world: World) => world.editSpec({ scaleTargetRef: { ...scaleTargetRef, name: "next" } });

    test.each(["running", "paused", "down"])(
      "while %s, the new one gets its own count back",
      async (state) => {
        const world = await swapped();
        if (state === "paused") world.annotate("paused", "true");
        await pass(3000);
        if (state === "down") world.replica.kill();
        swap(world);
        if (state === "down") world.restart();
        await pass(3000);
        world.api.edit(resource, "next", ({ spec }) => (spec.replicas = 30));
        await pass(15_000);
        await deleted(world, 5000);
        expect([world.object, countOf(world)]).toEqual([undefined, 20]);
      },
    );

    test("and deleted before upbeat sees it, the new one keeps its count", async () => {
      const world = await swapped();
      world.replica.kill();
      swap(world);
      await deleted(world, 100);
      world.restart();
      await pass(5000);
      expect([world.object, countOf(world)]).toEqual([undefined, 20]);
    });
  });

  test.each(["does not exist yet", "has another HPA"])(
    "a new target that %s never gets the old one's count, even from the next leader",
    async (state) => {
      const world = await busy(restoring);
      const missing = state === "does not exist yet";
      world.annotate("paused", "true");
      if (!missing) {
        addNext(world);
        addPlainHpa(world, "next");
      }
      await pass(5000);
      world.editSpec({ scaleTargetRef: { name: "next" } });
      await pass(5000);
      world.restart();
      await pass(20_000);
      if (missing) addNext(world);
      else world.api.delete(HPAS, "plain");
      await pass(5000);
      await deleted(world, 5000);
      expect([world.object, countOfNext(world)]).toEqual([undefined, 20]);
    },
  );

  test("a target that is swapped with no leader while its pause is refused keeps its count", async () => {
    const world = await busy(restoring);
    addNext(world);
    world.api.faultOf = ({ method }) => (method === "PUT" ? "forbidden" : undefined);
    world.annotate("paused-replicas", "0");
    await pass(5000);
    expect([world.hpa, world.condition("Paused")?.status]).toEqual([undefined, "False"]);
    world.replica.kill();
    world.api.faultOf = () => undefined;
    world.editSpec({ scaleTargetRef: { name: "next" } });
    await deleted(world, 100);
    world.restart();
    await pass(20_000);
    expect([world.object, countOfNext(world)]).toEqual([undefined, 20]);
  });

  test("a target's name that is mistyped and mended keeps its original count", async () => {
    const world = await scaledUp();
    for (const name of ["wbe", "web"]) {
      world.editSpec({ scaleTargetRef: { name } });
      await pass(5000);
    }
    expect(await deleted(world, 5000)).toEqual([undefined, 2]);
  });

  test("a workload at zero is restored even under a plain HPA, which could not wake it", async () => {
    const world = await World.start({ spec: restoring, replicas: 3 });
    await pass(65_000);
    expect(world.replicas).toBe(0);
    addPlainHpa(world);
    await pass(100);
    expect(await deleted(world, 5000)).toEqual([undefined, 3]);
  });

  test("an object that never ran leaves the count to the HPA that does", async () => {
    const world = await latecomer(restoring);
    world.scale(40);
    expect(await deleted(world, 5000)).toEqual([undefined, 40]);
  });

  test("the original is the count at which another HPA handed over", async () => {
    const world = await latecomer(restoring);
    world.scale(4);
    world.api.delete(HPAS, "plain");
    await pass(2000);
    world.scale(9);
    expect(await deleted(world, 5000)).toEqual([undefined, 4]);
  });

  test("a workload that was handed to a plain HPA keeps its count", async () => {
    const world = await scaledUp();
    addPlainHpa(world);
    await pass(100);
    expect(await deleted(world, 5000)).toEqual([undefined, 5]);
  });

  test("it waits for a target that a new leader cannot read at first", async () => {
    const world = await busy({ ...restoring, scaleTargetRef: POOL });
    world.replica.kill();
    world.scale(0);
    await deleted(world, 100);
    const until = performance.now() + 3000;
    world.api.faultOf = ({ path, sentAt }) =>
      path.endsWith("/scale") && sentAt < until ? "refused" : undefined;
    world.restart();
    await pass(20_000);
    expect([world.object, world.replicas]).toEqual([undefined, 2]);
  });

  test("earlier failures of the object do not use up its attempts", async () => {
    const world = await scaledUp();
    world.api.faultOf = ({ method, path }) =>
      method === "PATCH" && path.includes(HPAS) ? "forbidden" : undefined;
    world.editSpec({ maxReplicaCount: 9 });
    await pass(60_000);
    expect(await deleted(world, 2000)).toEqual([undefined, 2]);
  });

  test("it outlasts ten seconds of conflicts", async () => {
    const world = await scaledUp();
    const until = performance.now() + 10_000;
    world.api.faultOf = ({ method, sentAt }) => (method === "PUT" && sentAt < until ? "conflict" : undefined);
    expect(await deleted(world, 30_000)).toEqual([undefined, 2]);
  });

  test("a new leader waits for the last sync of an HPA that its predecessor deleted", async () => {
    const world = await scaledUp();
    world.loads.a = 80;
    await pass(15_000);
    void world.syncHpa(1000);
    await deleted(world, 50);
    world.restart();
    expect(await deleted(world, 5000)).toEqual([undefined, 2]);
  });

  test.each([
    ["forbidden", 3000],
    ["refused", 35_000],
  ] as const)("a restore that stays %s lets the object go within %d ms", async (fault, waitMs) => {
    const world = await scaledUp();
    world.api.faultOf = ({ method }) => (method === "PUT" ? fault : undefined);
    expect(await deleted(world, waitMs)).toEqual([undefined, 5]);
  });
});

describe("the HPA", () => {
  test("drift and deletion are repaired, and a label of the object reaches it", async () => {
    const world = await busy();
    world.api.edit(HPAS, "keda-hpa-web", ({ spec }) => (spec.maxReplicas = 3));
    await pass(100);
    expect(world.hpa.spec.maxReplicas).toBe(100);
    world.api.delete(HPAS, "keda-hpa-web");
    await pass(100);
    world.api.edit("scaledobjects", "web", ({ metadata }) => (metadata.labels = { team: "a" }));
    await pass(100);
    expect(world.hpa.metadata.labels.team).toBe("a");
  });

  test("an invalid edit is reported, and leaves the HPA and the count alone", async () => {
    const world = await busy();
    const { spec } = world.hpa;
    world.editSpec({ triggers: [trigger("a", { metadata: { threshold: "ten" } })] });
    await pass(10);
    await world.rounds(10);
    expect(world.condition("Ready")).toMatchObject({
      status: "False",
      message: expect.stringMatching(/threshold/),
    });
    expect([world.hpa.spec, world.replicas]).toEqual([spec, 2]);
  });

  test("a lower idle count does not wake a resting workload, even while its source is down", async () => {
    const world = await World.start({ spec: { minReplicaCount: 10, idleReplicaCount: 3 }, replicas: 3 });
    world.loads.a = "down";
    await world.rounds(1);
    world.editSpec({ idleReplicaCount: 1 });
    await world.rounds(3);
    expect([world.hpa.spec.minReplicas, world.replicas]).toEqual([3, 3]);
    world.loads.a = 0;
    await world.rounds(6);
    expect([world.hpa.spec.minReplicas, world.replicas]).toEqual([1, 1]);
  });

  test("one that cannot be written does not keep the workload from waking", async () => {
    const world = await World.start({ replicas: 0 });
    world.api.faultOf = writesTo(HPAS, "refused");
    world.editSpec({ maxReplicaCount: 9, triggers: [trigger("b")] });
    world.loads.b = 50;
    await pass(1000);
    expect(world.replicas).toBe(1);
  });

  test("a pause does not hand the target to an older object that was refused", async () => {
    const world = await busy({ scaleTargetRef: { name: "other" } });
    const spec = { ...world.object.spec, scaleTargetRef: { name: "web" } };
    world.api.create("scaledobjects", { metadata: { namespace: "shop", name: "younger" }, spec });
    await pass(2000);
    world.editSpec(spec);
    await pass(2000);
    world.api.edit("scaledobjects", "younger", ({ metadata }) => {
      metadata.annotations = { "autoscaling.keda.sh/paused-replicas": "0" };
    });
    await pass(30_000);
    expect([world.hpa, world.replicas]).toEqual([undefined, 0]);
  });

  test("a second object for the same target is refused until the first is gone", async () => {
    const world = await busy();
    world.api.create("scaledobjects", {
      metadata: { namespace: "shop", name: "twin" },
      spec: world.object.spec,
    });
    await pass(2000);
    expect(world.api.get("scaledobjects", "twin").status.conditions[0].message).toMatch(
      /already scaled by ScaledObject web/,
    );
    expect(world.api.get(HPAS, "keda-hpa-twin")).toBeUndefined();
    world.api.delete("scaledobjects", "web");
    await pass(2000);
    expect(world.api.get(HPAS, "keda-hpa-twin")).toBeDefined();
  });
});

test("a leader that loses its Lease between its reads and its write leaves the count alone", async () => {
  const world = await World.start({ replicas: 0 });
  world.api.faultOf = ({ path }) =>
    void (
      path.endsWith("/scale") && vi.spyOn(world.replica.election, "leading", "get").mockReturnValue(false)
    );
  world.loads.a = 50;
  await pass(20_000);
  expect([world.replica.election.leading, world.replicas]).toEqual([false, 0]);
});

test.each([
  ["web", 2],
  ["api", 9],
])(
  "the Paused message of format version 2 tells whose count is stored (target %s)",
  async (name, restored) => {
    const spec = { advanced: { restoreToOriginalReplicaCount: true } };
    const world = await World.start({ spec, annotations: { "autoscaling.keda.sh/paused-replicas": "4" } });
    await pass(3000);
    world.replica.kill();
    world.api.create("deployments", { metadata: { namespace: "shop", name: "api" }, spec: { replicas: 9 } });
    world.api.edit("scaledobjects", "web", ({ metadata, spec, status }) => {
      delete metadata.annotations["upbeat.sh/original-target"];
      status.conditions.find(({ type }: Json) => type === "Paused").message =
        "Held at 4 replicas, with no HPA (apps/deployment/web)";
      spec.scaleTargetRef.name = name;
    });
    world.restart();
    await pass(5000);
    world.api.delete("scaledobjects", "web");
    await pass(5000);
    expect([world.object, world.api.get("deployments", name).spec.replicas]).toEqual([undefined, restored]);
  },
);

test("Ready returns once a refused write of the HPA gets through, though it changes nothing by then", async () => {
  const world = await World.start({ spec: { maxReplicaCount: 9 }, loads: { a: 20 } });
  world.api.faultOf = ({ method, path }) =>
    method !== "GET" && path.includes(HPAS) ? "forbidden" : undefined;
  for (const maxReplicaCount of [7, 9]) {
    world.editSpec({ maxReplicaCount });
    await pass(3000);
  }
  expect(world.condition("Ready")?.status).toBe("False");
  world.api.faultOf = () => undefined;
  await pass(20_000);
  expect(world.condition("Ready")?.status).toBe("True");
});
