import fc from "fast-check";
import { afterEach, expect, test } from "vitest";
import { doubtsOf, obstacleTo } from "../../../src/replay/doubts.ts";
import { replay } from "../../../src/replay/figures.ts";
import type { Scenario } from "../../../src/replay/types.ts";
import { trigger, World } from "../controller/world.ts";
import { pass, stopClock } from "../kube/clock.ts";
import { behavior, FROM, scenario, type Loads } from "./scenario.ts";

afterEach(stopClock);

/** Such as `60 hpa 4`: the second, who made the change, and the new count. */
const story = (one: Scenario) =>
  replay(one).changes.map(({ at, cause, to }) => `${(at - FROM) / 1000} ${cause} ${to}`);

// prettier-ignore
const RUSH: Loads = [[65, 20], [535, 80], [900, 20]];
// prettier-ignore
const GAP: Loads = [[60, 40], [600, NaN], [600, 40]];
const STRICT = [trigger("a", { metadata: { ignoreNullValues: "false" } })];
const CPU = { type: "cpu", metricType: "Utilization", metadata: { value: "50" } };
const REDIS = { type: "redis", name: "b", metadata: { address: "redis:6379", listName: "jobs" } };

test("the HPA doubles the count at each visit, and descends after its window", () => {
  expect(story(scenario([RUSH]))).toEqual(["75 hpa 4", "90 hpa 8", "885 hpa 2"]);
});

const between = (from: number, until: number) => ({
  from: new Date(FROM + from * 1000).toISOString(),
  until: new Date(FROM + until * 1000).toISOString(),
});

test("a window wakes a workload on time, and the HPA descends before the step to zero", () => {
  const windows = [{ ...between(1001, 2001), minReplicas: 6, rampUp: "10s" }];
  const one = scenario([[[4000, 0]]], { cooldownPeriod: 60 }, { windows });
  expect(story(one)).toEqual([
    "991 schedule 2",
    "996 schedule 4",
    "1001 schedule 6",
    "2310 hpa 1",
    "2310 idle 0",
  ]);
  expect(replay(one).wakes).toBe(1);
  expect(
    replay(scenario([[[100, 0]]], {}, { windows: [{ ...between(0, 50), minReplicas: 3 }] })).initial,
  ).toBe(3);
});

test("a window's maximum replaces the object's, also for the time at the maximum", () => {
  const windows = [
    { ...between(1500, 3000), maxReplicas: 20 },
    { ...between(4500, 6000), maxReplicas: 2 },
  ];
  const one = scenario([[[7505, 80]]], { maxReplicaCount: 5 }, { windows });
  expect(story(one)).toEqual(["1500 hpa 8", "3000 hpa 5", "4500 hpa 2", "6000 hpa 4", "6015 hpa 5"]);
  expect(replay(one).atMaximumMs).toBe((7500 - 1500 - 15) * 1000);
});

test("frequent polls bring early steps, unless those are off", () => {
  const spec = { pollingInterval: 5 };
  expect(story(scenario([RUSH], spec))).toEqual(["65 early 4", "75 hpa 8", "885 hpa 2"]);
  const annotations = { "upbeat.sh/early-scale-up": "false" };
  for (const off of [{ earlyByDefault: false }, { annotations }])
    expect(story(scenario([RUSH], spec, off))[0]).toBe("75 hpa 4");
});

test("policies limit both directions", () => {
  const policies = [{ type: "Pods", value: 3, periodSeconds: 60 }];
  const rules = { scaleUp: { policies }, scaleDown: { policies, stabilizationWindowSeconds: 0 } };
  expect(story(scenario([RUSH], behavior(rules)))).toEqual([
    "75 hpa 5",
    "135 hpa 8",
    "600 hpa 5",
    "660 hpa 2",
  ]);
});

test("a workload wakes above its activation threshold, at a poll, and sleeps after its cooldown", () => {
  const triggers = [trigger("a", { metadata: { activationThreshold: "5" } })];
  // prettier-ignore
  const one = scenario([[[100, 3], [200, 8], [600, 0]]], { triggers, pollingInterval: 60, cooldownPeriod: 100 });
  expect(story(one)).toEqual(["120 wake 1", "400 idle 0"]);
  expect(replay(one)).toMatchObject({ initial: 0, wakes: 1, shortMs: 20_000, replicaHours: 280 / 3600 });
});

