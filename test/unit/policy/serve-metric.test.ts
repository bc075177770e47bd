import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseQuantity } from "../../../src/model/quantity.ts";
import { workloadKey, type Target } from "../../../src/model/workload.ts";
import { desiredHpa } from "../../../src/policy/hpa/manifest.ts";
import { NO_MEMORY } from "../../../src/policy/object/memory.ts";
import { serveMetric } from "../../../src/policy/object/serve.ts";
import { assessmentOf, objectWith, targetAt, type State } from "../controller/object.ts";
import { trigger } from "../controller/world.ts";
import type { Json } from "../kube/memory-api.ts";
import { choose, propose } from "./hpa-model.ts";

/** Two triggers, `a` and `b`, as the HPA that upbeat makes for them reads them. */
function scene({ metricType = "AverageValue", threshold = "10", formula, fallback }: Json) {
  const object = objectWith({
    triggers: ["a", "b"].map((name) => trigger(name, { name, metricType, metadata: { threshold } })),
    fallback: fallback && { failureThreshold: 1, ...fallback },
    advanced: formula && { scalingModifiers: { formula, metricType, target: threshold } },
  });
  const { plan } = object;
  return (states: State[], target: Target) => {
    const assessment = assessmentOf(plan, states);
    const content = desiredHpa({ object, target, ...assessment, minReplicas: 1, live: undefined })!;
    const { spec } = content;
    const values: string[] = [];
    const proposals = spec.metrics!.map(({ external }) => {
      const facts = {
        object,
        assessment,
        hpa: { content } as never,
        memory: NO_MEMORY,
        target: { phase: "found", target } as const,
      };
      const { served } = serveMetric(external!.metric.name, true, facts, { now: 0, wallMs: 0 });
      if (served.kind !== "values") return undefined;
      values.push(served.items[0]!.value);
      return propose(served.items[0]!.value, external!.target, target);
    });
    return { values, proposals, count: choose(proposals, target.replicas), activity: assessment.activity };
  };
}

const metricType = fc.constantFrom("AverageValue", "Value");
const threshold = fc.constantFrom("0.001", "0.007", "0.05", "0.28", "1", "2.5", "100", "1e9");
const formula = fc.constantFrom(undefined, "max(a, b)");
const count = fc.integer({ min: 1, max: 200 });

test("any value stays within the HPA's integers, and a huge one scales up", () => {
  const value = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.constant(Number.MAX_VALUE));
  const inRange = fc.property(
    fc.record({ metricType, threshold, formula }),
    value,
    fc.integer({ min: 1, max: 10_000 }),
    (setting, value, replicas) => {
      const { values, count } = scene(setting)([value, value], targetAt(replicas));
      expect(parseQuantity(values[0]!)! * 1000).toBeLessThan(2 ** 63);
      expect(count).toBeLessThan(2 ** 31);
      if (value <= 0) expect(values[0]).toBe("0");
      if (value > 1e16) expect(count).toBeGreaterThan(replicas);
    },
  );
  fc.assert(inRange, { seed: 1, numRuns: 300 });
});

test.each<[string | undefined, State]>([
  [undefined, "failed"],
  [undefined, "pending"],
  ["a + b", "failed"],
  ["(a ?? 0) + b", "pending"],
  ["b / a", 0],
])("under the formula %s, with a %s, an idle b shrinks nothing", (formula, state) => {
  expect(scene({ formula })([state, 0], targetAt(7))).toMatchObject({ count: 7, activity: "unknown" });
});

test("a replica that knows of no HPA gives no value that would undo an early step", () => {
  const object = objectWith({ triggers: [trigger("a", { metadata: { threshold: "10" } })] });
  const answer = (value: number, step: Json) =>
    serveMetric(
      "s0-prometheus",
      true,
      {
        object,
        assessment: assessmentOf(object.plan, [value]),
        hpa: undefined,
        memory: { ...NO_MEMORY, step },
        target: { phase: "found", target: targetAt(9) },
      },
      { now: 0, wallMs: 0 },
    ).served.kind;
  const step = { replicas: 9, floorUntil: 1000 };
  expect([answer(3, step), answer(200, step), answer(3, undefined)]).toEqual([
    "unavailable",
    "values",
    "values",
  ]);
});

