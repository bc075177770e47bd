import { expect } from "vitest";
import { parseExposition, sumOf } from "../../../dev/cluster/exposition.ts";
import { eventually, type Stage } from "../../support/stage.ts";
import { plainHpa } from "./hpa-upkeep.ts";
import type { Staged } from "./staged.ts";

const finalizers = ["finalizer.keda.sh"];
const CLUSTER_AUTHENTICATIONS = "/apis/keda.sh/v1alpha1/clustertriggerauthentications";

/** Makes, before upbeat starts, the objects that a stopped KEDA leaves in a cluster. */
export async function leaveAsKedaWould({ cluster, namespace }: Stage) {
  const ns = await namespace("from-keda");
  const leave = async (name: string, load: number, idleForSeconds: number, spec: object = {}) => {
    const { metadata } = await ns.app(name, {
      replicas: 2,
      load,
      spec: { minReplicaCount: 0, cooldownPeriod: 3600, ...spec },
      metadata: { finalizers },
    });
    const lastActiveTime = new Date(Date.now() - idleForSeconds * 1000).toISOString().replace(/\.\d+/, "");
    const conditions = [{ type: "Active", status: load > 0 ? "True" : "False" }];
    const status = { hpaName: `keda-hpa-${name}`, originalReplicaCount: 5, lastActiveTime, conditions };
    await cluster.api("PATCH", `${ns.objectPath(name)}/status`, { status });
    const owner = {
      apiVersion: "keda.sh/v1alpha1",
      kind: "ScaledObject",
      name,
      uid: metadata.uid,
      controller: true,
    };
    return ns.create(plainHpa(`keda-hpa-${name}`, name, { ownerReferences: [owner] }));
  };
  const busyHpa = await leave("busy", 20, 0);
  await leave("cooling", 0, 60);
  await leave("cooled", 0, 7200);
  await leave("restoring", 20, 0, { advanced: { restoreToOriginalReplicaCount: true } });
  await leave("half-deleted", 20, 0);
  await ns.deleteObject("half-deleted");

  const authentication = (kind: string) => ({
    apiVersion: "keda.sh/v1alpha1",
    kind,
    metadata: { name: "old", finalizers },
    spec: {},
  });
  await ns.create(authentication("TriggerAuthentication"));
  await cluster.api("POST", CLUSTER_AUTHENTICATIONS, authentication("ClusterTriggerAuthentication"));
  return { ns, busyHpa };
}

export function inheritance(
  { test, cluster, upbeat }: Staged,
  left: Awaited<ReturnType<typeof leaveAsKedaWould>>,
) {
  const old = left.ns;

  test.concurrent("KEDA's HPA is adopted in place, with no change of count", async () => {
    await old.reports("busy", "HPAActive", "True");
    expect(await old.hpa("busy")).toMatchObject({
      metadata: { uid: left.busyHpa.metadata.uid },
      spec: { maxReplicas: 20, metrics: [{ type: "External" }] },
    });
    expect(await cluster.api("GET", old.deploymentPath("busy"))).toMatchObject({
      metadata: { generation: 1 },
    });
  });

  test.concurrent("KEDA's status carries a cooldown on, and gives the count to restore", async () => {
    await old.scalesTo("cooled", 0);
    await old.reports("cooling", "Active", "False", { reason: "ScalerCooldown" });
    await old.scalesTo("cooling", 1);
    await old.staysAt("cooling", 1);
    await old.deleteObject("restoring");
    await old.scalesTo("restoring", 5);
    await old.gone(old.objectPath("restoring"));
  });

  test.concurrent("KEDA's finalizer is released on all three kinds", async () => {
    await old.gone(old.objectPath("half-deleted"));
    for (const path of [
      old.objectPath("busy"),
      old.path("keda.sh/v1alpha1", "triggerauthentications", "old"),
      `${CLUSTER_AUTHENTICATIONS}/old`,
    ]) {
      await eventually(async () =>
        expect(await cluster.api("GET", path)).not.toHaveProperty("metadata.finalizers"),
      );
    }
  });

  test.concurrent(
    "KEDA's metrics are served by their names and labels, and end with the object",
    async ({ ns }) => {
      ns.load("errors", { status: 500 });
      ns.load("empty", {});
      const triggers = [ns.trigger("web"), ns.trigger("errors", {}, { name: "errors" }), ns.trigger("empty")];
      await ns.app("web", { load: 7, spec: { triggers } });
      await ns.app("held", { metadata: { annotations: { "autoscaling.keda.sh/paused": "true" } } });
      const namespace = ns.name;
      const web = { namespace, scaledObject: "web" };
      const first = {
        ...web,
        scaler: "prometheusScaler",
        triggerIndex: "0",
        metric: "s0-prometheus",
        type: "scaledobject",
      };
      const scrape = async () => parseExposition(await upbeat.replica.scrape());
      await eventually(
        async () => {
          const series = await scrape();
          const value = (name: string, labels?: Record<string, string>) =>
            sumOf(series, `keda_${name}`, labels);
          expect(value("scaler_metrics_value", first)).toBe(7);
          expect(value("scaler_active", first)).toBe(1);
          expect(value("scaler_detail_errors_total", first)).toBe(0);
          expect(value("scaled_object_paused", web)).toBe(0);
          expect(value("scaled_object_paused", { namespace, scaledObject: "held" })).toBe(1);
          expect(value("resource_registered_total", { namespace, type: "scaled_object" })).toBe(2);
          expect(value("internal_scale_loop_latency_seconds", { namespace, resource: "web" })).toBeDefined();
          for (const [name, labels] of Object.entries({
            scaler_metrics_latency_seconds: first,
            scaler_detail_errors_total: { ...web, scaler: "errors", triggerIndex: "1" },
            scaled_object_errors_total: web,
            scaler_empty_upstream_responses_total: {
              namespace,
              scaledResource: "web",
              metricName: "s2-prometheus",
            },
            scaler_http_requests_total: { namespace, scaled_resource: "web", status_code: "500" },
            scaler_http_request_duration_seconds_count: { scaler: "prometheus", status_code: "200" },
            trigger_registered_total: { type: "prometheus" },
            webhook_scaled_object_validations_total: { namespace, action: "create" },
            build_info: {},
          })) {
            expect(value(name, labels), name).toBeGreaterThan(0);
          }
        },
        { everyMs: 1000 },
      );

      await ns.deleteObject("web");
      await eventually(
        async () =>
          expect(
            (await scrape()).filter(
              ({ labels }) => labels.namespace === namespace && Object.values(labels).includes("web"),
            ),
          ).toEqual([]),
        { everyMs: 1000 },
      );
    },
  );
}
