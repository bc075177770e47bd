import fc from "fast-check";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { prometheus } from "../../../src/scalers/prometheus.ts";
import { World } from "../controller/world.ts";
import { pass, stopClock } from "../kube/clock.ts";

afterEach(stopClock);

const COOLDOWN_S = 60;
/** An outage is seen only from one poll to the next. */
const POLL_S = 2;

test("through any outages, restarts and edits, zero comes only after a whole cooldown of known idleness", async () => {
  const step = fc.tuple(
    fc.constantFrom(0, 0, 0, "down", "down", 30, "restart", "restart", "edit"),
    fc.constantFrom(3, 8, 25, 50),
  );
  const waitsItOut = fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 8 }), async (steps) => {
    const spec = { pollingInterval: POLL_S, cooldownPeriod: COOLDOWN_S };
    const world = await World.start({ spec, loads: { a: 30 } });
    let [idleS, slackS] = [0, POLL_S];
    const run = async (seconds: number) => {
      for (let second = 0; second < seconds; second++) {
        const before = world.replicas;
        await pass(1000);
        if (world.loads.a === 0) idleS++;
        if (world.replicas >= before) continue;
        expect(world.loads.a).toBe(0);
        expect(idleS + slackS).toBeGreaterThanOrEqual(COOLDOWN_S);
      }
    };
    for (const [what, seconds] of steps) {
      if (what === "restart") world.restart();
      else if (what === "edit") world.editSpec({ maxReplicaCount: 10 + idleS });
      else world.loads.a = what;
      if (what === 30) [idleS, slackS] = [0, POLL_S];
      if (what === "down") slackS += POLL_S;
      await run(seconds);
    }
    world.loads.a = 0;
    await run(COOLDOWN_S + 2 * POLL_S + 1);
    expect(world.replicas).toBe(0);
  });
  await fc.assert(waitsItOut, { seed: 1, numRuns: 40 });
});

test("a new leader that finds Active=True starts the cooldown afresh, however old the stamp", async () => {
  const world = await World.start({ loads: { a: 30 } });
  await pass(300_000);
  world.loads.a = 0;
  world.restart();
  await pass(59_000);
  expect([world.replicas, world.condition("Active")?.reason]).toEqual([2, "ScalerCooldown"]);
  await pass(2000);
  expect([world.replicas, world.condition("Active")?.reason]).toEqual([0, "ScalerNotActive"]);
});

test.each([
  [{}, 60],
  [{ initialCooldownPeriod: 20 }, 60],
  [{ initialCooldownPeriod: 100 }, 100],
])(
  "a workload that was never active gets a cooldown from when it is first seen (%j)",
  async (spec, seconds) => {
    const world = await World.start({ spec });
    await pass((seconds - 3) * 1000);
    expect(world.replicas).toBe(2);
    await pass(3000);
    expect([world.replicas, world.object.status.lastActiveTime]).toEqual([0, undefined]);
  },
);

test.each(["arrives late", "is another one"])("a target that %s gets a whole cooldown", async (how) => {
  const world = await World.start({ loads: { a: 20 } });
  world.loads.a = 0;
  await pass(100_000);
  const create = () =>
    world.api.create("deployments", { metadata: { namespace: "shop", name: "api" }, spec: { replicas: 9 } });
  if (how === "is another one") create();
  world.editSpec({ scaleTargetRef: { name: "api" } });
  if (how === "arrives late") await pass(100_000).then(create);
  const replicas = () => world.api.get("deployments", "api").spec.replicas;
  await pass(59_000);
  expect(replicas()).toBe(9);
  await pass(3000);
  expect(replicas()).toBe(0);
});

test.each([
  [true, 1],
  [false, 0],
])(
  "with a source that hides held work (%s), a job of 200 s is done %d times",
  async (hidesHeldWork, done) => {
    const queue = { ready: 1 };
    const source = {
      key: "queue",
      origin: "broker",
      timeoutMs: 1000,
      read: async () => ({ values: [queue.ready], hidesHeldWork }),
    };
    const connect = vi.spyOn(prometheus, "connect").mockReturnValue(source);
    onTestFinished(() => connect.mockRestore());
    const world = await World.start({ replicas: 0 });
    let [workedS, jobs] = [0, 0];
    for (let second = 0; second < 900; second += 5) {
      workedS = world.replicas > 0 ? workedS + 5 : 0;
      if (workedS === 200 && jobs === 0) jobs++;
      // The broker gives the message back when its consumer ends.
      queue.ready = Number(jobs === 0 && workedS === 0);
      // The longer cooldown outlasts the leader.
      if (second % 100 === 50) world.restart();
      await pass(5000);
    }
    expect(jobs).toBe(done);
    if (done) expect(world.replicas).toBe(0);
  },
);

test("an hour of activity costs one status write in 10 to 15 minutes, and no other call", async () => {
  const world = await World.start({ spec: { pollingInterval: 30 }, loads: { a: 20 } });
  world.api.calls.length = 0;
  await pass(3_600_000);
  expect(world.api.calls.filter(({ path }) => !path.endsWith("/status"))).toEqual([]);
  expect(world.api.calls.length).toBeOneOf([4, 5, 6]);
});

test("an idle count of 1 is reached by the HPA, kept across a restart, and left on activity", async () => {
  const spec = { idleReplicaCount: 1, minReplicaCount: 3 };
  const world = await World.start({ spec, replicas: 3, loads: { a: 10 } });
  const state = () => [world.replicas, world.hpa.spec.minReplicas];
  world.loads.a = 0;
  await world.rounds(4);
  expect(state()).toEqual([3, 3]);
  await world.rounds(2);
  world.restart();
  await world.rounds(2);
  expect(state()).toEqual([1, 1]);
  world.loads.a = 10;
  await pass(11_000);
  expect(state()).toEqual([3, 3]);
});
