import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { boundsAt } from "../../../src/policy/schedule/bounds.ts";
import { partsOf, tune, type TuneOptions } from "../../../src/replay/tune/choices.ts";
import { daysOf } from "../../../src/replay/tune/days.ts";
import { editsOf } from "../../../src/replay/tune/knobs.ts";
import { CYCLES } from "../../../src/replay/tune/schedule.ts";
import { cheapestSteps, SLOTS } from "../../../src/replay/tune/steps.ts";
import { verdictOn } from "../../../src/replay/tune/verdict.ts";
import { schedulesWith } from "../../../src/replay/tune/windows.ts";
import { trigger } from "../controller/world.ts";
import { behavior, FROM, scenario } from "./scenario.ts";

vi.setConfig({ testTimeout: 120_000 });

const [HOUR, DAY] = [3_600_000, 86_400_000];

/** From a Monday on, with a value every five minutes and a threshold of 10. */
function workload(days: number, loadAt: (hour: number, day: number) => number, more = {}, timezone = "UTC") {
  const loads = Array.from(
    { length: days * 288 + 1 },
    (_, slot) => [300, loadAt((slot % 288) / 12, Math.floor(slot / 288))] as const,
  );
  const spec = {
    scaleTargetRef: { name: "web" },
    triggers: [trigger("a")],
    pollingInterval: 30,
    minReplicaCount: 1,
    ...more,
  };
  return {
    spec,
    timezone,
    scenario: scenario([loads], spec, { stepMs: 300_000, hpaPeriodMs: 300_000, startupMs: 600_000 }),
  };
}

function choiceFor(
  one: ReturnType<typeof workload>,
  spend: number | undefined,
  options: Partial<TuneOptions> = {},
) {
  const all = {
    wishes: [{ name: "it", spend }],
    capacities: new Map(),
    tolerances: true,
    schedule: true,
    ...options,
  };
  const { choices, present } = tune(one, all, () => undefined);
  return { ...choices[0]!, present };
}

const office = (hour: number) => (hour >= 9 && hour < 17 ? 200 : 40);

function noise(seed: number) {
  return () => (seed = (seed * 16807) % 2147483647) / 2147483647;
}

test("a step that comes each day gets a window that opens before it, by the local clock", () => {
  const { knobs, verdict, later, present } = choiceFor(workload(5, office, {}, "Asia/Tokyo"), 1.05);
  expect(verdict).toBe("holds");
  const [floor] = knobs.schedule!.floors;
  expect(floor!.from / 60).toSatisfy((hour: number) => hour > 17.5 && hour <= 18 - 10 / 60);
  expect(floor!.replicas).toBeGreaterThanOrEqual(20);
  expect(present.later.missing).toBeGreaterThan(2 * HOUR);
  expect(later.missing).toBe(0);
  expect(later.cost).toBeLessThanOrEqual(1.05 * present.later.cost);
});

test("a step that skips weekends gets no window then", () => {
  const { knobs, verdict } = choiceFor(
    workload(12, (hour, day) => (day % 7 < 5 ? office(hour) : 40)),
    1.03,
    { tolerances: false },
  );
  expect(verdict).toBe("holds");
  expect(knobs.schedule!.floors.map(({ weekdays }) => weekdays)).toEqual([[1, 2, 3, 4, 5]]);
});

test("a step that comes at another hour each day gets no window", () => {
  const hours = [3, 14, 8, 20, 11, 17];
  const { knobs } = choiceFor(
    workload(5, (hour, day) => (Math.floor(hour) === hours[day] ? 200 : 40)),
    1.2,
  );
  expect(knobs.schedule).toBeUndefined();
});

test("the later days have no say in the search, and overrule what it found", () => {
  const [steady, moved] = [0, 3].map((shift) =>
    choiceFor(
      workload(5, (hour, day) => office(hour + (day >= 3 ? shift : 0))),
      1.03,
    ),
  );
  expect(moved!.knobs).toEqual(steady!.knobs);
  expect([steady!.verdict, moved!.verdict]).toEqual(["holds", "noGain"]);
});

test("replicas that carry more than their threshold can be fewer, and keep a spare", () => {
  const one = workload(4, (hour) => 60 - 50 * Math.cos((hour / 12) * Math.PI), { minReplicaCount: 4 });
  const { knobs, verdict, later, present } = choiceFor(one, undefined, { capacities: new Map([[0, 20]]) });
  expect(verdict).toBe("holds");
  expect(knobs.minimum).toBe(2);
  expect(later.cost).toBeLessThan(0.7 * present.later.cost);
  expect(later.missing).toBeLessThan(0.01 * HOUR);
});

test("only a lower spend may leave a steady load short", () => {
  const one = workload(3, () => 200);
  expect(choiceFor(one, undefined).verdict).toBe("nothingFound");
  const { verdict, later, present } = choiceFor(one, 0.8);
  expect(verdict).toBe("holds");
  expect(later.cost / present.later.cost).toSatisfy((share: number) => share >= 0.7 && share <= 0.8);
});

test("a workload that is woken every half hour gets a cooldown that suits it", () => {
  const one = workload(4, (hour) => (hour < 6 && hour % 0.5 < 0.05 ? 5 : 0), {
    minReplicaCount: 0,
    cooldownPeriod: 30_000,
  });
  const { knobs, verdict } = choiceFor(one, undefined, { schedule: false });
  expect([verdict, knobs.cooldown]).toEqual(["holds", 1800]);
});