test("after a step that spent the policy, the value holds the count however many pods the sync has counted", () => {
  const behavior = { scaleUp: { policies: [{ type: "Pods", value: 4, periodSeconds: 30 }] } };
  const object = objectWith({
    triggers: [trigger("a", { metadata: { threshold: "10" } })],
    advanced: { horizontalPodAutoscalerConfig: { behavior } },
  });
  const [assessment, target] = [assessmentOf(object.plan, [64]), targetAt(6)];
  const content = desiredHpa({ object, target, ...assessment, minReplicas: 1, live: undefined })!;
  const changes = [{ at: 0, from: 2, to: 6 }];
  const workload = workloadKey(object.namespace, object.target);
  const step = { workload, at: 0, replicas: 6, floorUntil: 300_000, countedUntil: 30_000, changes };
  const facts = { object, assessment, hpa: { content } as never, memory: { ...NO_MEMORY, step } };
  const { value } = serveMetric(
    "s0-prometheus",
    true,
    { ...facts, target: { phase: "found", target } },
    { now: 3000, wallMs: 0 },
  );
  expect(value).toBe(60);
});

describe("fallback", () => {
  const AIMS: Record<string, (current: number, replicas: number) => number> = {
    static: (_, replicas) => replicas,
    currentReplicas: (current) => current,
    currentReplicasIfHigher: Math.max,
    currentReplicasIfLower: Math.min,
  };

  test.each(Object.entries(AIMS))(
    "%s reaches its count within the HPA's tolerance, and stays there",
    (behavior, aim) => {
      const other = fc.constantFrom<State[]>(0, "fallback");
      const settles = fc.property(
        fc.record({ metricType, threshold, formula }),
        count,
        count,
        other,
        (setting, start, replicas, other) => {
          const sync = scene({ ...setting, fallback: { behavior, replicas } });
          const counts = [start];
          for (let round = 0; round < 12; round++)
            counts.push(sync(["fallback", other], targetAt(counts.at(-1)!)).count);
          const [wanted, reached] = [aim(start, replicas), counts.at(-1)!];
          expect(Math.min(...counts)).toBeGreaterThanOrEqual(Math.min(start, wanted));
          expect(counts.at(-2)).toBe(reached);
          // A target of a few thousandths cannot express every ratio.
          if (setting.metricType === "Value" && Number(setting.threshold) < 0.05) return;
          expect(Math.abs(wanted / reached - 1)).toBeLessThanOrEqual(0.12);
        },
      );
      fc.assert(settles, { seed: 1, numRuns: 100 });
    },
  );

  test("a Value target too small to express the count errs upwards", () => {
    const sync = scene({ metricType: "Value", threshold: "0.05", fallback: { replicas: 3 } });
    expect([100, 4].map((replicas) => sync(["fallback", 0], targetAt(replicas)).count)).toEqual([4, 3]);
  });

  test("currentReplicas holds the count while pods surge, go missing or turn unready", () => {
    const holds = fc.property(
      metricType,
      count,
      fc.integer({ min: -5, max: 30 }),
      fc.nat(10),
      (metricType, replicas, surge, unready) => {
        const currentReplicas = Math.max(1, replicas + surge);
        const target = targetAt(replicas, {
          currentReplicas,
          readyReplicas: Math.max(0, currentReplicas - unready),
        });
        const sync = scene({ metricType, fallback: { behavior: "currentReplicas", replicas: 0 } });
        expect(sync(["fallback", 0], target).count).toBe(replicas);
      },
    );
    fc.assert(holds, { seed: 1, numRuns: 200 });
  });

  test("a Value aims by the ready pods, and holds the count when none is ready", () => {
    const sync = scene({ metricType: "Value", fallback: { replicas: 12 } });
    const countWith = (readyReplicas: number) => sync(["fallback", 0], targetAt(6, { readyReplicas })).count;
    expect([6, 2, 0].map(countWith)).toEqual([12, 12, 6]);
  });

  test("a healthy trigger can ask for more, and one that only fails keeps the count from falling", () => {
    const sync = scene({ fallback: { replicas: 3 } });
    const countWith = (other: State) => sync(["fallback", other], targetAt(6)).count;
    expect([countWith(90), countWith("failed"), countWith(0)]).toEqual([9, 6, 3]);
  });

  test.each(["AverageValue", "Value"])(
    "scalingModifiers makes the trigger nil, and a nil %s the fallback",
    (metricType) => {
      const sync = scene({
        metricType,
        formula: "a ?? b",
        fallback: { behavior: "scalingModifiers", replicas: 3 },
      });
      expect(sync(["fallback", 70], targetAt(1))).toMatchObject({ count: 7, activity: "active" });
      expect(sync(["fallback", "fallback"], targetAt(1)).count).toBe(3);
    },
  );
});
