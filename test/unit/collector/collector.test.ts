import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Collector } from "../../../src/collector/collector.ts";
import type { Result } from "../../../src/model/result.ts";
import { SourceError } from "../../../src/net/errors.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { log, pass, sleep, startClock, stopClock } from "../kube/clock.ts";

let collector: Collector;

function restart(concurrencyPerOrigin = 128) {
  startClock();
  collector = new Collector({ log, metrics: createMetrics(), concurrencyPerOrigin });
}

beforeEach(() => restart());
afterEach(stopClock);

interface Behaviour {
  intervalMs?: number;
  followsReads?: boolean;
  origin?: string;
  namespace?: string;
  timeoutMs?: number;
  /** Infinity hangs, and ignores the signal. */
  latencyMs?: number;
  error?: Error | undefined;
  changesInMs?: number;
}

/** Subscribes to a query whose behaviour can be changed as it goes. */
function watch(key: string, behaviour: Behaviour = {}) {
  const { intervalMs = 30_000, followsReads = true, origin = "prometheus" } = behaviour;
  const { namespace = "shop", timeoutMs = 10_000 } = behaviour;
  const [starts, signals, results] = [[] as number[], [] as AbortSignal[], [] as Result<string>[]];
  const run = async (signal: AbortSignal) => {
    const { latencyMs = 200, error } = behaviour;
    starts.push(performance.now());
    signals.push(signal);
    await (latencyMs === Infinity ? new Promise(() => undefined) : sleep(latencyMs));
    if (error) throw error;
    return key;
  };
  const subscription = collector.subscribe(
    { key, origin, timeoutMs, run, changesInMs: () => behaviour.changesInMs },
    { intervalMs, followsReads, namespace, onResult: (result) => results.push(result) },
  );
  /** Reads as the HPA does, and gives the value's age. */
  const read = () => {
    subscription.noteRead(performance.now());
    return performance.now() - (subscription.result?.askedAt ?? -Infinity);
  };
  return { behaviour, subscription, starts, signals, results, read };
}

const fleet = (size: number, behaviour: Behaviour = {}) =>
  Array.from({ length: size }, (_, index) => watch(`query ${index}`, behaviour));
const gapsOf = (times: number[]) => times.slice(1).map((time, index) => time - times[index]!);
const quantile = (values: number[], q: number) =>
  [...values].sort((a, b) => a - b)[Math.floor(values.length * q)]!;

describe("the plain schedule", () => {
  test("queries run at once, then drift apart, and each runs once an interval", async () => {
    const all = fleet(100);
    await pass(200);
    expect(all.map(({ starts }) => starts.length)).toEqual(Array(100).fill(1));
    await pass(125_000);
    expect(new Set(all.map(({ starts }) => Math.floor(starts[1]! / 1000))).size).toBeGreaterThan(12);
    expect(Math.max(...all.flatMap(({ starts }) => gapsOf(starts)))).toBeLessThanOrEqual(30_001);
    expect(Math.min(...all.flatMap(({ starts }) => gapsOf(starts)))).toBeGreaterThan(14_700);
    expect(all.map(({ starts }) => Math.round(gapsOf(starts).at(-1)! / 1000))).toEqual(Array(100).fill(30));
  });

  test("equal keys share one query at the shortest interval, and it outlasts one of them", async () => {
    const [slow, quick] = [watch("same"), watch("same", { intervalMs: 10_000 })];
    await pass(60_000);
    expect([gapsOf(slow.starts).at(-1), quick.starts.length]).toEqual([10_000, 0]);
    expect(quick.results).toEqual(slow.results);
    slow.subscription.close();
    await pass(10_000);
    expect(quick.results).toHaveLength(slow.results.length + 1);
  });

  test("a query never overlaps itself, and a refresh during a run draws one more", async () => {
    const busy = watch("busy", { intervalMs: 1000, latencyMs: 3000 });
    const refreshed = watch("refreshed", { latencyMs: 3000 });
    for (let tick = 0; tick < 5; tick++) await pass(100).then(() => refreshed.subscription.refresh());
    await pass(12_000);
    expect([gapsOf(busy.starts), gapsOf(refreshed.starts)]).toEqual([[3000, 3000, 3000, 3000], [3000]]);
  });

  test("a shorter interval applies at once, and a value that is known to change is read just after", async () => {
    const woken = watch("woken", { intervalMs: 3_600_000 });
    const timed = watch("timed", { intervalMs: 3_600_000, latencyMs: 0, changesInMs: 42_000 });
    await pass(60_000);
    woken.subscription.setInterval(30_000);
    await pass(10);
    expect(woken.starts).toHaveLength(2);
    expect(gapsOf(timed.starts)[0]).toSatisfy((gap: number) => gap > 42_000 && gap < 42_200);
  });

  test("a subscriber that throws stops neither the others nor the schedule", async () => {
    const query = { key: "same", origin: "prometheus", timeoutMs: 1000, run: async () => "value" };
    const onResult = () => expect.unreachable();
    collector.subscribe(query, { intervalMs: 10_000, followsReads: false, onResult });
    const other = watch("same");
    await pass(31_000);
    expect(other.results.length).toBeGreaterThanOrEqual(4);
  });

  test("closing leaves no timer, slot or running query, and delivers nothing more", async () => {
    const resting = watch("resting");
    const hung = fleet(200, { latencyMs: Infinity });
    await pass(3000);
    for (const { subscription } of [resting, ...hung]) subscription.close();
    await pass(300);
    expect([collector.load(), vi.getTimerCount()]).toEqual([{ queries: 0, running: 0, waiting: 0 }, 0]);
    expect(hung.flatMap(({ signals }) => signals).filter(({ aborted }) => !aborted)).toEqual([]);
    expect(hung.flatMap(({ results }) => results)).toEqual([]);
  });
});

