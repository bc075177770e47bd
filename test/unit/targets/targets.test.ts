import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { needsProxy } from "../../../src/model/workload.ts";
import { parseClusterTarget } from "../../../src/policy/claims/cluster-targets.ts";
import { Targets } from "../../../src/targets/targets.ts";
import { installPools, KEY, POOL } from "../controller/world.ts";
import { log, pass, startClock, stopClock, testSignal } from "../kube/clock.ts";
import { MemoryApi, type Json } from "../kube/memory-api.ts";

beforeEach(startClock);
afterEach(stopClock);

const DEPLOYMENT = { apiVersion: "apps/v1", kind: "deployment", name: "web" };
const workload = { metadata: { namespace: "shop", name: "web" }, spec: { replicas: 3 }, status: {} };

async function track(reference: typeof POOL, prepare: (api: MemoryApi) => void, rules: string[] = []) {
  const api = new MemoryApi();
  prepare(api);
  const targets = new Targets(api.client(), log, rules.map(parseClusterTarget));
  const changed = vi.fn();
  void targets.run(testSignal());
  targets.track(KEY, "shop", reference, 30_000);
  await pass(100);
  targets.onChange(changed);
  return { api, targets, changed, state: (): Json => targets.stateOf(KEY) };
}

const pools = (options?: Json) => (api: MemoryApi) => {
  installPools(api, options);
  api.create("pools", workload);
};

test.each([
  ["unknownKind", () => undefined, [], /install its CRD/],
  ["noScale", pools({ scale: null }), [], /no \/scale/],
  ["missing", (api: MemoryApi) => installPools(api), [], /"web" does not exist/],
  ["notAllowed", pools({ namespaced: false }), [], /--cluster-target pools.example.com=shop/],
  ["notAllowed", pools({ namespaced: false }), ["pools.example.com=other"], /not allowed/],
])("the problem %s is told apart", async (problem, prepare, rules, message) => {
  const { state } = await track(POOL, prepare, rules);
  expect(state()).toEqual({ phase: "problem", problem, message: expect.stringMatching(message) });
});

test.each([
  [{ scale: {} }, true],
  [{ scale: { labelSelectorPath: ".status.selector" } }, false],
  [{ scale: { labelSelectorPath: ".status.selector" }, namespaced: false }, true],
])("a kind with %j, spelt in lower case, needs a proxy: %s", async (options, proxied) => {
  const { state } = await track({ ...POOL, kind: "pool" }, pools(options), ["pools.example.com=a,shop"]);
  expect([state().target.kind.kind, needsProxy(state().target.kind)]).toEqual(["Pool", proxied]);
});

test("a polled target is found soon after it arrives, outlasts an outage, and is not read once untracked", async () => {
  const { api, targets, state } = await track(POOL, (api) => installPools(api));
  await pass(60_000);
  api.create("pools", workload);
  await pass(10_100);
  api.faultOf = () => "refused";
  await pass(90_000);
  expect(state().target.replicas).toBe(3);
  api.faultOf = () => "forbidden";
  await pass(31_000);
  expect(state().problem).toBe("unreadable");
  targets.untrack(KEY);
  api.calls.length = 0;
  await pass(90_000);
  expect(api.calls).toEqual([]);
});

test("a Deployment's status changes are kept but not announced", async () => {
  const { api, changed, state } = await track(DEPLOYMENT, (api) => api.create("deployments", workload));
  api.edit("deployments", "web", ({ status }) => (status.readyReplicas = 2));
  await pass(10);
  expect([state().target.readyReplicas, changed.mock.calls]).toEqual([2, []]);
  api.edit("deployments", "web", ({ spec }) => (spec.replicas = 4));
  await pass(10);
  expect(changed.mock.calls).toEqual([[KEY]]);
});

test("a read of /scale that overtakes the watch does not hide the ready count", async () => {
  const { api, targets, state } = await track(DEPLOYMENT, (api) => api.create("deployments", workload));
  api.holdWatches("deployments", 1000);
  api.edit("deployments", "web", ({ status }) => (status.readyReplicas = 3));
  void targets.readScale(KEY, state().target);
  await pass(1100);
  expect(state().target.readyReplicas).toBe(3);
});

test.each(["pools", "Pools.example.com", "pools.example.com=", "*.example.com"])(
  "--cluster-target %s is refused with the form to use",
  (text) => expect(() => parseClusterTarget(text)).toThrow(/RESOURCE.GROUP/),
);
