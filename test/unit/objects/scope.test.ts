import { afterEach, beforeEach, expect, test } from "vitest";
import { EXTERNAL_METRICS_API_SERVICE as API_SERVICE } from "../../../src/kube/resources.ts";
import { Scope } from "../../../src/objects/scope.ts";
import { coversNamespace } from "../../../src/policy/claims/scope.ts";
import { log, pass, startClock, stopClock, testSignal } from "../kube/clock.ts";
import { MemoryApi } from "../kube/memory-api.ts";

beforeEach(startClock);
afterEach(stopClock);

const LEASE = "operator.keda.sh";
const service = { namespace: "upbeat", name: "upbeat" };

async function start({ keda = false, watchNamespaces = [] as string[] } = {}) {
  const api = new MemoryApi();
  api.create("apiservices", { metadata: { name: API_SERVICE }, spec: { service } });
  const spec = { holderIdentity: "keda", renewTime: "long ago", leaseDurationSeconds: 15 };
  if (keda) api.create("leases", { metadata: { namespace: "keda", name: LEASE }, spec });
  const scope = new Scope({ kube: api.client(), log, service, kedaNamespace: "keda", watchNamespaces });
  const acting: boolean[] = [];
  scope.onChange(() => acting.push(scope.observing === undefined));
  expect(scope.observing).toMatch(/starting/);
  void scope.run(testSignal());
  await pass(100);
  const renew = async (times: number) => {
    for (let time = 0; time < times; time++) {
      api.edit("leases", LEASE, (lease) => (lease.spec.renewTime = `${Date.now()}`));
      await pass(2000);
    }
  };
  return { api, scope, acting, renew };
}

test("upbeat acts only while the APIService points at its own Service", async () => {
  const { api, scope } = await start();
  expect(scope.observing).toBeUndefined();
  api.edit("apiservices", API_SERVICE, ({ spec }) => (spec.service.namespace = "keda"));
  await pass(10);
  expect(scope.observing).toMatch(/points at keda\/upbeat/);
  api.delete("apiservices", API_SERVICE);
  await pass(10);
  expect(scope.observing).toMatch(/does not exist/);
});

test("KEDA's Lease is live until it has stood unchanged for its duration, and again when it is renewed", async () => {
  const { scope, acting, renew } = await start({ keda: true });
  await renew(20);
  await pass(12_000);
  expect(scope.observing).toMatch(/keda\/operator.keda.sh.*--watch-namespace/);
  await pass(3000);
  await renew(1);
  expect(acting).toEqual([false, true, false]);
});

test("neither a silent watch nor an outage of kube-apiserver passes for a dead KEDA", async () => {
  const { api, acting, renew } = await start({ keda: true });
  api.holdWatches("leases", 600_000);
  await renew(30);
  api.faultOf = () => "refused";
  await renew(30);
  api.faultOf = () => undefined;
  await renew(5);
  expect(acting).toEqual([false]);
});

test("a released Lease hands over at once", async () => {
  const { api, acting } = await start({ keda: true });
  api.edit("leases", LEASE, ({ spec }) => (spec.holderIdentity = ""));
  await pass(10);
  expect(acting).toEqual([false, true]);
});

test("with the namespaces divided, upbeat acts beside a live KEDA", async () => {
  const { scope } = await start({ keda: true, watchNamespaces: ["!jobs"] });
  expect(scope).toMatchObject({ observing: undefined, kedaLive: true });
  expect([scope.runs("shop"), scope.runs("jobs")]).toEqual([true, false]);
});

test.each([
  [[], "abc"],
  [["a", "b"], "ab"],
  [["!a"], "bc"],
  [["a", "!b"], "a"],
  [["a", "!a"], ""],
])("the rules %j cover %j", (rules, covered) => {
  expect([..."abc"].filter((namespace) => coversNamespace(rules, namespace)).join("")).toBe(covered);
});

test("KEDA is also found in kube-system, where AKS runs it, but not where a tenant can write a Lease", async () => {
  const { api, scope } = await start();
  const spec = { holderIdentity: "keda", renewTime: "now", leaseDurationSeconds: 15 };
  api.create("leases", { metadata: { namespace: "shop", name: LEASE }, spec });
  await pass(100);
  expect(scope.observing).toBeUndefined();
  api.delete("leases", LEASE);
  api.create("leases", { metadata: { namespace: "kube-system", name: LEASE }, spec });
  await pass(100);
  expect([scope.observing, scope.kedaNamespace]).toEqual([
    expect.stringMatching(/kube-system\/operator/),
    "kube-system",
  ]);
});
