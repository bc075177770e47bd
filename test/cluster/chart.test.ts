// One release's life under the real Helm: a trial, the switch, an upgrade and an uninstall.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, inject, test } from "vitest";
import { deployment as deploymentNamed } from "../../dev/cluster/manifests.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { DEPLOY } from "../../scripts/generate/files.ts";
import { CHART, helm } from "../../scripts/generate/helm.ts";
import { EXTERNAL_METRICS_API_SERVICE } from "../../src/kube/resources.ts";
import type { KubeObject } from "../../src/model/object.ts";
import { bareCluster, EXTERNAL_METRICS, KEPT } from "../support/installation.ts";

const { cluster, createKept, statusOf } = await bareCluster();

const deployment = "/apis/apps/v1/namespaces/autoscaling/deployments/upbeat";

const home = cluster.file("helm");
const env = {
  KUBECONFIG: cluster.kubeconfig,
  KUBECACHEDIR: home,
  HELM_CACHE_HOME: home,
  HELM_CONFIG_HOME: home,
};
const release = (command: string, ...flags: string[]) =>
  helm([command, "upbeat", ...flags, "--namespace=autoscaling"], env);
const metricsService = async () =>
  (await cluster.api<{ spec: { service: object } }>("GET", EXTERNAL_METRICS)).spec.service;
const uidOf = async (path: string) => (await cluster.api<KubeObject>("GET", path)).metadata.uid;

test("installs beside another owner of the CRDs and the APIService only when both are off", async () => {
  await cluster.applyWith(["-k", join(DEPLOY, "crds")]);
  await createKept();
  await cluster.apply({
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: EXTERNAL_METRICS_API_SERVICE },
    spec: {
      group: "external.metrics.k8s.io",
      version: "v1beta1",
      groupPriorityMinimum: 100,
      versionPriority: 100,
      service: { namespace: "keda", name: "keda-operator-metrics-apiserver" },
    },
  });
  await expect(release("install", CHART, "--create-namespace")).rejects.toThrow("cannot be imported");
  await release("install", CHART, "--create-namespace", "--set=crds.install=false,apiService.install=false");
  expect(await metricsService()).toMatchObject({ namespace: "keda" });
});

test("takes both over in an upgrade, and keeps the caBundle through the next", async () => {
  const uid = await uidOf(KEPT);
  await release("upgrade", CHART, "--reset-values", "--take-ownership", "--force-conflicts");
  expect(await metricsService()).toEqual({ namespace: "autoscaling", name: "upbeat", port: 443 });

  const caBundle = btoa(cluster.certificates.ca.cert);
  await cluster.api("PATCH", EXTERNAL_METRICS, { spec: { caBundle } });
  await release("upgrade", CHART, "--set=image.tag=next,extraCAs.secret=roots,networkPolicy.enabled=true");
  expect(await cluster.api("GET", deployment)).toMatchObject({
    spec: { template: { spec: { containers: [{ image: "upbeat:next" }] } } },
  });
  expect(await cluster.api("GET", EXTERNAL_METRICS)).toMatchObject({ spec: { caBundle } });
  expect(await uidOf(KEPT)).toBe(uid);
});

test("takes a platform's values in an upgrade", async () => {
  const values = {
    commonLabels: { team: "platform" },
    commonAnnotations: { owner: "platform" },
    serviceAccount: { create: false, name: "autoscaler" },
    topologySpreadConstraints: [{ topologyKey: "topology.kubernetes.io/zone" }],
    podDisruptionBudget: { minAvailable: 1 },
    dnsConfig: { options: [{ name: "ndots", value: "2" }] },
    extraObjects: [{ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "autoscaler" } }],
  };
  await release("upgrade", CHART, `--set-json=${JSON.stringify(values)}`);
  const get = async (...args: string[]) => (await cluster.kubectl(["-n=autoscaling", "get", ...args])).stdout;
  expect(await get("serviceaccounts,pdb,deploy", "-l=team=platform", "-o=name")).toBe(
    "serviceaccount/autoscaler\npoddisruptionbudget.policy/upbeat\ndeployment.apps/upbeat\n",
  );
  const as = "--as=system:serviceaccount:autoscaling:autoscaler";
  await eventually(async () => expect(await get("scaledobjects", "-A", as)).toContain("kept"));
});

test("spares the CRDs in an uninstall, and installs again over them", async () => {
  // The hook needs a kubelet.
  await release("uninstall", "--no-hooks");
  expect(await statusOf(EXTERNAL_METRICS)).toBe(404);
  expect(await statusOf(deployment)).toBe(404);
  const { stdout } = await cluster.kubectl([
    "get",
    "crds",
    "-o=jsonpath={.items[*].metadata.deletionTimestamp}",
  ]);
  expect(stdout).toBe("");
  expect(await statusOf(KEPT)).toBe(200);
  expect(await release("install", CHART)).toContain("STATUS: deployed");
});

test("upbeat cleanup, with the hook's rights, takes only what is upbeat's and leaves KEDA its finalizers", async () => {
  const hook = await release(
    "template",
    CHART,
    "--kube-version=1.34.0",
    "--show-only=templates/cleanup.yaml",
  );
  await cluster.apply(hook);
  const KUBECONFIG = cluster.writeKubeconfig("hook", await cluster.token("autoscaling", "upbeat-cleanup"));
  const cleanup = async () =>
    (
      await promisify(execFile)(process.execPath, [inject("bin"), "cleanup", "--namespace=autoscaling"], {
        env: { KUBECONFIG },
      })
    ).stdout;
  await eventually(() => expect(cleanup()).rejects.toThrow("still installed in autoscaling"));
  await release("uninstall", "--no-hooks");

  const secrets = "/api/v1/namespaces/autoscaling/secrets";
  const labels = { "app.kubernetes.io/name": "upbeat" };
  await cluster.api("POST", secrets, { metadata: { name: "upbeat-stream", labels } });
  await cluster.api("POST", secrets, { metadata: { name: "upbeat-tls" } });
  await cluster.applyWith(["-k", join(DEPLOY, "apiservice")]);
  await cluster.api("PATCH", KEPT, { metadata: { finalizers: ["example.com/own", "finalizer.keda.sh"] } });
  await cluster.apply(deploymentNamed("keda-operator", 0));
  await cluster.kubectl(["set", "env", "deployment/keda-operator", "WATCH_NAMESPACE=default"]);
  expect((await cleanup()).trim().split("\n")).toEqual([
    "secrets autoscaling/upbeat-stream: deleted",
    "scaledobjects default/kept: finalizer left to KEDA, which is installed",
  ]);
  expect([await statusOf(EXTERNAL_METRICS), await statusOf(`${secrets}/upbeat-tls`)]).toEqual([200, 200]);

  await cluster.api("DELETE", "/apis/apps/v1/namespaces/default/deployments/keda-operator");
  await cluster.api("PATCH", EXTERNAL_METRICS, { spec: { service: { namespace: "autoscaling" } } });
  await cleanup();
  expect(await statusOf(EXTERNAL_METRICS)).toBe(404);
  expect((await cluster.api<KubeObject>("GET", KEPT)).metadata.finalizers).toEqual(["example.com/own"]);
  expect(await cleanup()).toMatch("nothing behind");
});
