// What the manifests make kube-apiserver do. A recording server stands where upbeat would.
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { deployment, scaledObject, workload, type Manifest } from "../../dev/cluster/manifests.ts";
import { issueCertificate } from "../../dev/cluster/pki.ts";
import { listen } from "../../dev/machine/ports.ts";
import { routeService } from "../../dev/cluster/routing.ts";
import { UPBEAT_SERVICE, UPBEAT_USER } from "../../dev/cluster/upbeat.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { DEPLOY } from "../../scripts/generate/files.ts";
import { pathOf, SCALED_OBJECTS } from "../../src/kube/resources.ts";
import { bareCluster, EXTERNAL_METRICS, KEPT } from "../support/installation.ts";

const { cluster, createKept, statusOf } = await bareCluster();

const calls: string[] = [];
const ca = await issueCertificate("recorder-ca");
const certificate = await issueCertificate("recorder", { signer: ca, hosts: ["upbeat.upbeat.svc"] });
const recorder = createServer(certificate, async (request, response) => {
  if (request.method !== "POST") return void response.writeHead(404).end();
  const { request: review } = (await json(request)) as { request: { name: string } };
  calls.push(`${request.url!.split("?")[0]} ${review.name}`);
  response.writeHead(500).end();
});
const port = await listen(recorder);
cluster.onStop(() => recorder.close().closeAllConnections());

const spec = { triggers: [{ type: "cron", metadata: {} }] };

/** Asks about "VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE/NAME]". */
async function may(user: string, request: string) {
  const [verb, kind, object = "/"] = request.split(" ");
  const [type, subresource] = kind!.split("/");
  const [resource, ...group] = type!.split(".");
  const [namespace, name] = object.split("/");
  const resourceAttributes = { verb, resource, group: group.join("."), subresource, namespace, name };
  const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
  const review = await cluster.api<{ status: { allowed: boolean } }>("POST", path, {
    spec: { user, resourceAttributes },
  });
  return review.status.allowed;
}

test("the kustomization installs", async () => {
  await cluster.applyWith(["-k", DEPLOY]);
  await routeService(cluster, UPBEAT_SERVICE, port, ca.cert);
  cluster.startControllers({ others: ["clusterrole-aggregation"] });
  await createKept();
  expect((await cluster.kubectl(["get", "so"])).stdout).toMatch(/MIN +MAX +READY +ACTIVE.*\nkept +kept/);
});

test("has a pod that the restricted standard admits, in a namespace that enforces it", async () => {
  const path = "/apis/apps/v1/namespaces/upbeat/deployments/upbeat";
  const pod = (await cluster.api<{ spec: { template: { spec: object } } }>("GET", path)).spec.template.spec;
  const admit = (spec: object) =>
    cluster.send("POST", "/api/v1/namespaces/upbeat/pods?dryRun=All", { metadata: { name: "probe" }, spec });
  expect((await admit(pod)).status).toBe(201);
  expect(pod).toMatchObject({ containers: [{ securityContext: { readOnlyRootFilesystem: true } }] });
  expect((await admit({ ...pod, securityContext: {} })).body).toMatchObject({
    message: expect.stringContaining('violates PodSecurity "restricted'),
  });
});

test.each([
  ["update gadgets.example.com/scale shop/app", true],
  ["update gadgets.example.com shop/app", false],
  ["patch deployments.apps shop/app", false],
  ["delete scaledobjects.keda.sh shop/app", false],
  ["get secrets shop/token", true],
  ["list secrets upbeat/", false],
  ["create secrets shop/", false],
  ["update secrets upbeat/upbeat-tls", true],
  ["update secrets upbeat/other", false],
  ["watch secrets upbeat/upbeat-tls", true],
  ["watch secrets upbeat/other", false],
  ["watch endpointslices.discovery.k8s.io upbeat/", true],
  ["watch leases.coordination.k8s.io anywhere/operator.keda.sh", true],
  ["update leases.coordination.k8s.io keda/operator.keda.sh", false],
  ["patch apiservices.apiregistration.k8s.io /v1beta1.external.metrics.k8s.io", true],
  ["patch apiservices.apiregistration.k8s.io /v1beta1.metrics.k8s.io", false],
  ["patch mutatingwebhookconfigurations.admissionregistration.k8s.io /other", false],
  ["watch configmaps kube-system/extension-apiserver-authentication", true],
  ["create tokenreviews.authentication.k8s.io", true],
])("upbeat may %s: %s", async (request, allowed) => {
  expect(await may(UPBEAT_USER, request)).toBe(allowed);
});

test("only the role for ScaledJobs lets it create Jobs", async () => {
  expect(await may(UPBEAT_USER, "create jobs.batch shop/")).toBe(true);
  await cluster.kubectl(["delete", "-f", join(DEPLOY, "core/jobs-rbac.yaml")]);
  await eventually(async () => expect(await may(UPBEAT_USER, "create jobs.batch shop/")).toBe(false));
});

test.each([
  ["pods", "list pods shop/"],
  ["endpoint-slices", "list endpointslices.discovery.k8s.io shop/"],
  ["service-account-tokens", "create serviceaccounts/token shop/app"],
  ["forwarding", "list queue_depth.external.metrics.k8s.io shop/"],
])("only the %s component lets it %s", async (component, request) => {
  expect(await may(UPBEAT_USER, request)).toBe(false);
  await cluster.applyWith(["-k", join(DEPLOY, "components", component)]);
  await eventually(async () => expect(await may(UPBEAT_USER, request)).toBe(true));
  await cluster.kubectl(["delete", "-k", join(DEPLOY, "components", component)]);
});

