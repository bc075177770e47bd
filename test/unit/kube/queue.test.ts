import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { WorkQueue } from "../../../src/kube/queue.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { pass, sleep, startClock, stopClock } from "./clock.ts";

beforeEach(startClock);
afterEach(stopClock);

function queueOf(workers: number, workMs: number) {
  const started: string[] = [];
  const queue = new WorkQueue(clock, workers, async (key) => {
    started.push(key);
    await sleep(workMs);
  });
  return { queue, started };
}

test("urgent keys go first, and a waiting key is promoted but never demoted or doubled", async () => {
  const { queue, started } = queueOf(1, 10);
  for (const key of ["a", "b", "c", "a"]) queue.add(key, "routine");
  queue.add("d", "urgent");
  queue.add("c", "urgent");
  queue.add("d", "routine");
  await pass(100);
  expect(started).toEqual(["d", "c", "a", "b"]);
});

test("an urgent key starts at once behind a thousand slow routine ones", async () => {
  const { queue, started } = queueOf(16, 10_000);
  for (let index = 0; index < 1000; index++) queue.add(`${index}`, "routine");
  await pass(100);
  queue.add("edit", "urgent");
  await pass(1);
  expect(started.at(-1)).toBe("edit");
});

test("a key has one worker at a time, and is worked on after its last add", async () => {
  const add = fc.tuple(fc.constantFrom(..."abcdef"), fc.constantFrom("urgent", "routine"), fc.nat(12));
  const holds = fc.asyncProperty(fc.array(add, { size: "medium" }), async (adds) => {
    const [held, owed, faults] = [new Set<string>(), new Set<string>(), [] as string[]];
    const queue = new WorkQueue(clock, 4, async (key) => {
      if (held.has(key) || held.size === 4 || !owed.delete(key)) faults.push(key);
      held.add(key);
      await sleep(25);
      held.delete(key);
    });
    for (const [key, priority, waitMs] of adds) {
      owed.add(key);
      queue.add(key, priority);
      await pass(waitMs);
    }
    await pass(1000);
    expect([...faults, ...owed]).toEqual([]);
  });
  await fc.assert(holds, { seed: 1, numRuns: 50 });
});

test("the earliest delay stands, one of months does not fire at once, and clear leaves no timer", async () => {
  const { queue, started } = queueOf(2, 1);
  for (const delayMs of [500, 100, 900]) queue.addAfter("a", "routine", delayMs);
  queue.addAfter("b", "routine", 2 ** 33);
  await pass(110);
  expect(started).toEqual(["a"]);
  await pass(1000);
  expect(started).toEqual(["a"]);
  queue.clear();
  expect(vi.getTimerCount()).toBe(0);
});
