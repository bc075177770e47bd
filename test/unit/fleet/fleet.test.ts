import { afterEach, expect, test, vi } from "vitest";
import { kedaFamilies } from "../../../src/fleet/keda-series.ts";
import { KEY, trigger, World } from "../controller/world.ts";
import { pass, stopClock } from "../kube/clock.ts";

afterEach(stopClock);

const fallback = { failureThreshold: 2, replicas: 6 };

function answer({ read }: World["replica"], metric?: string) {
  const served = read(metric);
  return served.kind === "values" ? served.items[0]!.value : `${served.kind}: ${served.message}`;
}

test("a read makes no query and no call, and gives the value's true age", async () => {
  const world = await World.start({ loads: { a: 12.5 } });
  const before = [world.queries, world.api.calls.length];
  for (let read = 0; read < 100; read++) world.replica.read();
  expect(world.replica.read("S0-Prometheus")).toMatchObject({
    items: [{ value: "12500m", ageMs: expect.closeTo(1990, -2) }],
  });
  expect(answer(world.replica, "s1-cron")).toMatch(/^unknown: .*its metrics are: s0-prometheus/);
  await pass(100);
  expect([world.queries, world.api.calls.length]).toEqual(before);
});

test.each<[string, (world: World) => unknown, RegExp]>([
  [
    "its query is edited",
    (world) => world.editSpec({ triggers: [trigger("b")] }),
    /^unavailable.*first query/,
  ],
  ["it is paused", (world) => world.annotate("paused", "true"), /^unavailable.*paused/],
  ["it is deleted", (world) => world.api.delete("scaledobjects", "web"), /^unknown.*does not exist/],
  [
    "its target is changed",
    (world) => world.editSpec({ scaleTargetRef: { name: "b" } }),
    /still scales the old one/,
  ],
  ["a newer query fails", (world) => ((world.loads.a = "down"), pass(10_000)), /^unavailable.*answered 400/],
  ["only its maximum is edited", (world) => world.editSpec({ maxReplicaCount: 9 }), /^20$/],
])("the answer when %s", async (_, change, expected) => {
  const world = await World.start({ loads: { a: 20, b: 30 } });
  await change(world);
  await pass(1);
  expect(answer(world.replica)).toMatch(expected);
});

test("an HPA that reads its metrics a second apart still makes one round", async () => {
  const loads = { a: 20, b: 20, c: 20, d: 20 };
  const world = await World.start({ spec: { triggers: Object.keys(loads).map((it) => trigger(it)) }, loads });
  for (let round = 0; round < 5; round++) {
    for (const index of [0, 1, 2, 3]) await pass(1000).then(() => world.replica.read(`s${index}-prometheus`));
    await pass(46_000);
  }
  expect(world.replica.collector.roundMs).toBe(50_000);
});

test("under a formula only its result is served, and its reads set the round", async () => {
  const advanced = { scalingModifiers: { formula: "a / 100", target: "1" } };
  const triggers = [trigger("a", { name: "a" })];
  const world = await World.start({ spec: { advanced, triggers }, loads: { a: 2000 } });
  expect(answer(world.replica, "s0-prometheus")).toMatch(/^unknown: .*its metrics are: composite-metric/);
  expect(answer(world.replica, "composite-metric")).toBe("20");
  await pass(20_000).then(() => world.replica.read("composite-metric"));
  expect(world.replica.collector.roundMs).toBe(20_000);
});

test("a value lapses at twice its interval plus the timeout, whatever the wall clock does", async () => {
  const world = await World.start({ loads: { a: 20 } });
  const now = performance.now();
  vi.setSystemTime(Date.now() + 3_600_000);
  vi.spyOn(performance, "now").mockReturnValue(now + 27_900);
  expect(answer(world.replica)).toBe("20");
  vi.spyOn(performance, "now").mockReturnValue(now + 28_100);
  expect(answer(world.replica)).toMatch(/too old/);
  expect(world.replica.fleet.of(KEY)?.activity).toBe("unknown");
});

