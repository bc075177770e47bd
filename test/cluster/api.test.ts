import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { call, startSecuredServer } from "../support/api-server.ts";
import {
  deployment,
  eventually,
  EXTERNAL_METRICS,
  issueCertificate,
  stage,
  stays,
  UPBEAT_USER,
} from "../support/stage.ts";

const EXPLAIN = "/apis/explain.upbeat.sh/v1alpha1";
const COMPLAINT = /^[EW]\d{4} .*(openapi|discovery|external\.metrics|explain\.upbeat).*$/gim;
const HPA_USER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";

const { test, cluster, upbeat } = await stage({ start: false });
const server = await startSecuredServer(upbeat.replica.kubeconfig, upbeat.port);
cluster.onStop(server.stop);
await upbeat.available();

const depth = (namespace: string) => `${EXTERNAL_METRICS}/namespaces/${namespace}/depth`;
const as = (user: string) => ({ "impersonate-user": user });
const statusFor = async (user: string, path: string) =>
  (await cluster.send("GET", path, undefined, as(user))).status;

async function grant(namespace: string, subject: { kind: string; name: string }, rule: object) {
  const base = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
  const metadata = { name: subject.name };
  await cluster.api("POST", `${base}/roles`, { metadata, rules: [rule] });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: subject.name };
  await cluster.api("POST", `${base}/rolebindings`, { metadata, roleRef, subjects: [subject] });
}
const readsDepth = { apiGroups: ["external.metrics.k8s.io"], resources: ["depth"], verbs: ["list"] };

function hpa(name: string, metric: string) {
  const external = { metric: { name: metric }, target: { type: "AverageValue", averageValue: "10" } };
  const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name };
  const spec = { scaleTargetRef, maxReplicas: 9, metrics: [{ type: "External", external }] };
  return { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name }, spec };
}

test.concurrent("the HPA controller scales on a value, and shows why there is none", async ({ ns }) => {
  for (const name of ["depth", "broken"]) {
    await ns.create(deployment(name, 1));
    await ns.create(hpa(name, name));
  }
  await ns.scalesTo("depth", 3);
  await eventually(async () => {
    const events = await ns.events("broken", "HorizontalPodAutoscaler");
    expect(events.map(({ note }) => note).join("\n")).toMatch("the source is on \\u001bfire");
  });
  const reply = await cluster.send("GET", `${EXTERNAL_METRICS}/namespaces/${ns.name}/broken`);
  expect([reply.status, reply.headers["retry-after"]]).toEqual([503, undefined]);
});

test.concurrent("every team's series take the right to /metrics, and go to no trigger", async ({ ns }) => {
  await ns.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "scraper" } });
  const authorization = `Bearer ${await cluster.token(ns.name, "scraper")}`;
  const scrape = (headers = {}) => call({ port: server.port, path: "/metrics", headers });
  expect([(await scrape()).status, (await scrape({ authorization })).status]).toEqual([403, 403]);

  const base = "/apis/rbac.authorization.k8s.io/v1";
  const metadata = { name: ns.name };
  await cluster.api("POST", `${base}/clusterroles`, {
    metadata,
    rules: [{ nonResourceURLs: ["/metrics"], verbs: ["get"] }],
  });
  await cluster.api("POST", `${base}/clusterrolebindings`, {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: ns.name },
    subjects: [{ kind: "ServiceAccount", namespace: ns.name, name: "scraper" }],
  });
  await eventually(async () => expect((await scrape({ authorization })).body).toContain('namespace="shop"'));
  expect((await scrape({ authorization, "x-upbeat-trigger": "1" })).status).toBe(403);
});

test.concurrent("a role allows one metric in one namespace, and soon after it is granted", async ({ ns }) => {
  expect(await statusFor("zoë", depth(ns.name))).toBe(403);
  await grant(ns.name, { kind: "User", name: "ann" }, readsDepth);
  await eventually(async () => expect(await statusFor("ann", depth(ns.name))).toBe(200));
  expect(await statusFor("ann", depth("default"))).toBe(403);

  // kube-apiserver authorizes too, so only a direct call shows upbeat's own verdict.
  const direct = async (user: string, path: string) =>
    (
      await call({
        port: upbeat.port,
        path,
        ...cluster.certificates["front-proxy-client"],
        headers: { "x-remote-user": user },
      })
    ).status;
  expect(await direct("ann", depth(ns.name))).toBe(200);
  expect(await direct("ann", depth("default"))).toBe(403);
  expect(await direct("ann", `${EXTERNAL_METRICS}/namespaces/${ns.name}/broken`)).toBe(403);
  expect(await direct("ben", depth(ns.name))).toBe(403);
  await grant(ns.name, { kind: "User", name: "ben" }, readsDepth);
  await eventually(async () => expect(await direct("ben", depth(ns.name))).toBe(200), { seconds: 30 });
});

