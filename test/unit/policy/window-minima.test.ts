import { expect, test } from "vitest";
import { NO_MEMORY } from "../../../src/policy/object/memory.ts";
import { windowMinimaOf } from "../../../src/policy/object/window-minimum.ts";

/** From each second on, a window's minimum or none; or a read by the HPA. Gives the minima that are left at the end. */
function minimaAfter(...events: [seconds: number, what: number | "none" | "read"][]) {
  let past = { windowMinima: NO_MEMORY.windowMinima, reads: NO_MEMORY.reads };
  let minimum: number | undefined;
  for (const [seconds, what] of events) {
    const now = seconds * 1000;
    if (what === "read") past = { ...past, reads: [{ metric: "a", proposal: 1, at: now }] };
    else minimum = what === "none" ? undefined : what;
    const assessment = {
      plan: { minReplicas: minimum ?? 0 },
      scheduled: { bounds: { minBy: minimum && {} } },
    };
    past = { ...past, windowMinima: windowMinimaOf(past, assessment as never, undefined, now) };
  }
  return past.windowMinima.map(({ replicas }) => replicas);
}

test("an ended window's minimum waits for a read, however slow the HPA is, but not past the scale-down window", () => {
  expect(minimaAfter([0, 8], [10, "none"], [200, "none"])).toEqual([8]);
  expect(minimaAfter([0, 8], [10, "none"], [200, "read"])).toEqual([]);
  expect(minimaAfter([0, 8], [10, "none"], [311, "none"])).toEqual([]);
});

test("a read while the window is open does not count for its end", () => {
  expect(minimaAfter([0, 8], [5, "read"], [10, "none"])).toEqual([8]);
});

test("a lower window is not lost behind a higher one that is unread", () => {
  expect(minimaAfter([0, 8], [10, "none"], [20, 2])).toEqual([8, 2]);
  expect(minimaAfter([0, 8], [10, "none"], [20, 2], [40, "none"], [320, "none"])).toEqual([2]);
});

test("a higher window takes the place of a lower one", () => {
  expect(minimaAfter([0, 2], [10, "none"], [20, 8])).toEqual([8]);
});