describe("aiming at reads", () => {
  /** Reads 100 queries for five minutes. Gives the ages and starts of the last two, and one query's runs a minute. */
  async function readFleet(gapMs: (index: number, visit: number) => number) {
    const all = fleet(100, { intervalMs: 15_000 });
    const [ages, warmAt] = [[] as number[], performance.now() + 180_000];
    for (const [index, { read }] of all.entries()) {
      const visit = (count: number) => {
        const age = read();
        if (performance.now() > warmAt) ages.push(age);
        setTimeout(visit, gapMs(index, count), count + 1);
      };
      setTimeout(visit, 1000 + Math.random() * 15_000, 0);
    }
    await pass(300_000);
    const starts = all.flatMap((it) => it.starts).filter((at) => at > warmAt);
    return { all, ages, starts, perMinute: starts.length / 100 / 2 };
  }

  test.each([15_000, 10_000])(
    "reads every %d ms get values under a second old, for one query each",
    async (roundMs) => {
      const { ages, perMinute } = await readFleet(() => roundMs + Math.random() * 100);
      expect(quantile(ages, 0.99)).toBeLessThan(1000);
      expect(perMinute).toBeLessThanOrEqual(60_000 / roundMs + 0.1);
    },
  );

  test("a read that comes early, after one that waited in the controller's queue, gets a fresh value", async () => {
    const waitMs = (index: number, visit: number) => ((index + visit) % 10 === 0 ? 500 + index * 30 : 0);
    const { ages, perMinute } = await readFleet(
      (index, visit) => 15_000 + waitMs(index, visit + 1) - waitMs(index, visit),
    );
    expect(Math.max(...ages)).toBeLessThan(5000);
    expect(quantile(ages, 0.5)).toBeLessThan(600);
    expect(perMinute).toBeLessThan(4.1);
  });

  test("reads that are often up to 4 s late draw one query each", async () => {
    const { ages, perMinute } = await readFleet(
      (index, visit) => 15_000 + ((index + visit) % 5 === 0 ? 1500 + index * 25 : 0),
    );
    expect(Math.max(...ages)).toBeLessThan(5000);
    expect(perMinute).toBeLessThan(4.1);
  });

  test("values are fresh again one round after a controller that was behind has caught up", async () => {
    const caughtUpAt = performance.now() + 150_000;
    const { ages } = await readFleet(() =>
      performance.now() < caughtUpAt ? 5000 + Math.random() * 15_000 : 15_000,
    );
    expect(Math.max(...ages)).toBeLessThan(5000);
  });

  test("reads scattered over 37 to 62 s draw no query, and the polls are evenly spread", async () => {
    const { all, starts, perMinute } = await readFleet(
      () => 37_000 + (Math.random() + Math.random()) * 12_500,
    );
    expect(perMinute).toBeCloseTo(4, 1);
    const thirds = [0, 1, 2].map(
      (third) => starts.filter((at) => Math.floor(at / 5000) % 3 === third).length,
    );
    expect(Math.max(...thirds) / Math.min(...thirds)).toBeLessThan(1.6);
    expect(collector.roundMs).toSatisfy((ms: number) => ms > 46_000 && ms < 54_000);
    expect(all.filter(({ subscription }) => subscription.nextReadAt !== undefined)).toEqual([]);
  });

  test("a few metrics that are read twice a round change nothing for the rest", async () => {
    const { ages, perMinute } = await readFleet((index, visit) =>
      index < 2 ? (visit % 2 ? 4000 : 11_000) : 15_000 + Math.random() * 100,
    );
    expect(quantile(ages, 0.95)).toBeLessThan(1000);
    expect(perMinute).toBeLessThan(4.1);
  });

  test("the next read is expected a round after the last, and awaited by one query only", async () => {
    const { read, starts, subscription } = watch("abandoned", { intervalMs: 3_600_000 });
    await pass(1000).then(read);
    expect(subscription.nextReadAt).toBeUndefined();
    await pass(15_000).then(read);
    expect(subscription.nextReadAt).toBe(performance.now() + 15_000);
    await pass(300_000);
    expect([starts.length, subscription.nextReadAt]).toEqual([2, undefined]);
  });

  test("however they read, readers cause at most one query in 5 s", async () => {
    const reads = fc.array(fc.tuple(fc.nat(2), fc.oneof(fc.nat(900), fc.constant(1000), fc.nat(3000))), {
      minLength: 20,
      maxLength: 60,
    });
    let aimed = 0;
    const keepsFloor = fc.asyncProperty(reads, async (visits) => {
      restart();
      const readers = [0, 1, 2].map(() => watch("same", { intervalMs: 3_600_000 }));
      for (const [reader, waitMs] of visits) await pass(waitMs).then(readers[reader]!.read);
      await pass(30_000);
      const gaps = gapsOf(readers[0]!.starts.slice(1));
      aimed += gaps.length;
      expect(Math.min(...gaps)).toBeGreaterThanOrEqual(5000);
    });
    await fc.assert(keepsFloor, { seed: 1, numRuns: 40 });
    expect(aimed).toBeGreaterThan(20);
  });

  test("a subscriber that does not follow reads keeps its interval", async () => {
    const { read, starts } = watch("cached", { intervalMs: 600_000, followsReads: false });
    for (let round = 0; round < 10; round++) await pass(15_000).then(read);
    expect(starts).toHaveLength(1);
  });
});

