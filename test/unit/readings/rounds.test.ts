import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Collector } from "../../../src/collector/collector.ts";
import { SourceError } from "../../../src/net/errors.ts";
import { readingsOf } from "../../support/readings.ts";
import { pass, sleep, startClock, stopClock } from "../kube/clock.ts";
import { Replicas } from "../peers/replicas.ts";

beforeEach(startClock);
afterEach(stopClock);

interface Counter {
  name: string;
  lead?: number;
  latencyMs?: number;
}
const PRODUCED = { name: "produced", lead: 55, latencyMs: 3000 };
const CONSUMED = { name: "consumed" };
const FORMULA = { modifiers: {} };

/** Counters that grow by 1 a millisecond. `seen` has each difference that a listener could have worked out. */
function stage(collector?: Collector) {
  const [asked, down, seen] = [[] as string[], new Set<string>(), new Set<number>()];
  const connect = ({ name, lead = 0, latencyMs = 10 }: Counter) => ({
    key: name,
    origin: name,
    timeoutMs: 10_000,
    async read() {
      asked.push(name);
      const value = performance.now() + lead;
      await sleep(latencyMs);
      if (down.has(name)) throw new SourceError("rejected", "it is down");
      return { values: [value] };
    },
  });
  const { readings, object } = readingsOf({ connect }, {}, collector);
  readings.onChange((owner) => {
    const [a, b] = readings.of(owner, performance.now()).map(({ outcome }) => outcome);
    if (a?.kind === "value" && b?.kind === "value") seen.add(a.sample.values[0]! - b.sample.values[0]!);
  });
  return { readings, object, asked, down, seen };
}

test("a formula sees only values of one moment, though another object polls one of its queries", async () => {
  const { object, seen } = stage();
  object("web", [PRODUCED, CONSUMED], FORMULA);
  object("other", [CONSUMED], { pollingIntervalMs: 1000 });
  await pass(300_000);
  expect([...seen]).toEqual([55]);
});

test("without a formula, each trigger has its own pace", async () => {
  const { object, seen } = stage();
  object("web", [PRODUCED, CONSUMED]);
  await pass(300_000);
  expect(seen.size).toBeGreaterThan(1);
});

test("a follower gets whole rounds, and runs none", async () => {
  const replicas = new Replicas();
  replicas.elect("a");
  const [leader, follower] = ["a", "b"].map((name) => stage(replicas.start(name).collector));
  await pass(1000);
  for (const { object } of [leader!, follower!]) object("web", [PRODUCED, CONSUMED], FORMULA);
  await pass(300_000);
  expect([[...follower!.seen], follower!.asked]).toEqual([[55], []]);
});

test("objects with the same triggers share a round, and an edit that leaves it alone keeps its values", async () => {
  const { object, asked } = stage();
  const [web] = ["web", "twin"].map((name) => object(name, [PRODUCED, CONSUMED], FORMULA));
  await pass(150_000);
  expect(asked.length).toBeLessThanOrEqual(2 * 12);
  web!.edit(PRODUCED, CONSUMED);
  expect(web!.all().map(({ outcome }) => outcome.kind)).toEqual(["value", "value"]);
});

test("a trigger that fails has its own failures, and leaves the other its value", async () => {
  const { object, down } = stage();
  down.add("consumed");
  const { all } = object("web", [PRODUCED, CONSUMED], FORMULA);
  await pass(50_000);
  expect(all().map(({ outcome, log }) => [outcome.kind, log.failures])).toEqual([
    ["value", 0],
    ["failed", 3],
  ]);
});

test("a trigger that hangs leaves the other a value at all times, for a formula with a standby", async () => {
  const { object } = stage();
  const { all } = object("web", [CONSUMED, { name: "hung", latencyMs: 3_600_000 }], {
    ...FORMULA,
    pollingIntervalMs: 1000,
  });
  await pass(10_000);
  for (let second = 0; second < 30; second++) {
    await pass(1000);
    expect(all().map(({ outcome }) => outcome.kind)).toEqual(["value", "failed"]);
  }
});

test("a trigger with useCachedMetrics keeps its own interval", async () => {
  const { object, asked, seen } = stage();
  object("web", [PRODUCED, CONSUMED, { name: "costly", cached: true }], {
    ...FORMULA,
    pollingIntervalMs: 600_000,
  });
  await pass(250_000);
  expect([asked.filter((name) => name === "costly").length, [...seen]]).toEqual([1, [55]]);
});

test("a round ends with its object", async () => {
  const { readings, object } = stage();
  object("web", [PRODUCED, CONSUMED], FORMULA);
  await pass(1000);
  readings.delete("web");
  await pass(2500);
  expect(vi.getTimerCount()).toBe(0);
});
