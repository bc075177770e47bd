import { expect } from "vitest";
import { parseExposition, sumOf } from "../../../dev/cluster/exposition.ts";
import { eventually } from "../../support/stage.ts";
import { CLUSTER_AUTHENTICATIONS } from "../stages/left-by-keda.ts";
import { cluster, left, test, upbeat } from "../stages/compat.ts";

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