describe("failures", () => {
  test.each([
    ["connection", 2],
    ["serverError", 2],
    ["unauthorized", 2],
    ["throttled", 1],
    ["rejected", 1],
  ] as const)("%s is tried %d times, counts once, and is tried again in 15 s", async (kind, attempts) => {
    const { starts, results, read } = watch("failing", { error: new SourceError(kind, "no") });
    for (let second = 0; second < 15; second++) await pass(1000).then(read);
    expect([starts.length, results.map(({ ok }) => ok)]).toEqual([attempts, [false]]);
    await pass(1000);
    expect(results).toHaveLength(2);
  });

  test("an outage draws a tenth more queries than usual, and leaves another origin its retries", async () => {
    const error = new SourceError("serverError", "503");
    const all = fleet(100, { intervalMs: 10_000, error });
    await pass(35_000);
    const [attempts, results] = [all.flatMap((it) => it.starts), all.flatMap((it) => it.results)];
    expect(attempts.length).toBeLessThanOrEqual(results.length * 1.1 + 10);
    const other = watch("elsewhere", { origin: "other", error });
    await pass(500);
    expect(other.starts).toHaveLength(2);
  });

  test("one deadline covers a query and its retry, even if they ignore it", async () => {
    const { results, signals } = watch("slow", {
      latencyMs: 6000,
      error: new SourceError("connection", "reset"),
    });
    await pass(10_000);
    expect(results).toMatchObject([{ ok: false, latencyMs: 10_000, error: { kind: "timeout" } }]);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
  });
});

