import { expect, test } from "vitest";
import { Rhythm } from "../../../src/collector/rhythm.ts";

/** Plays rounds with one read of every object, and gives the beat after them. A list is of gaps that take turns. */
function beatAfter(objects: number, roundsMs: (number | number[])[]) {
  const rhythm = new Rhythm();
  let [now, reads] = [0, 0];
  for (const roundMs of roundsMs) {
    const gaps = [roundMs].flat();
    for (let read = 0; read < objects; read++) {
      const gap = gaps[reads++ % gaps.length]!;
      rhythm.record({ gapMs: gap, at: (now += gap / objects) });
    }
  }
  return rhythm.beat;
}

const rounds = (count: number, ms: number | number[]) => Array<number | number[]>(count).fill(ms);
const SCATTERED = [38_000, 45_000, 50_000, 55_000, 61_000];

test.each([1, 1000, 10_000])(
  "with %i objects, a change of rhythm is learnt within eight rounds",
  (objects) => {
    expect(beatAfter(objects, [...rounds(5, 15_000), ...rounds(8, SCATTERED)])).toEqual({
      hpaRoundMs: 50_000,
      syncPeriodMs: undefined,
    });
    expect(beatAfter(objects, [...rounds(5, SCATTERED), ...rounds(8, 15_000)])?.syncPeriodMs).toBe(15_000);
  },
);

test.each([14_950, 15_000, 15_700])("gaps of %i ms come from a period of 15 s", (gapMs) => {
  expect(beatAfter(100, rounds(3, gapMs))).toEqual({ hpaRoundMs: gapMs, syncPeriodMs: 15_000 });
});

test("one round that a stall made longer does not lengthen the period", () => {
  expect(beatAfter(1000, [...rounds(4, 15_000), 16_500])?.syncPeriodMs).toBe(15_000);
});
