import fc from "fast-check";
import { afterEach, describe, expect, test } from "vitest";
import { pass, stopClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";
import { HPAS, POOL, trigger, World } from "./world.ts";

afterEach(stopClock);

const behavior = (rules: Json) => ({ advanced: { horizontalPodAutoscalerConfig: { behavior: rules } } });
const pods = (value: number, periodSeconds: number) => ({
  policies: [{ type: "Pods", value, periodSeconds }],
});
const steps = (world: World) =>
  world.events.filter(({ reason }) => reason === "EarlyScaleUp").map(({ note }) => note);

/** Two replicas at a load of 20, which the HPA has just seen. */
async function settled(spec: Json = {}, more: Json = {}) {
  const setup = { spec: { pollingInterval: 1, minReplicaCount: 1, ...spec }, loads: { a: 20 }, early: true };
  const world = await World.start({ ...setup, ...more });
  await world.syncHpa();
  await pass(3000);
  return world;
}

async function countAfter(world: World, load: number | "down", ms = 2000) {
  world.loads.a = load;
  await pass(ms);
  return world.replicas;
}

function valueOf({ read }: World["replica"], reader?: string) {
  const served = read("s0-prometheus", reader);
  return served.kind === "values" ? served.items[0]!.value : served.message;
}

test("a step is made at once, doubles at most each 15 s, and leaves an Event with its values", async () => {
  const world = await settled();
  expect([
    await countAfter(world, 130),
    await countAfter(world, 130, 12_000),
    await countAfter(world, 130, 4000),
  ]).toEqual([4, 4, 8]);
  expect(steps(world)[0]).toBe(
    "Scaled Deployment web from 2 to 4: s0-prometheus asks for 13 at a target of 10, of which the limit on one step allows 4; s0-prometheus = 130 (target 10, active)",
  );
});

test("a spike of one poll is kept for the scale-down window, and the HPA does not climb towards its peak", async () => {
  const world = await settled();
  const follower = world.startReplica({ leading: false });
  await countAfter(world, 500, 1100);
  await countAfter(world, 10);
  expect(world.replicas).toBe(4);
  await world.syncHpa(0, follower.read);
  await pass(100);
  // The follower's read has ended the floor for the leader too.
  expect([valueOf(world.replica), valueOf(follower)]).toEqual(["10", "10"]);
  await world.rounds(19);
  expect(world.replicas).toBe(4);
  await world.rounds(2);
  expect(world.replicas).toBe(1);
});

test("only the HPA gets the floor, and another's read does not end it", async () => {
  const world = await settled();
  await countAfter(world, 40);
  await countAfter(world, 10);
  const readers = ["someone", "system:serviceaccount:shop:horizontal-pod-autoscaler", undefined, undefined];
  expect(readers.map((reader) => valueOf(world.replica, reader))).toEqual(["10", "40", "40", "40"]);
  await world.rounds(1);
  expect(valueOf(world.replica)).toBe("10");
});

test("the floor outlasts a change of leader, and a new follower has it", async () => {
  const world = await settled();
  const follower = world.startReplica({ leading: false });
  await countAfter(world, 40);
  await countAfter(world, 10);
  world.promote(follower);
  await pass(2100);
  const newcomer = world.startReplica({ leading: false });
  await pass(1000);
  expect(valueOf(newcomer)).toBe("40");
  await world.rounds(1);
  expect(valueOf(newcomer)).toBe("10");
});

test("while a pod is missing, a read that would undo the step fails with that cause", async () => {
  const world = await settled({}, { replicas: 20, loads: { a: 200 } });
  await countAfter(world, 230);
  world.scale(23, { replicas: 22, readyReplicas: 22 });
  await pass(100);
  expect(valueOf(world.replica)).toMatch(/early step to 23 .* held while pods come and go/);
});

test("a rollout's surge draws no step", async () => {
  const world = await settled({}, { replicas: 8, loads: { a: 85 } });
  world.scale(8, { replicas: 10, readyReplicas: 8 });
  expect(await countAfter(world, 87, 5000)).toBe(8);
});

test("a step reaches a target behind a ScaleProxy, and the proxy follows", async () => {
  const world = await settled({ scaleTargetRef: POOL });
  expect(await countAfter(world, 40)).toBe(4);
  expect(world.api.get("scaleproxies", "web").spec.replicas).toBe(4);
});

test("a step waits for a sync in flight, which would overwrite it", async () => {
  const world = await settled();
  world.hasAbsentReplica = true;
  await countAfter(world, 30);
  world.loads.a = 60;
  const sync = world.syncHpa(1200);
  world.hasAbsentReplica = false;
  await pass(1150);
  expect(world.replicas).toBe(2);
  await Promise.all([sync, pass(1000)]);
  expect(steps(world)).toEqual([expect.stringMatching(/from 3 to 4/)]);
});

describe("a step is left to the HPA", () => {
  const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "60" } };

  test.each<[string, Json, Json?]>([
    ["within the tolerance", { triggers: [trigger("a", { metadata: { threshold: "19" } })] }],
    ["for a Value metric", { triggers: [trigger("a", { metricType: "Value" })] }, { loads: { a: 10 } }],
    ["at the maximum", { maxReplicaCount: 2 }],
    ["when scale-up is disabled", behavior({ scaleUp: { selectPolicy: "Disabled" } })],
    ["inside the scale-up window", behavior({ scaleUp: { stabilizationWindowSeconds: 30 } })],
    [
      "under a policy beside a cpu trigger",
      { ...behavior({ scaleUp: pods(2, 60) }), triggers: [trigger("a"), cpu] },
    ],
    ["under a policy on a polled kind", { ...behavior({ scaleUp: pods(2, 60) }), scaleTargetRef: POOL }],
    ["when scaling out is paused", {}, { annotations: { "autoscaling.keda.sh/paused-scale-out": "true" } }],
    ["by the annotation", {}, { annotations: { "upbeat.sh/early-scale-up": "false" } }],
    ["by an annotation that is no boolean", {}, { annotations: { "upbeat.sh/early-scale-up": "off" } }],
    ["by the flag", {}, { early: false }],
  ])("%s", async (_, spec, more) => {
    expect(await countAfter(await settled(spec, more), 40, 20_000)).toBe(2);
  });

  test("but not by the flag when the annotation asks for it", async () => {
    const world = await settled({}, { early: false, annotations: { "upbeat.sh/early-scale-up": "true" } });
    expect(await countAfter(world, 40)).toBe(4);
  });

  test("until the load has lasted for the scale-up window", async () => {
    const world = await settled(behavior({ scaleUp: { stabilizationWindowSeconds: 30 } }));
    await countAfter(world, 50, 20_000);
    expect([await countAfter(world, 30, 9000), await countAfter(world, 50, 4000)]).toEqual([2, 3]);
  });

  test.each<[string, (world: World, isSo: boolean) => unknown]>([
    ["is not on the stream", (world, isSo) => (world.hasAbsentReplica = isSo)],
    ["is slow to acknowledge", (world, isSo) => (world.streamDelayMs = isSo ? 600 : 1)],
  ])("while a replica %s", async (_, make) => {
    const world = await settled();
    world.startReplica({ leading: false });
    await pass(1000);
    make(world, true);
    await countAfter(world, 40, 5000);
    expect([await countAfter(world, 20), valueOf(world.replica)]).toEqual([2, "20"]);
    make(world, false);
    expect(await countAfter(world, 40)).toBe(4);
  });

  test("until the cluster's own controller has read, which may be GKE's", async () => {
    const world = await World.start({ spec: { pollingInterval: 1 }, loads: { a: 20 }, early: true });
    valueOf(world.replica, "system:serviceaccount:shop:horizontal-pod-autoscaler");
    expect(await countAfter(world, 40, 5000)).toBe(2);
    await countAfter(world, 20);
    valueOf(world.replica, "system:vpa-recommender");
    expect(await countAfter(world, 40, 5000)).toBe(4);
  });

  test("for a period of the policy after an HPA is taken over, since that may just have spent it", async () => {
    const world = await settled(behavior({ scaleUp: pods(2, 60) }));
    const { spec } = world.object;
    world.api.edit(HPAS, "keda-hpa-web", ({ metadata }) => delete metadata.ownerReferences);
    world.api.delete("scaledobjects", "web");
    await pass(100);
    world.scale(4);
    const annotations = { "scaledobject.keda.sh/transfer-hpa-ownership": "true" };
    world.api.create("scaledobjects", { metadata: { namespace: "shop", name: "web", annotations }, spec });
    expect([await countAfter(world, 90, 55_000), await countAfter(world, 90, 8000)]).toEqual([4, 6]);
  });

  test("by a new leader, until it has seen a whole period of the policy", async () => {
    const world = await settled(behavior({ scaleUp: pods(2, 60) }));
    world.restart();
    await pass(1000);
    await world.syncHpa();
    expect([await countAfter(world, 90, 55_000), await countAfter(world, 90, 6000)]).toEqual([2, 4]);
  });
});