describe("slots", () => {
  test("500 hung queries leave a healthy one on time, stay within the cap, and all get their turn", async () => {
    const healthy = watch("healthy", { intervalMs: 5000 });
    await pass(1000);
    const hung = fleet(500, { intervalMs: 5000, latencyMs: Infinity });
    for (let second = 0; second < 120; second++) {
      await pass(1000);
      expect(collector.load().running).toBeLessThanOrEqual(128);
    }
    expect(Math.max(...healthy.results.map(({ waitedMs }) => waitedMs))).toBe(0);
    expect(healthy.results.length).toBeGreaterThanOrEqual(24);
    expect(hung.filter(({ results }) => results.length === 0)).toEqual([]);
  });

  test("when 500 quick queries hang at once, a healthy one is late for a moment, and by less than a deadline", async () => {
    const behaviour = { intervalMs: 5000, latencyMs: 50 };
    const healthy = watch("healthy", { intervalMs: 5000 });
    fleet(500, behaviour);
    await pass(6000);
    behaviour.latencyMs = Infinity;
    await pass(50_000);
    const waits = healthy.results.map(({ waitedMs }) => waitedMs);
    expect(Math.max(...waits)).toBeLessThan(10_000);
    expect(waits.slice(-5)).toEqual(Array(5).fill(0));
  });

  test.each([1, 20])("a cold start of 1,000 slow queries in %i namespaces wastes no slot", async (count) => {
    const all = Array.from({ length: 1000 }, (_, index) =>
      watch(`query ${index}`, {
        latencyMs: 2500,
        intervalMs: 300_000,
        namespace: `${Math.floor((index * count) / 1000)}`,
      }),
    );
    await pass(28_000);
    expect(all.filter(({ starts, results }) => starts.length !== 1 || !results[0]?.ok)).toEqual([]);
  });

  test.each(
    [2, 3, 8, 128].flatMap(
      (slots) =>
        [
          [slots, "shop", 190],
          [slots + 1, "neighbour", 6],
        ] as const,
    ),
  )(
    "with %i slots, hung queries with a long timeout in %s let a recovered one run within %i s",
    async (slots, namespace, seconds) => {
      restart(slots);
      const recovered = watch("recovered", { latencyMs: Infinity, timeoutMs: 3000 });
      await pass(4000);
      fleet(Math.ceil(slots * 1.5), { latencyMs: Infinity, timeoutMs: 3_600_000, namespace });
      recovered.behaviour.latencyMs = 200;
      await pass(15_000 + seconds * 1000);
      expect(recovered.results[1]).toMatchObject({ ok: true });
    },
  );

  test("a namespace with many slow queries gets its share beside a neighbour's hung ones", async () => {
    fleet(200, { latencyMs: Infinity, timeoutMs: 3_600_000, namespace: "neighbour" });
    const ours = Array.from({ length: 90 }, (_, index) => watch(`ours ${index}`, { latencyMs: 3000 }));
    await pass(12_000);
    expect(ours.filter(({ results }) => !results[0]?.ok)).toEqual([]);
  });

  test("a neighbour's backlog of quick queries holds up another namespace for one run at most", async () => {
    restart(8);
    fleet(200, { intervalMs: 1000, latencyMs: 1500, namespace: "neighbour" });
    await pass(60_000);
    // That the neighbour asked for the same query first changes nothing.
    watch("ours", { intervalMs: 5000, namespace: "neighbour" });
    const { results } = watch("ours", { intervalMs: 5000 });
    await pass(60_000);
    results.length = 0;
    await pass(120_000);
    expect(results.length).toBeGreaterThan(15);
    expect(Math.max(...results.map(({ waitedMs }) => waitedMs))).toBeLessThanOrEqual(1500);
  });

  test("whatever each run takes, the cap holds and every query has turns", async () => {
    const latencies = fc.array(fc.constantFrom(100, 1900, 2100, 8000, Infinity), {
      minLength: 1,
      maxLength: 4,
    });
    const property = fc.asyncProperty(
      fc.array(latencies, { maxLength: 40, size: "max" }),
      async (scripts) => {
        restart(8);
        const all = scripts.map((_, index) => watch(`query ${index}`, { intervalMs: 5000 }));
        for (let step = 0; step < 150; step++) {
          for (const [index, script] of scripts.entries())
            all[index]!.behaviour.latencyMs = script[step % script.length]!;
          await pass(2000);
          expect(collector.load().running).toBeLessThanOrEqual(8);
        }
        for (const { results } of all)
          expect(results.at(-1)!.askedAt).toBeGreaterThan(performance.now() - 120_000);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
});
