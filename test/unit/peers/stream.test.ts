import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { SourceError } from "../../../src/net/errors.ts";
import { pass, startClock, stopClock } from "../kube/clock.ts";
import { Replicas, type Behaviour } from "./replicas.ts";

beforeEach(startClock);
afterEach(stopClock);

const REFUSED = new SourceError("throttled", "no");

async function pair() {
  const replicas = new Replicas();
  replicas.elect("a");
  const [leader, follower] = [replicas.start("a"), replicas.start("b")];
  await pass(100);
  const both = (key: string, behaviour: Behaviour = {}) =>
    [leader.watch(key, { ...behaviour }), follower.watch(key, { ...behaviour })] as const;
  return { replicas, leader, follower, both };
}

describe("results", () => {
  test("the leader alone queries, and a follower gets each result once, whole and with its age", async () => {
    const { both } = await pair();
    const [ours, theirs] = both("load", { value: { values: [1.5], changesInMs: Infinity } });
    await pass(100_000);
    expect(theirs.starts).toEqual([]);
    expect(theirs.results).toEqual(
      ours.results.map((result) => ({ ...result, askedAt: expect.closeTo(result.askedAt, -1) })),
    );
    expect(theirs.results.length).toBeGreaterThan(6);
  });

  test("a new follower starts from the leader's results, and costs no query", async () => {
    const { replicas, leader } = await pair();
    const keys = Array.from({ length: 600 }, (_, index) => `query ${index}`);
    const ours = keys.map((key) => leader.watch(key, { intervalMs: 300_000 }));
    await pass(20_000);
    const late = replicas.start("c");
    const theirs = keys.map((key) => late.watch(key, { intervalMs: 300_000 }));
    await pass(500);
    expect(theirs.filter(({ results, ageMs }) => results.length !== 1 || ageMs() < 18_000)).toEqual([]);
    expect([...ours, ...theirs].flatMap(({ starts }) => starts)).toHaveLength(600);
  });

  test("a follower runs a query that the leader lacks, until the leader has it", async () => {
    const { leader, follower } = await pair();
    const theirs = follower.watch("load");
    await pass(500);
    expect(theirs.results).toHaveLength(1);
    await pass(40_000);
    expect(theirs.starts).toHaveLength(3);
    leader.watch("load");
    await pass(60_000);
    expect(theirs.starts).toHaveLength(3);
    expect(theirs.ageMs()).toBeLessThan(15_500);
  });

  test("a refresh on a follower gives a fresh result, from the leader", async () => {
    const { both } = await pair();
    const [ours, theirs] = both("load", { intervalMs: 300_000 });
    await pass(20_000);
    theirs.subscription.refresh();
    await pass(400);
    expect([ours.starts.length, theirs.starts.length, theirs.ageMs() <= 400]).toEqual([2, 0, true]);
  });

  test("neither a key nor a local query's result crosses", async () => {
    const { replicas, both } = await pair();
    const local = both("credentials", { local: true, value: "hunter2" });
    both("query with a password", { value: "plain" });
    await pass(40_000);
    const crossed = Buffer.concat(replicas.wires.flatMap(({ bytes }) => bytes)).toString("latin1");
    expect(crossed).toContain("plain");
    expect(crossed).not.toMatch(/hunter2|password/);
    for (const { starts } of local) expect(starts.length).toBeGreaterThanOrEqual(3);
  });

  test("reads that are split between replicas get values under a second old, for one query a round", async () => {
    const { follower, both } = await pair();
    const all = Array.from({ length: 10 }, (_, index) => both(`query ${index}`));
    const ages: number[] = [];
    for (const [index, sides] of all.entries()) {
      const read = () => {
        const { subscription, ageMs } = sides[Math.round(Math.random())]!;
        subscription.noteRead(performance.now());
        ages.push(ageMs());
      };
      setTimeout(() => setInterval(read, 15_020), index * 1400);
    }
    await pass(60_000);
    const warmAt = performance.now();
    ages.length = 0;
    await pass(120_000);
    expect(Math.max(...ages)).toBeLessThan(1000);
    expect(all.flat().flatMap(({ starts }) => starts.filter((at) => at > warmAt)).length).toBeLessThanOrEqual(
      81,
    );
    expect(follower.collector.roundMs).toBeCloseTo(15_020, -1);
  });

  test("the leader knows whose read went to a follower", async () => {
    const { both } = await pair();
    const [[cart, cartThere], [search]] = [both("load", { id: "cart" }), both("load", { id: "search" })];
    for (let round = 0; round < 3; round++) {
      await pass(15_000);
      cartThere.subscription.noteRead(performance.now());
    }
    await pass(1000);
    expect(cart.subscription.nextReadAt).toBeCloseTo(performance.now() + 14_000, -1);
    expect(search.subscription.nextReadAt).toBeUndefined();
  });
});