test.concurrent(
  "certificates and tokens name their users, and only the front proxy names others",
  async ({ ns }) => {
    const { ca, "front-proxy-ca": proxyCa } = cluster.certificates;
    const direct = async (options: object) =>
      (await call({ port: upbeat.port, path: depth(ns.name), ...options })).status;
    const headers = { "x-remote-user": HPA_USER };
    await grant(ns.name, { kind: "Group", name: "readers" }, readsDepth);
    const member = await issueCertificate("cy", { signer: ca, groups: ["others", "readers"] });
    await eventually(async () => expect(await direct(member)).toBe(200));
    const token = await eventually(() => cluster.token("kube-system", "horizontal-pod-autoscaler"));
    expect(await direct({ headers: { authorization: `Bearer ${token}` } })).toBe(200);

    expect(await direct({ headers: { authorization: "Bearer nonsense" } })).toBe(401);
    expect(await direct({ headers })).toBe(403);
    expect(await direct({ headers, ...(await issueCertificate("other", { signer: proxyCa })) })).toBe(401);
    expect(await direct({ headers, ...(await issueCertificate("front-proxy-client", { signer: ca })) })).toBe(
      403,
    );
  },
);

test("one review covers a cluster-wide reader in every namespace", async () => {
  const since = Date.now();
  const headers = { "x-remote-user": HPA_USER, "x-remote-group": "fleet" };
  for (let index = 0; index < 50; index++) {
    const options = { port: upbeat.port, headers, ...cluster.certificates["front-proxy-client"] };
    expect((await call({ ...options, path: depth(`n${index}`) })).status).toBe(200);
  }
  const reviews = (await cluster.audit(since)).filter(
    ({ user, resource }) => user === UPBEAT_USER && resource === "subjectaccessreviews",
  );
  // kube-apiserver's own calls may be reviewed meanwhile.
  expect(reviews.length).toBeGreaterThan(0);
  expect(reviews.length).toBeLessThan(10);
});

test.concurrent("explanations are read like any resource", async ({ ns }) => {
  const path = `${EXPLAIN}/namespaces/${ns.name}/explanations`;
  expect(await cluster.api("GET", `${path}/shop`)).toMatchObject({ kind: "Explanation", value: 30 });
  expect((await cluster.send("GET", `${path}/absent`)).status).toBe(404);
  expect(await cluster.api("GET", `${EXPLAIN}/installations/upbeat`)).toMatchObject({ objects: 1 });
  expect((await cluster.send("GET", `${EXPLAIN}/installations/other`)).status).toBe(404);
  await eventually(async () => {
    const { stdout } = await cluster.kubectl(["get", "explanation", "shop", "-n", ns.name, "-o", "name"]);
    expect(stdout).toBe("explanation.explain.upbeat.sh/shop\n");
  });
});

test("kubectl discovers both groups, and kube-apiserver takes in their OpenAPI without complaint", async () => {
  await eventually(async () => {
    const { stdout, stderr } = await cluster.kubectl(["api-resources", "-o", "name"]);
    expect(stderr).toBe("");
    expect(stdout).toMatch("externalmetrics.external.metrics.k8s.io");
    expect(stdout).toMatch("installations.explain.upbeat.sh");
  });
  const isMerged = async () => {
    const { definitions } = await cluster.api<{ definitions: object }>("GET", "/openapi/v2");
    expect(Object.keys(definitions)).toContain("io.k8s.metrics.external.v1beta1.ExternalMetricValueList");
    expect(Object.keys(definitions)).toContain("sh.upbeat.explain.v1alpha1.Explanation");
    expect((await cluster.kubectl(["explain", "externalmetrics.items"])).stdout).toMatch("metricName");
    expect((await cluster.kubectl(["explain", "explanations"])).stdout).toMatch("ScaledObject");
  };
  await eventually(isMerged, { seconds: 90, everyMs: 1000 });
  // Older clients convert the whole v2 document, and one bad definition would break them for every kind.
  await cluster.kubectl(["explain", "externalmetrics", "-o", "plaintext-openapiv2"]);

  const logged = () => readFileSync(cluster.file("kube-apiserver.log"), "utf8");
  const before = logged().length;
  for (const name of ["v1beta1.external.metrics.k8s.io", "v1alpha1.explain.upbeat.sh"]) {
    await cluster.kubectl(["annotate", "apiservice", name, "test.upbeat.sh/fetch=again"]);
  }
  await stays(() => expect(logged().slice(before).match(COMPLAINT)).toBeNull(), { seconds: 3 });
  await isMerged();
});
