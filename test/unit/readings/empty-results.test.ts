import { afterEach, beforeEach, expect, test } from "vitest";
import type { Sample } from "../../../src/model/result.ts";
// The scaler loads these on first use. That takes real time, in which minutes would pass on the fake clock.
import "../../../src/scalers/prometheus-probe.ts";
import "../../../src/scalers/prometheus-witnesses.ts";
import { prometheus } from "../../../src/scalers/prometheus.ts";
import { parsePrometheus } from "../../support/http-source.ts";
import { readingsOf } from "../../support/readings.ts";
import { pass, sleep, startClock, stopClock } from "../kube/clock.ts";

const MINUTE = 60_000;
beforeEach(startClock);
afterEach(stopClock);

/** The real scaler, before a server that has no series but shows the `signs` that a test sets. */
function stage(surroundings = {}) {
  const server = {
    value: undefined as number | undefined,
    signs: ["usable"],
    polls: 0,
    witnesses: 0,
    probes: 0,
  };
  const answer = (query: string) => {
    const now = Date.now() / 1000;
    if (query.includes('"witness"')) {
      server.witnesses++;
      const asked = server.signs.filter((sign) => query.includes(`"0 ${sign}"`));
      return asked.map((sign) => [{ witness: `0 ${sign}` }, 1]);
    }
    if (query.includes("timestamp("))
      return (server.probes++, [[{ at: `${now - (now % 30)}`, period: "30" }, 1]]);
    server.polls++;
    return server.value === undefined ? [] : [[{}, server.value]];
  };
  const network = {
    route: () => ({ key: "route" }),
    async request(_: unknown, { path }: { path: string }) {
      await sleep(5);
      const series = answer(new URL(path, "http://server").searchParams.get("query")!);
      const result = series.map(([metric, value]) => ({
        metric,
        value: [Date.now() / 1000, `${value as number}`],
      }));
      return {
        status: 200,
        body: JSON.stringify({ status: "success", data: { resultType: "vector", result } }),
      };
    },
  };
  const { object } = readingsOf(prometheus, { network: network as never, ...surroundings });
  const app = (name = "web", running = true, query = `sum(depth{queue="${name}"})`) =>
    object(name, [parsePrometheus({ query }).config!], { running });
  return { server, app };
}

test.each([
  ["its series are there", ["usable"]],
  ["its labels are yet to come", ["exists"]],
  ["it is blind", []],
])("an idle fleet's extra queries stay under a tenth of its polls when %s", async (_, signs) => {
  const { server, app } = stage();
  server.signs = signs;
  for (let index = 0; index < 3; index++) app(`app-${index}`);
  await pass(15 * MINUTE);
  server.polls = server.witnesses = server.probes = 0;
  await pass(40 * MINUTE);
  expect(server.polls).toBeCloseTo(3 * 40 * 4, -1);
  expect(Math.min(server.witnesses, server.probes)).toBeGreaterThan(0);
  expect(server.witnesses + server.probes).toBeLessThan(server.polls / 10);
});

test("no witness is asked at zero replicas, and a workload that wakes has them asked at once", async () => {
  const { server, app } = stage();
  const { state, run } = app("web", false);
  await pass(10 * MINUTE);
  expect([state(), server.witnesses]).toEqual([0, 0]);
  run(true);
  expect(state()).toMatch(/has yet to find out/);
  await pass(50);
  expect([state(), server.witnesses]).toEqual([0, 1]);
});

test("a resting workload is not held by the verdict of a running one that shares its query", async () => {
  const { server, app } = stage();
  server.signs = [];
  const [resting, running] = [app("a", false, "sum(depth)"), app("b", true, "sum(depth)")];
  await pass(1000);
  expect([resting.state(), running.state()]).toEqual([0, expect.stringMatching(/no series has/)]);
});

test("a blind verdict outlasts the hour that the server looks back, and ends when data returns", async () => {
  const { server, app } = stage();
  server.signs = ["had", "down", "exists"];
  const { state } = app();
  await pass(MINUTE);
  expect(state()).toMatch(/is down/);
  server.signs = ["exists"];
  await pass(120 * MINUTE);
  expect(state()).toMatch(/had data that the source knows nothing of/);
  server.value = 3;
  await pass(15_000);
  expect(state()).toBe(3);
});

test("a series that ended in good order stays a true zero after that hour", async () => {
  const { server, app } = stage();
  server.value = 3;
  const { state } = app();
  await pass(MINUTE);
  Object.assign(server, { value: undefined, signs: ["had", "exists"] });
  await pass(MINUTE);
  server.signs = ["exists"];
  await pass(120 * MINUTE);
  expect(state()).toBe(0);
});

test("--empty-result=zero asks no witness", async () => {
  const { server, app } = stage({ emptyResult: "zero" });
  server.signs = [];
  const { state } = app();
  await pass(MINUTE);
  expect([state(), server.witnesses]).toEqual([0, 0]);
});

test.each([
  ["hold", "a store is down"],
  ["use", 5],
  ["error", "failed: --partial-result=error refuses it: a store is down"],
] as const)("--partial-result=%s applies to any scaler", async (partialResult, expected) => {
  const read = async (): Promise<Sample> => ({
    values: [5],
    caveat: "partial",
    lowerBound: "a store is down",
  });
  const connect = () => ({ key: "key", origin: "origin", timeoutMs: 1000, read });
  const { state } = readingsOf({ connect }, { partialResult }).object("web", [{}]);
  await pass(10);
  expect(state()).toBe(expected);
});
