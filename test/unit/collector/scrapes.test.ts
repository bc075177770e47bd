import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import type { Collector } from "../../../src/collector/collector.ts";
import { nextRun, runAfter, type LastRun } from "../../../src/collector/schedule.ts";
import type { Result } from "../../../src/model/result.ts";
import { newCollector } from "../../support/readings.ts";
import { pass, sleep, startClock, stopClock } from "../kube/clock.ts";

const MINUTE = 60_000;
let collector: Collector;
beforeEach(() => {
  startClock();
  collector = newCollector();
});
afterEach(stopClock);

/** Scraped at `at` and each period from then. A scrape can be seen after `lagMs(number of the scrape)`. */
interface Target {
  at: number;
  periodMs: number;
  lagMs?: (scrape: number) => number;
}

const target = (periodMs = 30_000, rest: Partial<Target> = {}): Target => ({
  at: Math.floor(Math.random() * periodMs),
  periodMs,
  ...rest,
});
const visibleAt = ({ at, periodMs, lagMs = () => 20 }: Target, scrape: number) =>
  at + scrape * periodMs + lagMs(scrape);
function newestScrape(one: Target, now: number) {
  let scrape = Math.floor((now - one.at) / one.periodMs);
  while (visibleAt(one, scrape) > now) scrape--;
  return scrape;
}

interface Setting {
  intervalMs?: number;
  namespace?: string;
  latencyMs?: number;
  /** The server's clock less ours. */
  skewMs?: number;
  probe?: "refused" | "unreadable";
}

let inFlight = 0;
let peakInFlight = 0;

/** A query over the targets that `targets` gives for each request. */
function watch(targets: () => Target[], setting: Setting = {}) {
  const { intervalMs = 15_000, namespace = "shop", latencyMs = 5, skewMs = 1.9e12 } = setting;
  const polls: { at: number; targets: Target[] }[] = [];
  const [probes, results] = [[] as number[], [] as Result<number>[]];
  const run = async () => {
    polls.push({ at: performance.now(), targets: targets() });
    peakInFlight = Math.max(peakInFlight, ++inFlight);
    await sleep(latencyMs);
    inFlight--;
    return targets().length;
  };
  const probe = async () => {
    const now = performance.now();
    probes.push(now);
    const scrapes = targets()
      .slice(0, 7)
      .map((one) => ({
        atMs: one.at + newestScrape(one, now) * one.periodMs + skewMs,
        periodMs: one.periodMs,
      }));
    await sleep(latencyMs);
    if (setting.probe === "refused") throw new Error("403");
    return setting.probe === "unreadable" ? undefined : { atMs: now + skewMs, scrapes };
  };
  const subscription = collector.subscribe(
    {
      key: `${Math.random()}`,
      origin: "prometheus",
      timeoutMs: 10_000,
      run,
      probe,
      isEmpty: (value) => value === 0,
    },
    { intervalMs, namespace, followsReads: true, onResult: (result) => results.push(result) },
  );
  return { polls, probes, results, subscription };
}

type Watch = ReturnType<typeof watch>;
const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Lets time pass. Gives how long each scrape that could be seen waited for a poll, and what that cost. */
const observe = async (all: Watch[], minutes: number) => (await observeEach([all], minutes))[0]!;

async function observeEach(groups: Watch[][], minutes: number) {
  const from = performance.now();
  await pass(minutes * MINUTE);
  return groups.map((all) => figuresOf(all, from, minutes));
}

function figuresOf(all: Watch[], from: number, minutes: number) {
  const waits: number[] = [];
  const gaps: number[] = [];
  for (const { polls } of all) {
    for (const [index, { at, targets }] of polls.entries()) {
      const before = polls[index - 1];
      if (!before || at <= from) continue;
      gaps.push(at - before.at);
      for (const one of targets)
        for (let scrape = newestScrape(one, before.at) + 1; scrape <= newestScrape(one, at); scrape++)
          waits.push(at - visibleAt(one, scrape));
    }
  }
  const probes = all.flatMap(({ probes }) => probes).filter((at) => at > from).length;
  return {
    waits,
    meanMs: mean(waits),
    longestMs: waits.reduce((a, b) => Math.max(a, b)),
    longestGapMs: gaps.reduce((a, b) => Math.max(a, b)),
    pollsPerMinute: gaps.length / all.length / minutes,
    probesPerPoll: probes / gaps.length,
  };
}