test("a gap is an empty result, and a failure where the manifest or the caller says so", () => {
  const fallback = { failureThreshold: 3, replicas: 7 };
  expect(story(scenario([GAP], { fallback })).slice(0, 2)).toEqual(["345 hpa 1", "360 idle 0"]);
  expect(story(scenario([GAP], { triggers: STRICT }))).toEqual([]);
  const fallsBack = ["105 hpa 7", "945 hpa 4"];
  expect(story(scenario([GAP], { triggers: STRICT, fallback }))).toEqual(fallsBack);
  expect(story(scenario([GAP], { fallback }, { gaps: "outage" }))).toEqual(fallsBack);
});

test("a formula joins its triggers, and may read the clock", () => {
  const triggers = [trigger("a", { name: "a" }), trigger("b", { name: "b" })];
  const formula = "(a + b) * (now().UTC().Hour() == 1 ? 2 : 1)";
  const spec = { triggers, advanced: { scalingModifiers: { formula, target: "10" } } };
  expect(story(scenario([[[9000, 10]], [[9000, 20]]], spec))).toEqual(["3600 hpa 6", "7485 hpa 3"]);
});

test("a cron trigger needs no history, and keeps to its zone", () => {
  const metadata = { timezone: "Europe/Paris", start: "0 9 * * *", end: "0 17 * * *", desiredReplicas: "4" };
  const one = scenario([[[86_400, 0]]], { triggers: [trigger("a"), { type: "cron", metadata }] });
  expect(story(one)).toEqual(["28800 wake 1", "28800 early 4", "57885 hpa 1", "57900 idle 0"]);
});

test("a stand-in for cpu is the sum over the pods", () => {
  // prettier-ignore
  const one = scenario([[[60, 100], [60, 200]]], { triggers: [CPU], minReplicaCount: 1 });
  expect([replay(one).initial, ...story(one)]).toEqual([2, "60 hpa 4"]);
});

test("the figures count the time at the maximum, and that in which ready pods fell short", () => {
  expect(replay(scenario([RUSH]))).toMatchObject({ peak: 8, atMaximumMs: 0, shortMs: 25_000 });
  const slow = replay(scenario([RUSH], {}, { startupMs: 60_000 }));
  expect(slow).toMatchObject({ shortMs: 85_000, shortReplicaHours: (70 * 6 + 15 * 4) / 3600 });
  expect(replay(scenario([RUSH], { maxReplicaCount: 4 }))).toMatchObject({
    atMaximumMs: 810_000,
    shortMs: 535_000,
  });
});

test("it says what it cannot know", () => {
  const triggers = [trigger("a", { name: "a" }), REDIS];
  const doubts = (spec: object, query = "a") =>
    doubtsOf(scenario([GAP], spec), new Map([[0, query]])).join("\n");
  expect(doubts({})).toMatch(/no data for 48% .* counts as 0/);
  expect(doubts({ triggers })).toMatch(/triggers\[1\] \(b\) has no history .* --query '1=PROMQL'/);
  expect(doubts({ triggers: [trigger("a", { metricType: "Value" })] })).toMatch(/Value metric/);
  expect(doubts({}, "avg(busy)")).toMatch(/depends on the number of pods/);
  expect(doubtsOf(scenario([RUSH]), new Map([[0, "sum(rate(requests_total[1m]))"]]))).toEqual([]);
  const advanced = { scalingModifiers: { formula: "a + b", target: "1" } };
  expect(obstacleTo(scenario([RUSH], { triggers, advanced }).plan, new Map([[0, "a"]]))).toMatch(
    /formula needs it/,
  );
  expect(obstacleTo(scenario([RUSH], { triggers: [REDIS] }).plan, new Map())).toMatch(/has no history/);
});