test("grants explanations with view, and installations only with a role of their own", async () => {
  const status = "get installations.explain.upbeat.sh /upbeat";
  await cluster.kubectl(["create", "clusterrolebinding", "viewer", "--clusterrole=view", "--user=viewer"]);
  await eventually(async () =>
    expect(await may("viewer", "get explanations.explain.upbeat.sh shop/app")).toBe(true),
  );
  expect(await may("viewer", status)).toBe(false);
  await cluster.kubectl([
    "create",
    "clusterrolebinding",
    "status",
    "--clusterrole=upbeat-status",
    "--user=viewer",
  ]);
  await eventually(async () => expect(await may("viewer", status)).toBe(true));
});

test("refuses a minimum above the maximum, also above the default one", async () => {
  const create = async (bounds: object) => {
    const object = scaledObject("bounds", { ...spec, ...bounds });
    return (await cluster.send("POST", `${pathOf(SCALED_OBJECTS, "default")}?dryRun=All`, object)).status;
  };
  expect(await create({ minReplicaCount: 5, maxReplicaCount: 5 })).toBe(201);
  expect(await create({ minReplicaCount: 6, maxReplicaCount: 5 })).toBe(422);
  expect(await create({ minReplicaCount: 101 })).toBe(422);
});

test("lets one write set a ScaleProxy's spec and status, which /scale then shows", async () => {
  const proxies = "/apis/upbeat.sh/v1alpha1/namespaces/default/scaleproxies";
  await cluster.api("POST", proxies, {
    apiVersion: "upbeat.sh/v1alpha1",
    kind: "ScaleProxy",
    metadata: { name: "pool" },
    spec: { replicas: 3, targetRef: { apiVersion: "example.com/v1", kind: "Pool", name: "pool" } },
    status: { replicas: 2, syncedReplicas: 3, selector: "proxy=pool" },
  });
  expect(await cluster.api("GET", `${proxies}/pool/scale`)).toMatchObject({
    spec: { replicas: 3 },
    status: { replicas: 2, selector: "proxy=pool" },
  });
  await cluster.api("PATCH", `${proxies}/pool/scale`, { spec: { replicas: 0 } });
  expect(await cluster.api("GET", `${proxies}/pool`)).toMatchObject({
    spec: { replicas: 0 },
    status: { syncedReplicas: 3 },
  });
});

test("calls the guard only when a count is dropped or lowered, and lets the write through when it fails", async () => {
  const rollout = { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", metadata: { name: "app" } };
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await cluster.apply({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "rollouts.argoproj.io" },
    spec: {
      group: "argoproj.io",
      scope: "Namespaced",
      names: { kind: "Rollout", plural: "rollouts" },
      versions: [{ name: "v1alpha1", served: true, storage: true, schema }],
    },
  });
  let count = 0;
  const guards = async (manifest: Manifest, replicas: number | null, namespace = "default", part = "") => {
    const name = `app-${++count}`;
    const path = `/apis/${manifest.apiVersion}/namespaces/${namespace}/${manifest.kind.toLowerCase()}s`;
    await cluster.api("POST", path, { ...manifest, metadata: { name } });
    await cluster.api("PATCH", `${path}/${name}${part}`, { spec: { replicas, minReadySeconds: 1 } });
    return calls.includes(`/guard-replicas ${name}`);
  };
  await eventually(async () => expect(await guards(deployment("app", 5), 2)).toBe(true));
  for (const manifest of [
    deployment("app", 5),
    workload("StatefulSet", "app", 5),
    { ...rollout, spec: { replicas: 5 } },
  ]) {
    const called = [];
    for (const replicas of [null, 4, 5, 6, 0]) called.push(await guards(manifest, replicas));
    expect(called, manifest.kind).toEqual([true, true, false, false, false]);
  }
  expect(await guards({ ...rollout, spec: { replicas: 0 } }, null)).toBe(true);
  expect(await guards(deployment("app", 5), 2, "default", "/scale")).toBe(false);
  expect(await guards(deployment("app", 5), 2, "kube-system")).toBe(false);
  expect(await guards(deployment("app", 5), 2, "upbeat")).toBe(false);
});

test("sends each kind to its own path for validation, but nothing about a deletion", async () => {
  const metadata = { name: "brief", finalizers: ["finalizer.keda.sh"] };
  const kinds = ["ScaledObject", "TriggerAuthentication", "ClusterTriggerAuthentication"];
  for (const kind of kinds) {
    const scope = kind.startsWith("Cluster") ? "" : "/namespaces/default";
    const path = `/apis/keda.sh/v1alpha1${scope}/${kind.toLowerCase()}s`;
    const object = { ...scaledObject("brief", spec), kind, metadata };
    await cluster.api("POST", path, object);
    await cluster.api("DELETE", `${path}/brief`);
    // kube-apiserver tries a patch on its cached copy first, and asks the webhook about that one too.
    await eventually(async () =>
      expect(await cluster.api("GET", `${path}/brief?resourceVersion=0`)).toHaveProperty(
        "metadata.deletionTimestamp",
      ),
    );
    await cluster.api("PATCH", `${path}/brief`, { metadata: { finalizers: null } });
  }
  expect(calls.filter((call) => call.endsWith(" brief"))).toEqual(
    kinds.map((kind) => `/validate-keda-sh-v1alpha1-${kind.toLowerCase()} brief`),
  );
});

test("uninstalls without a ScaledObject lost", async () => {
  await cluster.kubectl(["delete", "-k", join(DEPLOY, "apiservice")]);
  await cluster.kubectl(["delete", "-k", join(DEPLOY, "core"), "--wait=false", "--ignore-not-found"]);
  expect(await statusOf(EXTERNAL_METRICS)).toBe(404);
  expect(await statusOf(KEPT)).toBe(200);
});
