import { expect } from "vitest";
import { commandsOf, shell } from "../../dev/rehearsal/guide.ts";
import { scalingWrites } from "../../dev/rehearsal/measures.ts";
import { watchReplicas, type ReplicaChange } from "../../dev/cluster/replica-watch.ts";
import { API_SERVICES, EXTERNAL_METRICS_API_SERVICE, LEASES, pathOf } from "../../src/kube/resources.ts";
import { KEDA_FINALIZER } from "../../src/model/object.ts";
import { eventually, stage, stays } from "../support/stage.ts";

const API_SERVICE = pathOf(API_SERVICES, undefined, EXTERNAL_METRICS_API_SERVICE);
const KEDA_LEASE = pathOf(LEASES, "keda", "operator.keda.sh");
const COOLDOWN = 600;

const { test, cluster, upbeat, namespace } = await stage({ start: false });
const ns = await namespace();
const secondsAgo = (seconds: number) =>
  new Date(Date.now() - seconds * 1000).toISOString().replace(/\.\d+/, "");
const stamps = { active: secondsAgo(400), cooling: secondsAgo(300), idle: secondsAgo(9000) };

/** An app as KEDA leaves it: with its finalizer, its status and, unless paused, its HPA. */
async function leftByKeda(
  name: string,
  replicas: number,
  load: number,
  status: object,
  annotations?: object,
) {
  const spec = { minReplicaCount: 0, cooldownPeriod: COOLDOWN };
  const labels = { "scaledobject.keda.sh/name": name };
  const metadata = { labels, annotations, finalizers: [KEDA_FINALIZER] };
  const { uid } = (await ns.app(name, { replicas, load, spec, metadata })).metadata;
  await cluster.api("PATCH", `${ns.objectPath(name)}/status`, { status });
  if (annotations) return;
  const owner = { apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", name, uid, controller: true };
  const external = {
    metric: { name: "s0-prometheus", selector: { matchLabels: labels } },
    target: { type: "AverageValue", averageValue: "10" },
  };
  await cluster.api("POST", ns.path("autoscaling/v2", "horizontalpodautoscalers"), {
    metadata: { name: `keda-hpa-${name}`, labels, ownerReferences: [owner] },
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name },
      maxReplicas: 20,
      metrics: [{ type: "External", external }],
    },
  });
}

const activity = (status: string, reason: string, lastActiveTime?: string) => ({
  lastActiveTime,
  conditions: [{ type: "Active", status, reason }],
});
const hpaUids = () =>
  Promise.all(["active", "cooling", "idle"].map(async (name) => (await ns.hpa(name)).metadata.uid));
const stampOf = async (name: string) => (await ns.object(name)).status?.lastActiveTime as string | undefined;
const observing = async () =>
  JSON.parse((await upbeat.cli(["status", "-o", "json"])).stdout).installation.observing as
    string | undefined;

await cluster.api("PATCH", API_SERVICE, { spec: { service: { namespace: "keda", name: "keda-adapter" } } });
await cluster.api("POST", "/api/v1/namespaces", { metadata: { name: "keda" } });
await cluster.api("POST", pathOf(LEASES, "keda"), {
  metadata: { name: "operator.keda.sh" },
  spec: { holderIdentity: "keda-operator-0", leaseDurationSeconds: 3600 },
});
await leftByKeda("active", 4, 40, activity("True", "ScalerActive", stamps.active));
await leftByKeda("cooling", 1, 0, activity("False", "ScalerCooldown", stamps.cooling));
await leftByKeda("idle", 0, 0, activity("False", "ScalerNotActive", stamps.idle));
await leftByKeda("paused", 3, 90, {}, { "autoscaling.keda.sh/paused-replicas": "3" });
// An autoscaler that acts would wake this one at once.
await ns.app("asleep", { replicas: 0, load: 5, spec: { minReplicaCount: 0 } });
const hpasOfKeda = await hpaUids();
const changes: ReplicaChange[] = [];
await watchReplicas(cluster, (change) => changes.push(change));
await upbeat.start();