describe("without the leader", () => {
  test.each([1000, 15_000])(
    "a value polled each %i ms stays fresh while the stream is silent",
    async (intervalMs) => {
      const { replicas, follower, both } = await pair();
      const [, theirs] = both("load", { intervalMs });
      await pass(20_000);
      replicas.cut();
      for (let tick = 1; tick <= 300; tick++) {
        await pass(100);
        expect(theirs.ageMs()).toBeLessThan(intervalMs + 3500);
        if (tick === 31) expect(follower.stream.role).toBe("collecting");
      }
      expect(follower.stream.problem).toMatch("b runs its own queries: no stream from the leader at a:6443");
      replicas.isCut = false;
      await pass(2000);
      const { length } = theirs.starts;
      await pass(60_000);
      expect([theirs.starts.length, follower.stream.problem]).toEqual([length, undefined]);
    },
  );

  test("a replica that starts beside a dead leader does not wait for it", async () => {
    const replicas = new Replicas();
    replicas.elect("dead");
    const { results } = replicas.start("b").watch("load");
    await pass(300);
    expect(results).toHaveLength(1);
  });

  test("when the Lease moves, the roles swap", async () => {
    const { replicas, leader, both } = await pair();
    const [ours, theirs] = both("load");
    await pass(40_000);
    replicas.elect("b");
    await pass(1000);
    ours.starts.length = theirs.starts.length = 0;
    await pass(60_000);
    expect([ours.starts.length, theirs.starts.length]).toEqual([0, 4]);
    expect(leader.stream.collecting()).toEqual({ by: "b", for: ["a"], problem: undefined });
  });

  test("messages that lay on the way for seconds are not taken for fresh", async () => {
    const { replicas, follower } = await pair();
    replicas.isCut = true;
    for (let delayMs = 100; delayMs <= 2500; delayMs += 200) {
      replicas.wires[0]!.delayMs = delayMs;
      await pass(1000);
    }
    expect(follower.stream.role).toBe("collecting");
  });
});

test.each([0, 1])("after a cut, both replicas have the newer result, which replica %d got", async (newer) => {
  const { replicas, both } = await pair();
  const watches = both("load", { intervalMs: 600_000 });
  await pass(1000);
  replicas.cut();
  await pass(5000);
  watches[newer]!.behaviour.value = 2;
  watches[newer]!.subscription.refresh(performance.now());
  await pass(1000);
  replicas.isCut = false;
  await pass(2000);
  expect(watches.map(({ subscription }) => subscription.result)).toMatchObject([{ value: 2 }, { value: 2 }]);
});

