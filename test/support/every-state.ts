import { once } from "node:events";
import { connect } from "node:tls";
import { expect } from "vitest";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import type { Replica } from "../../dev/cluster/replica.ts";
import { customKind, customTarget } from "./kinds.ts";
import type { TestNamespace } from "./namespace.ts";
import { deployment, eventually } from "./stage.ts";

/** Without a selector, it is scaled through a ScaleProxy. */
export const CRAWLER = customKind("Crawler", { scale: "without selector" });

/** The count at which each Deployment settles. */
const COUNTS = {
  running: 4,
  cooling: 1,
  asleep: 0,
  "paused-at": 3,
  paused: 2,
  fallback: 6,
  refused: 5,
  restoring: 3,
};
export const APPS = [...Object.keys(COUNTS), "proxied"];

interface Stored {
  metadata: { name: string; uid: string; generation?: number; finalizers?: string[] };
  spec?: { caBundle?: string };
  webhooks?: { name: string; clientConfig: { caBundle?: string } }[];
}

/** One ScaledObject in each state that outlives a replica. */
export function everyState(cluster: Cluster, ns: TestNamespace) {
  const proxied = customTarget(cluster, ns, CRAWLER, "proxied");
  const refused = ns.scaledObject("refused", { triggers: [ns.trigger("refused", { threshold: "many" })] });

  async function create() {
    // These would go to zero within a second of being misjudged.
    const toZero = { minReplicaCount: 0, cooldownPeriod: 1 };
    const annotated = (key: string, value: string) => ({
      annotations: { [`autoscaling.keda.sh/${key}`]: value },
    });
    const token = await ns.credentials("token", { bearerToken: "sesame" });
    await ns.app("running", {
      load: ({ headers }) => (headers.authorization === "Bearer sesame" ? 40 : { status: 401 }),
      spec: {
        ...toZero,
        triggers: [ns.trigger("running", { authModes: "bearer", timeout: "30000" }, token)],
      },
    });
    await ns.app("cooling", { load: 5, spec: { minReplicaCount: 0, cooldownPeriod: 3600 } });
    await ns.app("asleep", { load: 0, spec: toZero });
    await ns.app("paused-at", { load: 90, metadata: annotated("paused-replicas", "3") });
    await ns.app("paused", { replicas: 2, load: 90, metadata: annotated("paused", "true") });
    const fallback = { failureThreshold: 2, replicas: 6 };
    await ns.app("fallback", { load: { status: 503 }, spec: { ...toZero, fallback } });
    const advanced = { restoreToOriginalReplicaCount: true };
    await ns.app("restoring", { replicas: 2, load: 30, spec: { advanced } });
    ns.load("refused", 70);
    await ns.create(deployment("refused", 5));
    await ns.create(refused);
    await proxied.create(1);
    await proxied.autoscale({ load: 30, spec: toZero });
  }

  /** Gives the time at which the load went. */
  async function startCooldown() {
    await ns.reports("cooling", "Active", "True");
    ns.load("cooling", 0);
    return Date.now();
  }

  /** Waits until each object has its count, reports its state and has its value served. */
  async function settled() {
    for (const [name, count] of Object.entries(COUNTS)) await ns.scalesTo(name, count);
    await proxied.scalesTo(3);
    await eventually(async () =>
      expect(
        await cluster.api("GET", ns.path("upbeat.sh/v1alpha1", "scaleproxies", "proxied")),
      ).toMatchObject({
        spec: { replicas: 3 },
        status: { syncedReplicas: 3 },
      }),
    );
    for (const [name, type, status, reason] of [
      ["running", "Active", "True", "ScalerActive"],
      ["cooling", "Active", "False", "ScalerCooldown"],
      ["asleep", "Active", "False", "ScalerNotActive"],
      ["paused-at", "Paused", "True", "ScaledObjectPaused"],
      ["paused", "Paused", "True", "ScaledObjectPaused"],
      ["fallback", "Fallback", "True", "FallbackExists"],
      ["refused", "Ready", "False", "ScaledObjectCheckFailed"],
      ["restoring", "Ready", "True", "ScaledObjectReady"],
      ["proxied", "Ready", "True", "ScaledObjectReady"],
    ] as const)
      await ns.reports(name, type, status, { reason });
    for (const [name, value] of Object.entries({ running: 40, fallback: 60, proxied: 30 }))
      await ns.serves(name, value);
  }

  /** A generation rises with each change of a count, so one that was undone shows too. */
  async function snapshot() {
    const list = async (apiVersion: string, resource: string) =>
      (await cluster.list<Stored>(ns.path(apiVersion, resource))).map(({ metadata, spec }) => {
        const { name, uid, generation, finalizers } = metadata;
        return { name, uid, generation, finalizers, spec };
      });
    return {
      deployments: await list("apps/v1", "deployments"),
      crawlers: await list(CRAWLER.apiVersion, "crawlers"),
      proxies: await list("upbeat.sh/v1alpha1", "scaleproxies"),
      hpas: await list("autoscaling/v2", "horizontalpodautoscalers"),
      objects: await list("keda.sh/v1alpha1", "scaledobjects"),
      restoresTo: (await ns.object("restoring")).status!.originalReplicaCount,
    };
  }

  const cooldownStamp = async () => Date.parse((await ns.object("cooling")).status!.lastActiveTime!);

  return { create, startCooldown, cooldownStamp, settled, snapshot, proxied, refused };
}

/** What is stored, what each replica presents, and what kube-apiserver trusts. */
export async function certificatesOf(cluster: Cluster, replicas: Replica[]) {
  const { data } = await cluster.api<{ data: Record<string, string> }>(
    "GET",
    "/api/v1/namespaces/upbeat/secrets/upbeat-tls",
  );
  const presented = [];
  for (const { securePort: port } of replicas) {
    const socket = connect({
      host: "127.0.0.1",
      port,
      servername: "upbeat.upbeat.svc",
      ca: atob(data["ca.crt"]!),
    });
    await once(socket, "secureConnect");
    presented.push(socket.getPeerCertificate().fingerprint256);
    socket.destroy();
  }
  const bundles: Record<string, string> = {};
  for (const path of [
    "apiregistration.k8s.io/v1/apiservices",
    "admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
  ]) {
    for (const { metadata, spec, webhooks = [] } of await cluster.list<Stored>(`/apis/${path}`)) {
      if (spec?.caBundle) bundles[metadata.name] = spec.caBundle;
      for (const { name, clientConfig } of webhooks) bundles[name] = clientConfig.caBundle!;
    }
  }
  return { data, presented, bundles };
}
