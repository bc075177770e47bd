import { expect, test } from "vitest";
import type { HpaBehavior } from "../../../src/model/hpa.ts";
import { hpaStep, type HpaMemory } from "../../../src/policy/hpa/step.ts";

const rules = (type: string, value: number, more = {}) => ({
  selectPolicy: "Max",
  stabilizationWindowSeconds: 0,
  policies: [{ type, value, periodSeconds: 60 }],
  ...more,
});

/** The counts after syncs that are 15 s apart. */
function counts(start: number, proposals: (number | undefined)[][], behavior?: HpaBehavior) {
  let memory: HpaMemory | undefined;
  let count = start;
  return proposals.map((asked, sync) => {
    ({ replicas: count, memory } = hpaStep(
      { minReplicas: 1, maxReplicas: 60, behavior },
      count,
      asked,
      memory,
      sync * 15_000,
      40_000,
    ));
    return count;
  });
}

test("without behavior a past spike keeps the count climbing, and it falls when the window has passed", () => {
  expect(counts(1, [[50], [1], [1], [1]])).toEqual([4, 8, 16, 1]);
});

test("the first sync holds the count that it finds for one window", () => {
  expect(counts(9, [[1], [1], [1], [1]])).toEqual([9, 9, 9, 1]);
});

test("a failing metric lets the count rise, and not fall", () => {
  expect(counts(4, [[6, undefined], [1, undefined], [undefined], [1, undefined], [1, 1]])).toEqual([
    6, 6, 6, 6, 1,
  ]);
});

test("a count out of bounds jumps to the bound, and zero stays", () => {
  expect([counts(90, [[1]]), counts(0, [[5]])]).toEqual([[60], [0]]);
});

test("percentages keep the controller's floating-point order", () => {
  const behavior = { scaleUp: rules("Percent", 10), scaleDown: rules("Percent", 80) };
  expect([counts(50, [[60]], behavior), counts(10, [[1]], behavior)]).toEqual([[56], [1]]);
});

test("a policy's allowance comes back when its period has passed", () => {
  const behavior = { scaleUp: rules("Pods", 2), scaleDown: rules("Pods", 1) };
  expect(counts(2, Array(5).fill([20]), behavior)).toEqual([4, 4, 4, 4, 6]);
});