describe("second opinions", () => {
  test.each([true, false])(
    "a leader that alone fails gives no failure, whether or not one matters: %s",
    async (matters) => {
      const { both } = await pair();
      const [ours, theirs] = both("load", { matters });
      ours.behaviour.error = REFUSED;
      await pass(100_000);
      for (const { results } of [ours, theirs])
        expect(results.map(({ ok }) => ok)).toEqual(Array(ours.starts.length).fill(true));
    },
  );

  test("a source that fails for all is tried by the follower only now and then", async () => {
    const { both } = await pair();
    const [ours, theirs] = both("load", { error: REFUSED });
    await pass(180_000);
    expect([ours.starts.length, theirs.starts.length]).toEqual([12, 3]);
    expect([ours.results.length, theirs.results.length]).toEqual([12, 12]);
  });

  test.each(["is silent", "lacks the query", "hangs"])(
    "when the follower %s, the failure goes ahead",
    async (how) => {
      const { replicas, leader, follower } = await pair();
      const { results } = leader.watch("load", { error: REFUSED, matters: true });
      if (how === "is silent") replicas.cut();
      if (how === "hangs") follower.watch("load", { latencyMs: 3_600_000 });
      await pass(how === "hangs" ? 10_500 : 3100);
      expect(results.map(({ ok }) => ok)).toEqual([false]);
    },
  );
});

describe("notes and reports", () => {
  test("a note is acknowledged after the follower has it, and after that follower's earlier reports", async () => {
    const { leader, follower } = await pair();
    const seen: unknown[] = [];
    follower.stream.onNote((key, note) => seen.push([key, note]));
    leader.stream.onReport((report) => seen.push(report));
    follower.stream.report("read");
    void leader.stream.publish("shop/web", { cap: Infinity }).then((acknowledged) => seen.push(acknowledged));
    await pass(10);
    expect(seen).toEqual([["shop/web", { cap: Infinity }], "read", true]);
  });

  test("a note that a silent follower missed is not acknowledged, and reaches it in the snapshot", async () => {
    const { replicas, leader, follower } = await pair();
    const seen: unknown[] = [];
    void leader.stream.publish("old", 1);
    await pass(100);
    follower.stream.onNote((...note) => seen.push(note));
    replicas.cut();
    void leader.stream.publish("old", undefined);
    void leader.stream.publish("new", 2).then((acknowledged) => seen.push(acknowledged));
    await pass(10_000);
    replicas.isCut = false;
    await pass(1000);
    expect(seen).toEqual([false, ["old", undefined, 0], ["new", 2, expect.closeTo(10_500, -3)]]);
  });

  test("notes outlive their leader", async () => {
    const { replicas, leader } = await pair();
    void leader.stream.publish("step", 1);
    await pass(5000);
    leader.stop();
    replicas.elect("b");
    const seen: unknown[] = [];
    replicas.start("c").stream.onNote((...note) => seen.push(note));
    await pass(100);
    expect(seen).toEqual([["step", 1, expect.closeTo(5000, -2)]]);
  });
});

describe("whether every replica is on the stream", () => {
  const endpoint = (name: string, serves = true) => ({ name, addresses: [], serves });

  test("follows the Service's endpoints, of which an older release never connects", async () => {
    const { replicas, leader, follower } = await pair();
    replicas.endpoints.all = [endpoint("a"), endpoint("b"), endpoint("starting", false)];
    expect([leader.stream.complete, follower.stream.complete]).toEqual([true, false]);
    replicas.endpoints.all.push(endpoint("older"));
    const acknowledged = leader.stream.publish("step", 1);
    await pass(1100);
    expect([leader.stream.complete, await acknowledged]).toEqual([false, false]);
    expect(follower.stream.problem).toMatch("not on the stream: older;");
  });

  test("without endpoints, a replica that was on it counts until its port is closed", async () => {
    const { replicas, leader, follower } = await pair();
    expect(leader.stream.complete).toBe(true);
    replicas.cut();
    await pass(20_000);
    expect(leader.stream.problem).toMatch("not on the stream: b;");
    follower.stop();
    await pass(1100);
    expect(leader.stream.complete).toBe(true);
  });

  test("is not known without the permission", async () => {
    const { replicas, leader } = await pair();
    replicas.endpoints.problem = "forbidden";
    expect([leader.stream.complete, leader.stream.problem]).toEqual([false, "forbidden"]);
  });
});