test("under any load and behavior, with any replica answering, upbeat and the HPA together keep every promise", async () => {
  const seconds = fc.constantFrom(15, 40, 90);
  const policy = fc.oneof(
    fc.record({ type: fc.constant("Pods"), value: fc.integer({ min: 1, max: 5 }), periodSeconds: seconds }),
    fc.record({ type: fc.constant("Percent"), value: fc.constantFrom(10, 50, 100), periodSeconds: seconds }),
  );
  const scene = fc.record({
    policy: fc.option(policy, { nil: undefined }),
    down: fc.option(fc.constantFrom(60, 120), { nil: undefined }),
    round: fc.constantFrom(15, 50),
    moves: fc.array(
      fc.record({
        load: fc.oneof(fc.integer({ min: 1, max: 400 }), fc.constant("down" as const)),
        seconds: fc.constantFrom(3, 10, 45),
        podsOff: fc.constantFrom(0, 0, -1, 2),
        restart: fc.constantFrom(false, false, false, true),
      }),
      { minLength: 8, maxLength: 14 },
    ),
  });
  let made = 0;
  const holds = fc.asyncProperty(scene, async ({ policy, down, round, moves }) => {
    const rules = {
      ...(policy && { scaleUp: { policies: [policy] } }),
      ...(down && { scaleDown: { stabilizationWindowSeconds: down } }),
    };
    const world = await settled({
      pollingInterval: 3,
      maxReplicaCount: 30,
      ...((policy || down) && behavior(rules)),
    });
    let follower = world.startReplica({ leading: false });
    let joinsAt = 0;
    const counts = [world.replicas];
    let protectedCounts: { until: number; replicas: number }[] = [];
    for (const { load, seconds, podsOff, restart } of moves) {
      world.loads.a = load;
      if (restart && counts.length > joinsAt + 1) {
        world.promote(follower);
        joinsAt = counts.length + 3;
      }
      for (let second = 0; second < seconds; second++) {
        if (counts.length === joinsAt) follower = world.startReplica({ leading: false });
        world.scale(world.replicas, { replicas: Math.max(1, world.replicas + podsOff), readyReplicas: 1 });
        await pass(100);
        if (counts.length % round === 0)
          await world.syncHpa(0, (counts.length % 4 ? follower : world.replica).read);
        const before = world.replicas;
        await pass(900);
        const [count, now] = [world.replicas, counts.length];
        expect(count, "upbeat never lowers a count").toBeGreaterThanOrEqual(before);
        expect(count).toBeLessThanOrEqual(30);
        if (count > before) protectedCounts.push({ until: now + (down ?? 300) - 1, replicas: count });
        protectedCounts = protectedCounts.filter(({ until }) => until > now);
        for (const { replicas } of protectedCounts)
          expect(count, "the step is not undone").toBeGreaterThanOrEqual(replicas);
        if (policy && count > counts.at(-1)!) {
          const start = counts.at(1 - policy.periodSeconds) ?? counts[0]!;
          const limit =
            policy.type === "Pods" ? start + policy.value : Math.ceil(start * (1 + policy.value / 100));
          expect(count, "the policy binds both").toBeLessThanOrEqual(limit);
        }
        counts.push(count);
      }
    }
    made += steps(world).length;
    follower.kill();
    world.replica.kill();
  });
  await fc.assert(holds, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 15) });
  expect(made).toBeGreaterThan(15);
}, 600_000);