test("on noisy load it keeps to the cost, the starts, the capacity and the owner's policy", () => {
  const random = noise(3);
  const policies = [{ type: "Pods", value: 3, periodSeconds: 300 }];
  const one = workload(4, (hour) => office(hour) * (0.5 + random()), behavior({ scaleDown: { policies } }));
  const { knobs, earlier, later, present, verdict } = choiceFor(one, 1.1, {
    tolerances: false,
    schedule: false,
  });
  expect(verdict).toBe("holds");
  expect(earlier.cost).toBeLessThanOrEqual(1.1 * present.earlier.cost);
  expect(later.starts).toBeLessThanOrEqual(1.5 * present.later.starts);
  expect(knobs.threshold).toBeLessThanOrEqual(1);
  expect(knobs.schedule).toBeUndefined();
  expect(editsOf(one, knobs).map(({ path }) => path.at(-1))).not.toEqual(
    expect.arrayContaining([expect.stringMatching(/tolerance|policies/)]),
  );
});

test.each<[string, number | undefined, object]>([
  ["holds", 1, { missing: 80 }],
  ["noGain", 1, { missing: 95 }],
  ["costsMore", 1, { missing: 10, cost: 1200 }],
  ["startsMore", 1, { missing: 10, starts: 16 }],
  ["holds", undefined, { cost: 900 }],
  ["noGain", undefined, { cost: 995 }],
  ["fallsShort", undefined, { cost: 900, missing: 120 }],
  ["holds", 0.96, { cost: 900, missing: 500 }],
])("the verdict is %s for a spend of %s and later figures of %j", (verdict, spend, change) => {
  const figures = { cost: 1000, missing: 100, shortMs: 1, starts: 10 };
  const present = { earlier: figures, later: figures };
  expect(verdictOn({ name: "it", spend }, { ...present, later: { ...figures, ...change } }, present)).toBe(
    verdict,
  );
});

test("thresholds are edited where each trigger keeps them", () => {
  const paths = (spec: object) =>
    editsOf(workload(1, office, spec), { threshold: 0.75 }).map(
      ({ path, value }) => `${path.join(".")}=${value}`,
    );
  const redis = { type: "redis", metadata: { address: "redis:6379", listName: "jobs" } };
  const advanced = { scalingModifiers: { formula: "a * 2", target: "40" } };
  expect(paths({ triggers: [redis] })).toEqual(["spec.triggers.0.metadata.listLength=3.75"]);
  expect(
    paths({ triggers: [{ type: "cpu", metricType: "Utilization", metadata: { value: "50" } }] }),
  ).toEqual(["spec.triggers.0.metadata.value=38"]);
  expect(paths({ triggers: [trigger("a", { name: "a" })], advanced })).toEqual([
    "spec.advanced.scalingModifiers.target=30",
  ]);
});

test("days follow each other without a gap, also when the clocks change", () => {
  const part = { from: Date.parse("2030-03-29T12:00Z"), to: Date.parse("2030-04-02T00:00Z") };
  const days = daysOf(part, "Europe/Paris");
  expect(days.map(({ from }) => from)).toEqual([part.from, ...days.slice(0, -1).map(({ to }) => to)]);
  expect(days.map(({ weekday }) => weekday)).toEqual([5, 6, 0, 1, 2]);
  expect(days.map(({ from, to }) => (to - from) / HOUR).sort((a, b) => a - b)).toEqual([2, 11, 23, 24, 24]);
  expect(partsOf({ from: 0, to: 7 * DAY })[1]).toEqual({ from: 5 * DAY, to: 7 * DAY });
});

test("any floor is a valid window, which is open just when the floor says", () => {
  const one = workload(1, office);
  const floors = fc.record({
    weekdays: fc.constantFrom(...CYCLES.flatMap((cycle): (readonly number[])[] => [...cycle])),
    from: fc.integer({ min: -60, max: 700 }),
    until: fc.oneof(fc.integer({ min: 701, max: 1379 }), fc.constant(1440)),
    replicas: fc.constant(7),
  });
  const holds = fc.property(floors, fc.nat(7 * 1440), (floor, minute) => {
    fc.pre(floor.until - floor.from < 1440);
    const meant = [0, 1].some((later) => {
      const [day, at] = [Math.floor(minute / 1440) + later, (minute % 1440) - later * 1440];
      return floor.weekdays.includes((day + 1) % 7) && at >= floor.from && at < floor.until;
    });
    expect(boundsAt(one.scenario.plan, schedulesWith(one, [floor]), FROM + minute * 60_000).minReplicas).toBe(
      meant ? 7 : 1,
    );
  });
  fc.assert(holds, { seed: 1, numRuns: 200 });
});

test("steps never overlap, and are as few as asked", () => {
  const holds = fc.property(
    fc.integer({ min: 1, max: 1e6 }),
    fc.integer({ min: 1, max: 6 }),
    (seed, most) => {
      const random = noise(seed);
      const cost = Float64Array.from({ length: SLOTS * 3 }, (_, cell) => cell % 3);
      const steps = cheapestSteps({ cost, saved: cost.map((level) => level * 2 * random()) }, 1, 1, most);
      expect(steps.length).toBeLessThanOrEqual(most);
      const edges = steps.flatMap(({ from, until }) => [from, until - 0.5]);
      expect(edges).toEqual(edges.toSorted((a, b) => a - b));
    },
  );
  fc.assert(holds, { seed: 1, numRuns: 20 });
});