const rules = fc.record(
  {
    stabilizationWindowSeconds: fc.constantFrom(0, 40, 130),
    policies: fc.tuple(
      fc.record({
        type: fc.constant("Pods"),
        value: fc.constantFrom(1, 3),
        periodSeconds: fc.constantFrom(20, 100),
      }),
    ),
  },
  { requiredKeys: [] },
);
const specs = fc
  .record({
    pollingInterval: fc.constantFrom(5, 10, 30, 70),
    cooldownPeriod: fc.constantFrom(20, 300, 2000),
    bounds: fc.constantFrom<object>({}, { minReplicaCount: 2 }, { minReplicaCount: 3, idleReplicaCount: 1 }),
    rules: fc.option(fc.record({ scaleUp: rules, scaleDown: rules })),
    fallback: fc.option(fc.constant({ failureThreshold: 2, replicas: 5 }), { nil: undefined }),
    useCachedMetrics: fc.boolean(),
  })
  .map(({ bounds, rules, useCachedMetrics, ...spec }) => ({
    ...spec,
    ...bounds,
    ...(rules && behavior(rules)),
    maxReplicaCount: 12,
    triggers: [trigger("a", { useCachedMetrics })],
  }));

test("for any load and manifest, counts keep their bounds, and skipping time changes none", () => {
  const moves = fc.tuple(fc.constantFrom(35, 400, 3005), fc.constantFrom(0, 0, 15, 42, 200, NaN));
  const schedules = fc.constantFrom(
    undefined,
    [{ ...between(1203, 2901), minReplicas: 9, rampDown: "3m" }],
    [{ start: "10 * * * *", end: "40 * * * *", timezone: "UTC", maxReplicas: 4, rampUp: "1m" }],
  );
  const histories = fc.array(moves, { minLength: 3, maxLength: 7 });
  const holds = fc.property(specs, histories, schedules, (spec, loads, windows) => {
    const one = scenario([loads], spec, { gaps: "outage", windows });
    const { changes, initial, counts } = replay(one);
    expect(Math.max(...counts)).toBeLessThanOrEqual(12);
    expect(Math.min(...counts)).toBeGreaterThanOrEqual(one.plan.idleReplicas ?? one.plan.minReplicas);
    expect(changes.map(({ from }) => from)).toEqual([initial, ...changes.map(({ to }) => to)].slice(0, -1));
    // The HPA sees no billionth, but a load that wobbles by one is never at rest.
    const wobbling = one.series.get(0)!.map((load, index) => load - (index % 2) * 1e-9);
    const restless = { ...one, series: new Map([[0, wobbling]]) };
    expect(replay(restless).changes).toEqual(changes);
  });
  fc.assert(holds, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 40) });
});

test.each<[string, object]>([
  ["polls timed to the HPA's reads", { pollingInterval: 30, minReplicaCount: 1 }],
  ["early steps, sleep and a wake", { pollingInterval: 1, cooldownPeriod: 40 }],
  [
    "a shared policy",
    {
      pollingInterval: 1,
      minReplicaCount: 1,
      ...behavior({ scaleUp: { policies: [{ type: "Pods", value: 2, periodSeconds: 40 }] } }),
    },
  ],
  [
    "a fallback",
    { pollingInterval: 30, minReplicaCount: 1, fallback: { failureThreshold: 2, replicas: 15 } },
  ],
])("it makes the changes that upbeat's real parts make, with %s", async (_, spec) => {
  // prettier-ignore
  const loads: Loads = [[125, 20], [90, 110], [105, NaN], [360, 30], [120, 0], [90, 55]];
  const one = scenario([loads], { cooldownPeriod: 60, ...spec }, { stepMs: 1000, gaps: "outage" });
  const world = await World.start({ spec, loads: { a: 20 }, early: true });
  const counts: number[] = [];
  for (const [second, load] of one.series.get(0)!.entries()) {
    world.loads.a = Number.isNaN(load) ? "down" : load;
    world.scale(world.replicas);
    if (second % 15 === 0) await world.syncHpa();
    await pass(1000);
    counts.push(world.replicas);
  }
  world.replica.kill();
  const { changes, replicaHours } = replay(one);
  const lasting = changes.filter(({ at }, index) => at !== changes[index + 1]?.at);
  expect(lasting.map(({ to }) => to)).toEqual(counts.filter((count, at) => count !== (counts[at - 1] ?? 2)));
  const real = counts.reduce((sum, count) => sum + count) / 3600;
  expect(Math.abs(replicaHours / real - 1)).toBeLessThan(0.02);
});
