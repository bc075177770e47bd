import { afterEach, expect, test, vi } from "vitest";
import { pass, stopClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";
import { HPAS, trigger, World } from "./world.ts";

afterEach(stopClock);

const SCHEDULES = "scalingschedules";
const labels = { tier: "front" };
const inSeconds = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();
const between = (from: number, until: number) => ({ from: inSeconds(from), until: inSeconds(until) });
const scaleDown = (rules: Json) => ({
  advanced: { horizontalPodAutoscalerConfig: { behavior: { scaleDown: rules } } },
});
const bounds = ({ hpa }: World) => [hpa.spec.minReplicas, hpa.spec.maxReplicas];
const statusOf = (world: World, name = "sale") => world.api.get(SCHEDULES, name).status;
const eventsOf = ({ events }: World) =>
  events.filter(({ regarding }) => regarding.kind === "ScalingSchedule").map(({ reason }) => reason);
const writes = ({ api }: World) => api.calls.filter(({ method }) => method !== "GET").length;

function schedule(world: World, windows: Json[], name = "sale") {
  const spec = { selector: { matchLabels: labels }, windows };
  world.api.create(SCHEDULES, { metadata: { namespace: "shop", name }, spec });
}

/** An idle workload that an open window holds at 8, above its own maximum. */
async function underWindow(setup: Parameters<typeof World.start>[0] = {}) {
  const spec = { maxReplicaCount: 4, ...setup.spec };
  const world = await World.start({ labels, replicas: 0, ...setup, spec });
  schedule(world, [{ ...between(0, 600), minReplicas: 8, maxReplicas: 20 }]);
  await pass(1000);
  expect([world.replicas, ...bounds(world)]).toEqual([8, 8, 20]);
  return world;
}

test.each([
  ["zero", 0, {}],
  ["an idle count of zero", 0, { minReplicaCount: 2, idleReplicaCount: 0 }],
  ["an idle count of one", 1, { minReplicaCount: 2, idleReplicaCount: 1 }],
])("a window wakes a workload from %s on time, and the cooldown begins at its end", async (_, rest, spec) => {
  const world = await World.start({ labels, replicas: rest, spec });
  schedule(world, [{ name: "peak", ...between(100, 400), minReplicas: 5 }]);
  await pass(99_900);
  expect(world.replicas).toBe(rest);
  const calls = world.api.calls.length;
  await pass(200);
  expect([world.replicas, ...bounds(world)]).toEqual([5, 5, 100]);
  const written = world.api.calls
    .slice(calls)
    .filter(({ method, path }) => method !== "GET" && /web/.test(path));
  expect(written.map(({ path }) => path.split("/").at(-1))).toEqual(["scale", "keda-hpa-web", "status"]);
  expect(world.events.find(({ reason }) => reason === "ScheduledScaleUp")?.note).toMatch(
    /peak of ScalingSchedule sale/,
  );

  await world.rounds(1);
  const settled = writes(world);
  await world.rounds(18);
  expect([world.replicas, writes(world)]).toEqual([5, settled]);
  await world.rounds(4);
  expect(world.replicas).toBe(rest === 0 && !("minReplicaCount" in spec) ? 1 : 2);
  await world.rounds(3);
  expect(world.replicas).toBe(rest);
  expect(world.hpa.metadata.annotations).toEqual({});
  expect(world.object.metadata.generation).toBe(1);
});

test.each(["ends", "is deleted"])(
  "when a window %s, the HPA descends by its behavior before the step to zero",
  async (how) => {
    const policies = [{ type: "Pods", value: 2, periodSeconds: 60 }];
    const spec = {
      maxReplicaCount: 10,
      cooldownPeriod: 0,
      ...scaleDown({ stabilizationWindowSeconds: 0, policies }),
    };
    const world = await underWindow({ remembers: true, spec });
    if (how === "ends") await world.rounds(39);
    else world.api.delete(SCHEDULES, "sale");
    const counts = new Set([world.replicas]);
    for (let round = 0; round < 20; round++) {
      if (round === 6) world.restart();
      await pass(1000);
      await world.rounds(1);
      counts.add(world.replicas);
    }
    expect([...counts]).toEqual([8, 6, 4, 2, 0]);
  },
);

test("the step to zero does not wait for a descent that values below the activation threshold rule out", async () => {
  const triggers = [trigger("a", { metadata: { activationThreshold: "50" } })];
  const world = await underWindow({ loads: { a: 30 }, spec: { triggers } });
  await world.rounds(46);
  expect(world.replicas).toBe(0);
});

test("a ramp moves the count and a falling maximum in steps, and each edge leaves one Event", async () => {
  const world = await World.start({
    labels,
    loads: { a: 0 },
    spec: { minReplicaCount: 2, maxReplicaCount: 2 },
  });
  const window = { ...between(30, 90), minReplicas: 12, maxReplicas: 22, rampUp: "20s", rampDown: "20s" };
  schedule(world, [window]);
  await pass(1000);
  expect(statusOf(world)).toMatchObject({ selected: 1, nextEdge: "2030-01-01T00:00:13Z" });
  const [counts, maxima] = [new Set<number>(), [] as number[]];
  world.api.onWrite = (resource, _, after) =>
    void (resource === HPAS ? maxima.push(after.spec.maxReplicas) : counts.add(world.replicas));
  await pass(30_000);
  expect([...counts]).toEqual([2, 4, 6, 8, 10, 12]);
  expect(statusOf(world)).toMatchObject({ open: "windows[0]", nextEdge: "2030-01-01T00:01:33Z" });
  world.restart();
  await pass(100_000);
  expect(maxima).toEqual([6, 10, 14, 18, 22, 18, 14, 10, 6, 2]);
  expect(eventsOf(world)).toEqual(["RampStarted", "WindowOpened", "WindowEnded", "RampEnded"]);
  expect(Object.keys(statusOf(world))).toEqual(["conditions", "observedGeneration", "selected"]);
});

test("an early step goes up to a window's maximum", async () => {
  const world = await underWindow({ early: true, loads: { a: 80 } });
  await world.rounds(1);
  world.loads.a = 150;
  await pass(25_000);
  expect(world.replicas).toBe(15);
});

test("an edit of the schedule or of the object's labels takes hold at once", async () => {
  const world = await underWindow();
  world.api.edit(SCHEDULES, "sale", ({ spec }) => (spec.windows[0].minReplicas = 9));
  await pass(100);
  expect([world.replicas, ...bounds(world)]).toEqual([9, 9, 20]);
  world.api.edit("scaledobjects", "web", ({ metadata }) => (metadata.labels = {}));
  await pass(1500);
  expect([...bounds(world), statusOf(world).selected]).toEqual([1, 4, 0]);
  expect(eventsOf(world)).toEqual(["WindowOpened"]);
});

test("a window opens on time after the wall clock was set forward", async () => {
  const world = await World.start({ labels, replicas: 0 });
  schedule(world, [{ ...between(3600, 7200), minReplicas: 3 }]);
  await pass(1000);
  vi.setSystemTime(Date.now() + 3_500_000);
  await pass(99_100);
  expect(world.replicas).toBe(3);
});

test.each([
  ["paused", "true", { minReplicas: 8 }],
  ["paused-replicas", "3", { minReplicas: 8 }],
  ["paused-scale-out", "true", { minReplicas: 8 }],
  ["paused-scale-in", "true", { maxReplicas: 1 }],
])("%s beats a window", async (name, text, window) => {
  const annotations = { [`autoscaling.keda.sh/${name}`]: text };
  const world = await World.start({ labels, annotations, replicas: 3, loads: { a: 30 } });
  schedule(world, [{ ...between(0, 600), ...window }]);
  await pass(1000);
  await world.rounds(3);
  expect(world.replicas).toBe(3);
  world.annotate(name, undefined);
  await pass(3000);
  await world.rounds(2);
  expect(world.replicas).toBe(Object.values(window)[0]);
});

test("a pause of scaling in keeps a count that a window allowed, after its end", async () => {
  const world = await underWindow();
  world.annotate("paused-scale-in", "true");
  await world.rounds(50);
  expect(world.replicas).toBe(8);
});

test("an edit that makes an open schedule invalid lowers nothing, across a restart too, until it is mended", async () => {
  const world = await underWindow();
  const edit = (rampUp?: string) =>
    world.api.edit(SCHEDULES, "sale", ({ spec }) => (spec.windows[0].rampUp = rampUp));
  edit("soon");
  await world.rounds(10);
  world.restart();
  await world.rounds(50);
  expect([world.replicas, ...bounds(world)]).toEqual([8, 8, 20]);
  expect(statusOf(world).conditions).toMatchObject([
    { status: "False", message: expect.stringMatching(/^spec\.windows\[0\]\.rampUp: must be a duration/) },
  ]);
  expect(eventsOf(world)).toEqual(["WindowOpened", "ScheduleInvalid"]);
  edit();
  await world.rounds(7);
  expect(world.replicas).toBe(0);
});

test("a schedule that was never valid changes nothing", async () => {
  const world = await World.start({ labels, replicas: 3, loads: { a: 30 } });
  schedule(world, [
    { ...between(0, 600), maxReplicas: 1 },
    { from: "2030-01-01T00:00:00", minReplicas: 9 },
  ]);
  await world.rounds(2);
  expect([world.replicas, ...bounds(world)]).toEqual([3, 1, 100]);
});

test.each(["forbidden", "refused"] as const)(
  "a replica whose list of schedules is %s lowers nothing",
  async (fault) => {
    const world = await underWindow();
    world.api.faultOf = ({ path }) => (path.includes(SCHEDULES) ? fault : undefined);
    world.restart();
    await world.rounds(50);
    expect([world.replicas, ...bounds(world)]).toEqual([8, 8, 20]);
    world.api.faultOf = () => undefined;
    await world.rounds(8);
    expect(world.replicas).toBe(0);
  },
);

test("the newest schedule of a namespace with too many windows is invalid, until there is room", async () => {
  const world = await World.start({ labels, replicas: 0 });
  const many = (more: Json) => Array(25).fill({ ...between(0, 600), ...more });
  for (let index = 0; index < 20; index++) schedule(world, many({ maxReplicas: 50 }), `filler-${index}`);
  await pass(2000);
  schedule(world, many({ minReplicas: 3 }), "a-late-one");
  await pass(1000);
  expect(world.replicas).toBe(0);
  expect(statusOf(world, "a-late-one").conditions[0].message).toMatch(/over 500 windows/);
  world.api.delete(SCHEDULES, "filler-0");
  await pass(1000);
  expect(world.replicas).toBe(3);
});

test("while upbeat only observes, a schedule causes no write", async () => {
  const world = await World.start({ labels, replicas: 0 });
  world.restart();
  Object.defineProperty(world.replica.scope, "observing", { value: "KEDA is live" });
  const before = writes(world);
  schedule(world, [{ ...between(5, 600), minReplicas: 3 }]);
  await pass(60_000);
  expect([world.replicas, writes(world), eventsOf(world)]).toEqual([0, before, []]);
});

test.each([
  ["may not scale down", { selectPolicy: "Disabled" }, 8],
  ["never reads", { stabilizationWindowSeconds: 30 }, 16],
])("after a window, a workload whose HPA %s still goes to zero", async (how, rules, rounds) => {
  const world = await underWindow({ remembers: true, spec: { maxReplicaCount: 10, ...scaleDown(rules) } });
  await world.rounds(40);
  if (how === "never reads") await pass(rounds * 15_000);
  else await world.rounds(rounds);
  expect(world.replicas).toBe(0);
});

test("a window's minimum is left by the scale-down window", async () => {
  const spec = { minReplicaCount: 1, maxReplicaCount: 10, ...scaleDown({ stabilizationWindowSeconds: 120 }) };
  const world = await underWindow({ remembers: true, loads: { a: 20 }, spec });
  await world.rounds(46);
  expect([world.replicas, ...bounds(world)]).toEqual([8, 1, 10]);
  await world.rounds(3);
  expect(world.replicas).toBe(2);
});

test.each<[string, Json, number]>([
  ["a window's", { maxReplicaCount: 20 }, 8],
  ["an edited", { maxReplicaCount: 20 }, 8],
  ["an edited", { maxReplicaCount: 4 }, 4],
  ["an edited", { triggers: [{ type: "cpu", metricType: "Utilization", metadata: { value: "60" } }] }, 2],
])("while the HPA cannot be updated, %s minimum makes no swing (%j)", async (whose, spec, reached) => {
  const world = await World.start({ labels, loads: { a: 20 }, spec: { minReplicaCount: 1, ...spec } });
  await world.rounds(1);
  world.api.faultOf = ({ method, path }) =>
    method !== "GET" && path.includes(HPAS) ? "forbidden" : undefined;
  if (whose === "an edited") world.editSpec({ minReplicaCount: 8, maxReplicaCount: 20 });
  else schedule(world, [{ ...between(0, 600), minReplicas: 8 }]);
  await pass(2000);
  for (let round = 0; round < 3; round++) {
    await world.syncHpa();
    expect(world.replicas).toBe(reached);
    await pass(15_000);
  }
  world.api.faultOf = () => undefined;
  await pass(20_000);
  expect(world.replicas).toBe(8);
});

test("a window ends on time though the clock is set back across its end", async () => {
  const world = await underWindow();
  await pass(599_500);
  expect(bounds(world)).toEqual([1, 4]);
  vi.setSystemTime(Date.now() - 3000);
  world.editSpec({ cooldownPeriod: 61 });
  await pass(1000);
  expect(bounds(world)).toEqual([8, 20]);
  await pass(2000);
  expect(bounds(world)).toEqual([1, 4]);
});
