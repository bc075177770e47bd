import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Election } from "../../../src/kube/election.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { log, pass, sleep, startClock, stopClock } from "./clock.ts";
import { MemoryApi } from "./memory-api.ts";

beforeEach(startClock);
afterEach(stopClock);

function candidate(api: MemoryApi, identity: string, address?: string) {
  const client = api.client();
  const link = { cut: false, writeMs: 0 };
  const refuse = () => Promise.reject(new Error("refused"));
  const kube: KubeApi = {
    clock,
    ...client,
    find: (path) => (link.cut ? refuse() : client.find(path)),
    async request(method, path, options) {
      if (link.cut) return refuse();
      if (link.writeMs > 0) await sleep(Math.min(link.writeMs, options!.timeoutMs!));
      return link.writeMs >= options!.timeoutMs! ? refuse() : client.request(method, path, options);
    },
  };
  const election = new Election({ kube, log, namespace: "upbeat", name: "upbeat", identity, address });
  const announced: boolean[] = [];
  election.onChange(() => announced.push(election.leading));
  const stop = new AbortController();
  void election.run(stop.signal);
  return { election, link, announced, stop };
}

async function pair() {
  const api = new MemoryApi();
  const [first, second] = [candidate(api, "first"), candidate(api, "second")];
  await pass(5000);
  return { api, first, second };
}

test("of two that start together one leads, and stays through lost replies and jumps of the wall clock", async () => {
  const { api, first, second } = await pair();
  let writes = 0;
  api.faultOf = ({ method }) => (method === "PUT" && ++writes % 5 === 0 ? "lost" : undefined);
  vi.setSystemTime(Date.now() + 3_600_000);
  await pass(120_000);
  expect([first.announced, second.announced, second.election.holder]).toEqual([[true], [], "first"]);
});

test("a leader that is cut off stops within 10 s, at least 5 s before the other starts", async () => {
  const { api, first, second } = await pair();
  first.link.cut = true;
  const leaders = [];
  for (let tick = 0; tick < 200; tick++) {
    await pass(100);
    leaders.push(Number(first.election.leading) + 2 * Number(second.election.leading));
  }
  expect([...new Set(leaders)]).toEqual([1, 0, 2]);
  expect(leaders.indexOf(0)).toBeLessThanOrEqual(100);
  expect(leaders.indexOf(2) - leaders.indexOf(0)).toBeGreaterThanOrEqual(50);
  first.link.cut = false;
  await pass(30_000);
  expect(first.announced).toEqual([true, false]);
  expect(api.get("leases", "upbeat").spec).toMatchObject({ holderIdentity: "second", leaseTransitions: 1 });
});

test("a frozen leader knows it before any timer has run, and its next renewal starts a new term", async () => {
  const leader = candidate(new MemoryApi(), "only");
  await pass(1000);
  const now = performance.now.bind(performance);
  vi.spyOn(performance, "now").mockImplementation(() => now() + 11_000);
  expect(leader.election.leading).toBe(false);
  await pass(3000);
  expect(leader.announced).toEqual([true, false, true]);
});

test("a released Lease is taken within 3 s", async () => {
  const { first, second } = await pair();
  first.stop.abort();
  await pass(1);
  expect(first.election.leading).toBe(false);
  await pass(2999);
  expect(second.election.leading).toBe(true);
});

test("a follower that stops leaves the Lease alone", async () => {
  const { api, second } = await pair();
  second.stop.abort();
  await pass(10);
  expect(api.get("leases", "upbeat").spec.holderIdentity).toBe("first");
});

test("a policy webhook that holds every write for over 4 s does not end the term", async () => {
  const { first, second } = await pair();
  first.link.writeMs = 4500;
  for (let tick = 0; tick < 240; tick++) {
    await pass(250);
    expect(first.election.leading).toBe(true);
  }
  expect([first.announced, second.announced]).toEqual([[true], []]);
});

test("the Lease gives the holder's address, and none while a release that knows no addresses holds it", async () => {
  const api = new MemoryApi();
  const first = candidate(api, "first", "10.0.0.1:6443");
  await pass(100);
  const older = candidate(api, "older");
  await pass(3000);
  expect(older.election.holderAddress).toBe("10.0.0.1:6443");
  first.stop.abort();
  await pass(3000);
  const third = candidate(api, "third", "[fd00::3]:6443");
  await pass(3000);
  expect(third.election).toMatchObject({ holder: "older", holderAddress: undefined });
  older.stop.abort();
  await pass(3000);
  expect(third.election).toMatchObject({ holder: "third", holderAddress: "[fd00::3]:6443" });
});