// The tests are the steps of one move, in order.
test("upbeat queries but writes nothing while the APIService is another's", async () => {
  expect(await observing()).toMatch("points at keda/keda-adapter");
  await eventually(() => expect(ns.queries("asleep").length).toBeGreaterThan(2));
  expect(await scalingWrites(cluster)).toEqual([]);
  expect(await cluster.api("GET", API_SERVICE)).not.toHaveProperty("spec.caBundle");
});

test("after the switch it serves at once, but writes nothing while KEDA's Lease is live", async () => {
  await cluster.api("DELETE", API_SERVICE);
  await cluster.applyWith(["-k", "deploy/apiservice"]);
  await upbeat.route();
  await upbeat.available();
  await ns.serves("active", 40);
  expect(await observing()).toMatch("Lease keda/operator.keda.sh");
  await stays(async () => expect(await scalingWrites(cluster)).toEqual([]), { seconds: 2 });
});

test("when the Lease runs out it adopts the HPAs, and keeps counts and cooldowns", async () => {
  const renewTime = new Date().toISOString().replace("Z", "000Z");
  await cluster.api("PATCH", KEDA_LEASE, { spec: { renewTime, leaseDurationSeconds: 1 } });
  await ns.scalesTo("asleep", 1);
  for (const name of ["active", "cooling", "idle"]) await ns.reports(name, "Ready", "True");
  await ns.reports("paused", "Paused", "True");
  await ns.reports("cooling", "Active", "False", { reason: "ScalerCooldown" });
  await ns.staysAt("cooling", 1, { seconds: 3 });

  expect(await stampOf("cooling")).toBe(stamps.cooling);
  expect((await ns.object("active")).metadata.finalizers ?? []).toEqual([]);
  expect(await hpaUids()).toEqual(hpasOfKeda);
  expect(changes.map(({ key }) => key)).toEqual([`${ns.name}/asleep`]);
  expect(await scalingWrites(cluster)).toContainEqual(expect.stringContaining("/deployments/asleep/scale"));
});

test.each(["running", "dead"])(
  "the guide's way back stamps what was ever active, with upbeat %s",
  async (state) => {
    if (state === "dead") {
      await upbeat.stop("SIGKILL");
      await cluster.api("PATCH", `${ns.objectPath("active")}/status`, {
        status: { lastActiveTime: stamps.active },
      });
    }
    const before = secondsAgo(1);
    await shell(cluster, commandsOf("stamp"));
    // KEDA's operator starts.
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    await cluster.api("PATCH", KEDA_LEASE, { spec: { renewTime, leaseDurationSeconds: 3600 } });
    if (state === "running") await eventually(async () => expect(await observing()).toMatch("Lease"));
    const since = Date.now();
    // A leader that still acted would wake it.
    ns.load("idle", 5);
    await ns.staysAt("idle", 0, { seconds: 3 });

    for (const name of ["active", "cooling"])
      expect(Date.parse((await stampOf(name))!)).toBeGreaterThanOrEqual(Date.parse(before));
    expect(await stampOf("paused")).toBeUndefined();
    expect(await scalingWrites(cluster, since)).toEqual([]);
    expect(await hpaUids()).toEqual(hpasOfKeda);
    expect(changes).toHaveLength(1);
  },
);

test("applying deploy/apiservice takes an APIService that skips TLS verification", async () => {
  await cluster.api("DELETE", API_SERVICE);
  await cluster.api("POST", pathOf(API_SERVICES), {
    metadata: { name: EXTERNAL_METRICS_API_SERVICE },
    spec: {
      group: "external.metrics.k8s.io",
      version: "v1beta1",
      groupPriorityMinimum: 100,
      versionPriority: 100,
      service: { namespace: "monitoring", name: "prometheus-adapter" },
      insecureSkipTLSVerify: true,
    },
  });
  await upbeat.start();
  await cluster.applyWith(["-k", "deploy/apiservice"]);
  await upbeat.route();
  await upbeat.available();
  await ns.serves("active", 40);
  await eventually(async () => {
    const { spec } = await cluster.api<{ spec: object }>("GET", API_SERVICE);
    expect(spec).toHaveProperty("caBundle");
    expect(spec).not.toHaveProperty("insecureSkipTLSVerify");
  });
});