const each = (count: number, make: () => Target[], setting?: Setting) =>
  times(count, make).map((targets) => watch(() => targets, setting));

describe("polls follow scrapes", () => {
  test.each([
    [15, 15],
    [30, 15],
    [60, 15],
    [30, 30],
    [60, 30],
    [10, 10],
  ])(
    "scrapes each %d s wait under a second for polls each %d s, and add none",
    async (periodS, intervalS) => {
      const all = each(4, () => [target(periodS * 1000)], { intervalMs: intervalS * 1000 });
      await pass(3 * MINUTE);
      const seen = await observe(all, 12);
      expect(seen.longestMs).toBeLessThan(1000);
      expect(seen.pollsPerMinute).toBeCloseTo(60 / intervalS, 1);
      expect(seen.longestGapMs).toBeLessThan(intervalS * 1000 + 200);
      expect(seen.probesPerPoll).toBeLessThan(0.07);
    },
  );

  test.each([
    [10, 15, 2 / 3],
    [15, 30, 1 / 2],
    [10, 30, 1 / 3],
  ])(
    "scrapes each %d s outnumber polls each %d s, and every poll follows one",
    async (periodS, intervalS, share) => {
      const all = each(4, () => [target(periodS * 1000)], { intervalMs: intervalS * 1000 });
      await pass(3 * MINUTE);
      const { waits, pollsPerMinute, longestGapMs } = await observe(all, 12);
      expect(waits.filter((ms) => ms < 1000).length / waits.length).toBeCloseTo(share, 1);
      expect(pollsPerMinute).toBeCloseTo(60 / intervalS, 1);
      expect(longestGapMs).toBeLessThan((intervalS * 1000 * 4) / 3 + 200);
    },
  );

  test("a rate over three pods waits much less than with blind polls", async () => {
    const all = each(15, () => times(3, () => target()));
    await pass(5 * MINUTE);
    const seen = await observe(all, 10);
    expect(seen.meanMs).toBeLessThan(4000);
    expect(seen.pollsPerMinute).toBeCloseTo(4, 1);
  });

  test("a replaced exporter's phase is found by one of its queries, and the rest follow", async () => {
    let exporter = target(30_000, { at: 1000 });
    const all = times(5, () => watch(() => [exporter]));
    await pass(10 * MINUTE);
    exporter = target(30_000, { at: 9000 });
    await pass(4 * MINUTE);
    expect((await observe(all, 5)).longestMs).toBeLessThan(1000);
  });

  test("an exporter that comes after its query is followed within two minutes", async () => {
    const exporters: Target[] = [];
    const one = watch(() => [...exporters]);
    await pass(MINUTE);
    exporters.push(target());
    await pass(2 * MINUTE);
    expect((await observe([one], 2)).longestMs).toBeLessThan(1000);
  });

  test("the queries of one exporter find its lag once", async () => {
    const exporter = target(30_000, { lagMs: () => 3000 });
    const all = times(20, () => watch(() => [exporter]));
    await pass(2 * MINUTE);
    expect(all.flatMap(({ probes }) => probes).length).toBeLessThan(20 + 8);
  });

  test("reads draw no further query, and a result says when its data was scraped", async () => {
    const exporter = target();
    const one = watch(() => [exporter]);
    setInterval(() => one.subscription.noteRead(performance.now()), 10_000);
    await pass(3 * MINUTE);
    expect((await observe([one], 5)).pollsPerMinute).toBe(4);
    for (const { askedAt, scrape } of one.results.slice(-2)) {
      expect(askedAt - scrape!.ageMs).toBeCloseTo(exporter.at + newestScrape(exporter, askedAt) * 30_000, -2);
      expect(scrape!.tookMs).toBeLessThan(1000);
    }
  });

  test("closing leaves no timer", async () => {
    const all = each(4, () => [target()]);
    await pass(20_000);
    for (const { subscription } of all) subscription.close();
    await pass(1000);
    expect(vi.getTimerCount()).toBe(0);
  });
});

