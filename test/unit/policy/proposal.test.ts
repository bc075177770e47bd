import fc from "fast-check";
import { expect, test } from "vitest";
import { propose } from "../../../src/policy/hpa/step.ts";
import { valueAiming } from "../../../src/policy/object/told.ts";

const at = (replicas: number, readyReplicas = replicas) => ({
  replicas,
  currentReplicas: replicas,
  readyReplicas,
});

test.each([
  [37.5, 10, "AverageValue", at(1), { replicas: 4, exact: 3.75 }],
  [43, 10, "AverageValue", at(4), { replicas: 4, exact: 4.3, within: 0.1 }],
  [0.3, 0.1, "AverageValue", at(1), { replicas: 3, exact: 3 }],
  [20, 10, "Value", at(4, 3), { replicas: 6, exact: 6 }],
  [0, 10, "AverageValue", at(0), { replicas: 0, exact: 0 }],
] as const)("%d against %d as %s", (value, goal, type, counts, proposed) => {
  expect(propose(value, goal, type, counts)).toEqual(proposed);
});

test("an HPA's own tolerance holds for its direction only", () => {
  const behavior = { scaleUp: { tolerance: "10m" } };
  expect(propose(1050, 10, "AverageValue", at(100), behavior).replicas).toBe(105);
  expect(propose(950, 10, "AverageValue", at(100), behavior).replicas).toBe(100);
});

test("the value that upbeat serves for a count is worked back to that count", () => {
  const count = fc.integer({ min: 1, max: 9 });
  const type = fc.constantFrom("Value" as const, "AverageValue" as const);
  const holds = fc.property(
    count,
    count,
    fc.integer({ min: 1, max: 5000 }),
    type,
    (wanted, now, goal, kind) => {
      expect(propose(valueAiming(wanted, goal, kind, at(now)), goal, kind, at(now)).replicas).toBe(wanted);
    },
  );
  fc.assert(holds, { seed: 1 });
});