test("the time in which a frozen process saw nothing is no cooldown", async () => {
  const world = await World.start({ spec: { minReplicaCount: 0, cooldownPeriod: 60 }, loads: { a: 20 } });
  world.loads.a = 0;
  await pass(15_000);
  const now = performance.now.bind(performance);
  vi.spyOn(performance, "now").mockImplementation(() => now() + 600_000);
  vi.setSystemTime(Date.now() + 600_000);
  await pass(30_000);
  expect(world.replicas).toBe(2);
  await pass(60_000);
  expect(world.replicas).toBe(0);
});

test.each([
  ["at zero", 0, false, 2],
  ["while it runs", 20, false, 40],
  ["with useCachedMetrics", 20, true, 2],
])("a pollingInterval of 300 s %s", async (_, load, useCachedMetrics, inTenMinutes) => {
  const spec = { pollingInterval: 300, triggers: [trigger("a", { useCachedMetrics })] };
  const world = await World.start({ spec, loads: { a: load } });
  await pass(300_000);
  world.queries = 0;
  await pass(600_000);
  expect(world.queries).toBe(inTenMinutes);
});

test("a fallback starts above its threshold, wakes the workload, outlasts a restart without a write, and clears", async () => {
  const world = await World.start({ spec: { fallback }, replicas: 0, loads: { a: "down" } });
  for (let read = 0; read < 15; read++) await pass(1000).then(() => world.replica.read());
  expect([world.replicas, world.condition("Fallback")?.status]).toEqual([0, "False"]);
  await world.rounds(2);
  world.restart();
  await pass(100);
  world.api.calls.length = 0;
  expect(answer(world.replica)).toBe("60");
  await world.rounds(5);
  expect([world.replicas, world.object.status.health["s0-prometheus"].numberOfFailures]).toEqual([6, 3]);
  expect(world.api.calls).toEqual([]);
  world.loads.a = 0;
  await world.rounds(6);
  expect([world.replicas, world.condition("Fallback")?.status]).toEqual([0, "False"]);
});

test("a follower that is cut off serves a fallback only while the status says so", async () => {
  const world = await World.start({ spec: { fallback }, loads: { a: 200 } });
  const follower = world.startReplica({ leading: false, loads: { a: "down" } });
  const answerAt = async (load: number | "down") => {
    world.loads.a = load;
    await pass(60_000);
    return answer(follower);
  };
  expect(await answerAt(200)).toMatch(/^unavailable/);
  expect(await answerAt("down")).toBe("60");
  expect(await answerAt(200)).toMatch(/^unavailable/);
});

test("missing credentials get an HPA and hold the count, and never start a fallback", async () => {
  const triggers = [trigger("a", { authenticationRef: { name: "token" } })];
  const world = await World.start({ spec: { fallback, triggers } });
  await world.rounds(10);
  expect([Boolean(world.hpa), world.replicas, world.condition("Fallback")?.status]).toEqual([
    true,
    2,
    "False",
  ]);
  expect(world.condition("Ready")?.message).toMatch(/token.* does not exist/);
});

test("KEDA's series carry its labels, and end with their object, as do its queries", async () => {
  const triggers = [trigger("a"), trigger("b", { name: "backlog" })];
  const world = await World.start({ spec: { triggers }, loads: { a: 20, b: "down" } });
  const { fleet, objects, collector } = world.replica;
  const jobFleet = { of: () => undefined, refresh() {}, onChange() {} };
  const series = () =>
    kedaFamilies({ fleet, jobFleet }, [...objects.values()], [], []).flatMap(
      ([{ name, labels: names }, all]) =>
        [...all].map(([labels, value]) => {
          expect(labels).toHaveLength(names.length);
          return `${name}{${labels}} ${value}`;
        }),
    );
  expect(series()).toEqual(
    expect.arrayContaining([
      "keda_scaler_metrics_value{shop,web,prometheusScaler,0,s0-prometheus,scaledobject} 20",
      "keda_scaler_detail_errors_total{shop,web,backlog,1,s1-prometheus,scaledobject} 1",
      "keda_scaled_object_paused{shop,web} 0",
      "keda_trigger_registered_total{prometheus} 2",
    ]),
  );
  expect(series().join()).not.toContain("keda_scaler_metrics_value{shop,web,backlog");
  world.api.delete("scaledobjects", "web");
  await pass(100);
  expect(series()).toEqual([expect.stringMatching(/^keda_build_info/)]);
  expect(await world.metrics.registry.metrics()).not.toContain('"web"');
  expect(collector.load().queries).toBe(0);
});