describe("where it cannot help, it does no harm", () => {
  /** Blind polls each 15 s leave a scrape waiting for up to that long, and for 7.5 s on average. */
  async function expectNoHarm(all: Watch[], meanMs = 15_000) {
    await pass(5 * MINUTE);
    const seen = await observe(all, 15);
    expect(seen.meanMs).toBeLessThan(meanMs);
    expect(seen.longestGapMs).toBeLessThan(16_600);
    expect(seen.pollsPerMinute).toBeLessThan(4.05);
    expect(seen.probesPerPoll).toBeLessThan(0.1);
  }

  test("hundreds of pods with their own phases", () =>
    expectNoHarm(
      each(3, () => times(200, () => target())),
      8000,
    ));

  test("two servers behind one address, each with its own phase", () =>
    expectNoHarm(
      times(20, () => [target(), target()]).map((pair) =>
        watch(() => [pair[Math.floor(Math.random() * 2)]!]),
      ),
      9000,
    ));

  test.each(["refused", "unreadable"] as const)("a probe that is %s", async (probe) => {
    const all = each(3, () => [target()], { probe });
    await expectNoHarm(all);
    expect(all.flatMap(({ results }) => results).filter(({ ok }) => !ok)).toEqual([]);
  });

  test.each([1500, 4000, 9000, 31_000])("ingestion that lags by %d ms", (lag) =>
    expectNoHarm(
      each(5, () => [target(30_000, { lagMs: () => lag })]),
      4500,
    ),
  );

  test("ingestion that lags by anything up to 5 s", () =>
    expectNoHarm(
      each(10, () => {
        const lags = times(97, () => Math.random() * 5000);
        return [target(30_000, { lagMs: (scrape) => lags.at(scrape % 97)! })];
      }),
      6000,
    ));

  test("a lag that appears is learnt, and one that ends is forgotten", async () => {
    const all = each(4, () => [
      target(30_000, { lagMs: (scrape) => (scrape > 20 && scrape < 60 ? 3000 : 20) }),
    ]);
    await pass(20 * MINUTE);
    expect((await observe(all, 9)).longestMs).toBeLessThan(4000);
    await pass(180 * MINUTE);
    expect((await observe(all, 5)).longestMs).toBeLessThan(1000);
  });

  test.each([-7300, 3_600_000])("a server whose clock is off by %d ms", (offMs) =>
    expectNoHarm(
      each(4, () => [target()], { skewMs: Date.now() - performance.now() + offMs }),
      1000,
    ),
  );

  test.each([1e20, -1e300])("a server whose clock says %d", (skewMs) =>
    expectNoHarm(each(2, () => [target()], { skewMs })),
  );

  test("whatever the arrivals, polls are no more than blind ones, and no gap is over a third longer", () => {
    const arrival = fc.record({
      at: fc.integer({ min: -1e6, max: 1e6 }),
      periodMs: fc.integer({ min: 5, max: 600 }).map((s) => s * 1000),
    });
    const property = fc.property(
      fc.array(arrival, { minLength: 1, maxLength: 6 }),
      fc.integer({ min: 5, max: 300 }),
      (arrivals, intervalS) => {
        const intervalMs = intervalS * 1000;
        const ran = (last: LastRun | undefined, due?: ReturnType<typeof nextRun>) =>
          runAfter(
            last,
            { ok: true, value: 1, askedAt: due?.at ?? 0, latencyMs: 0, waitedMs: 0 },
            { due, failed: false, changesInMs: undefined, chance: 0 },
          );
        let last = ran(undefined);
        for (let poll = 0; poll < 30; poll++) {
          const due = nextRun(last, [{ intervalMs, earliestReadAt: undefined }], arrivals, last.endedAt);
          expect(due.at - last.startedAt).toSatisfy(
            (gap: number) => gap > 0 && gap <= (intervalMs * 4) / 3 + 2,
          );
          last = ran(last, due);
        }
        expect(last.startedAt).toBeGreaterThan(28 * intervalMs);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("polls each second draw no probe", async () => {
    const { probes } = watch(() => [target()], { intervalMs: 1000 });
    await pass(MINUTE);
    expect(probes).toEqual([]);
  });

  test("a thousand queries on one exporter are spread out, and leave a neighbour its moment", async () => {
    const exporter = target(30_000, { at: 0 });
    const crowd = times(1000, () => watch(() => [exporter], { latencyMs: 20, intervalMs: 30_000 }));
    const own = target(30_000, { at: 1000 });
    const neighbour = watch(() => [own], { namespace: "neighbour" });
    await pass(MINUTE + 10_000);
    peakInFlight = 0;
    const [many, one] = await observeEach([crowd, [neighbour]], 0.5);
    expect(many!.longestMs).toBeLessThan(6000);
    expect(one!.longestMs).toBeLessThan(1000);
    expect(peakInFlight).toBeLessThanOrEqual(30);
  }, 120_000);
});
