import { get } from "node:https";
import { expect } from "vitest";
import type { Script } from "../../../dev/servers/scripted-source.ts";
import { eventually, issueCertificate, sleep } from "../../support/stage.ts";
import { cluster, test, upbeat } from "../stages/core.ts";

test.concurrent("kubectl get --raw shows a value, and an unknown name is a 404", async ({ ns }) => {
  await ns.app("web", { load: 7.25 });
  await ns.serves("web", 7.25);
  expect(JSON.parse((await cluster.kubectl(["get", "--raw", ns.metricPath("web")])).stdout)).toMatchObject({
    apiVersion: "external.metrics.k8s.io/v1beta1",
    kind: "ExternalMetricValueList",
    items: [{ metricName: "s0-prometheus", value: "7250m" }],
  });
  for (const reply of [await ns.read("nobody"), await ns.read("web", "s7-prometheus")]) {
    expect(reply).toMatchObject({ status: 404, body: { kind: "Status" } });
    expect(reply.headers).not.toHaveProperty("retry-after");
  }
});

test.concurrent("a user's name counts only from the front proxy, and RBAC then decides", async ({ ns }) => {
  await ns.app("web", { load: 1 });
  await ns.serves("web", 1);
  const statusFor = (user: string, certificate = {}) =>
    new Promise((resolve, reject) => {
      const place = { host: "127.0.0.1", port: upbeat.port, path: ns.metricPath("web"), agent: false };
      const options = {
        ...place,
        ...certificate,
        rejectUnauthorized: false,
        headers: { "x-remote-user": user },
      };
      get(options, (reply) => resolve(reply.resume().statusCode)).on("error", reject);
    });
  const { ca, "front-proxy-ca": proxyCa, "front-proxy-client": proxy } = cluster.certificates;
  const controller = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";
  expect(await statusFor(controller, proxy)).toBe(200);
  expect(await statusFor("visitor", proxy)).toBe(403);
  // Without a certificate the caller is anonymous.
  expect(await statusFor(controller)).toBe(403);
  expect(await statusFor(controller, await issueCertificate("stranger", { signer: proxyCa }))).toBe(401);
  // The cluster's CA makes it a user of that name, who has no role.
  expect(await statusFor(controller, await issueCertificate("front-proxy-client", { signer: ca }))).toBe(403);
});

test.concurrent("reads are answered while a query is still running", async ({ ns }) => {
  const triggers = [ns.trigger("web", { timeout: "10m" })];
  await ns.app("web", { load: 42, spec: { triggers } });
  await ns.serves("web", 42);
  ns.load("web", { fault: "hang" });
  await eventually(() => expect(ns.queries("web").at(-1)!.answer).toEqual({ fault: "hang" }));
  const asked = ns.queries("web").length;
  for (let read = 0; read < 10; read++) expect(await ns.metric("web")).toBe(42);
  expect(ns.queries("web")).toHaveLength(asked);
  // A query that hangs would delay readiness after a later restart.
  await ns.deleteObject("web");
});

test.concurrent("a query of five seconds needs no setting", async ({ ns }) => {
  await ns.app("web", { load: { value: 20, delayMs: 5000 } });
  await ns.scalesTo("web", 2);
});

test.concurrent("a source that hangs gives an error, never a zero", async ({ ns }) => {
  const spec = { minReplicaCount: 0, cooldownPeriod: 0 };
  await ns.app("web", { replicas: 2, load: { fault: "hang" }, spec });
  await ns.hpa("web");
  expect((await ns.read("web")).body).toMatchObject({ kind: "Status", status: "Failure" });
  await ns.reports("web", "Ready", "False", { message: /no answer within 10 s/ });
  await ns.staysAt("web", 2, { seconds: 3 });
  await ns.deleteObject("web");
});

test.concurrent("queries follow the HPA's reads, unless useCachedMetrics is set", async ({ ns }) => {
  const cached = [ns.trigger("cached", {}, { useCachedMetrics: true })];
  await ns.app("cached", { load: 10, spec: { pollingInterval: 3600, triggers: cached } });
  await ns.app("live", { load: 10, spec: { pollingInterval: 3600 } });
  await ns.reports("live", "HPAActive", "True", { reason: "HPAActive" });
  // Without reads to follow, no two polls after the second are closer than 30 s.
  await eventually(() => {
    const starts = ns.queries("live").map(({ start }) => start);
    expect(starts.length).toBeGreaterThan(3);
    expect(starts.at(-1)! - starts.at(-2)!).toBeLessThan(15_000);
  });
  ns.load("live", 30);
  await ns.scalesTo("live", 3);
  expect(ns.queries("cached")).toHaveLength(1);
});

test.concurrent("objects with the same query share its requests", async ({ ns }) => {
  const names = ["a", "b", "c", "d", "e"];
  ns.load("common", 4);
  for (const name of names)
    await ns.app(name, { spec: { pollingInterval: 2, triggers: [ns.trigger("common")] } });
  for (const name of names) await ns.serves(name, 4);
  const [before, from] = [ns.queries("common").length, performance.now()];
  await sleep(6000);
  const polls = Math.ceil((performance.now() - from) / 2000);
  expect(ns.queries("common").length - before).toSatisfy((count: number) => count > 0 && count <= polls + 1);
});

test.concurrent("each kind of result is served, or fails, as documented", async ({ ns }) => {
  const sample = (pod: string) => ({ metric: { pod }, value: [0, "1"] });
  const strict = { ignoreNullValues: "false" };
  const cases: [answer: Script, served: number | RegExp, metadata?: object][] = [
    [0.125, 0.125],
    [{ value: "2.5e+03" }, 2500],
    [{ data: { resultType: "scalar", result: [0, "9"] } }, 9],
    [-3, 0],
    [{}, 0],
    [{ value: "NaN" }, 0],
    [{ value: "-Inf" }, 0],
    [{ value: 8, warnings: ["one store is down"] }, 8],
    [{}, /ignoreNullValues/, strict],
    [{ value: "NaN" }, /NaN/, strict],
    [{ data: { resultType: "vector", result: [sample("a"), sample("b")] } }, /series/],
    [{ body: "<h1>Log in</h1>" }, /not a query result/],
    [{ status: 502 }, /502/],
  ];
  cases.forEach(([answer], index) => ns.load(`case-${index}`, answer));
  const triggers = cases.map(([, , metadata], index) => ns.trigger(`case-${index}`, metadata));
  await ns.app("web", { spec: { pollingInterval: 30, maxReplicaCount: 1, triggers } });
  for (const [index, [, served]] of cases.entries()) {
    const metric = `s${index}-prometheus`;
    if (typeof served === "number") await ns.serves("web", served, { metric });
    else await eventually(async () => expect((await ns.read("web", metric)).body.message).toMatch(served));
  }
  await ns.event("web", "EmptyResult");
  await ns.event("web", "PartialResult");
});

test.concurrent("a value too large for the HPA's integers still scales up", async ({ ns }) => {
  await ns.app("web", { replicas: 2, load: { value: "3e25" }, spec: { maxReplicaCount: 4 } });
  await ns.scalesTo("web", 4);
  expect(await ns.metric("web")).toBe(10 * 1e9);
});
