// One upbeat goes from a trial through the switch into trouble, while a real Prometheus runs the shipped alerts.
import { join } from "node:path";
import { expect } from "vitest";
import { freePort } from "../../dev/machine/ports.ts";
import { DEPLOY } from "../../scripts/generate/files.ts";
import { API_SERVICES, EXTERNAL_METRICS_API_SERVICE, pathOf } from "../../src/kube/resources.ts";
import { ALERT_FILE, alertRules, panelQueries } from "../support/monitoring.ts";
import { eventually, stage, startPrometheus } from "../support/stage.ts";

const externalMetrics = pathOf(API_SERVICES, undefined, EXTERNAL_METRICS_API_SERVICE);
const { test, cluster, upbeat, namespace } = await stage({
  before: ({ cluster }) => cluster.api("DELETE", externalMetrics),
});
const ns = await namespace();
const prometheus = await startPrometheus(cluster);

const staticTarget = (url: string, labels = {}) => [{ targets: [new URL(url).host], labels }];
// The shipped file waits for minutes, so a copy of each rule runs beside it with seconds.
const hurried = alertRules.map((rule) => ({
  ...rule,
  expr: rule.expr.replaceAll("[5m]", "[5s]"),
  for: "0s",
}));
cluster.write("prometheus.yml", {
  global: { scrape_interval: "500ms", evaluation_interval: "500ms" },
  rule_files: [ALERT_FILE, cluster.write("hurried.yml", { groups: [{ name: "hurried", rules: hurried }] })],
  scrape_configs: [
    { job_name: "upbeat", static_configs: staticTarget(upbeat.replica.url("/"), { namespace: "upbeat" }) },
    { job_name: "made-up", static_configs: staticTarget(prometheus.applicationUrl) },
  ],
});
prometheus.program.signal("SIGHUP");

async function ask<T>(path: string, params: Record<string, string> = {}) {
  const reply = await fetch(`${prometheus.url}/api/v1/${path}?${new URLSearchParams(params)}`);
  const { data, error } = (await reply.json()) as { data: T; error?: string };
  expect(error, JSON.stringify(params)).toBeUndefined();
  return data;
}

const fired = new Set<string>();

async function firing() {
  const { alerts } = await ask<{
    alerts: { state: string; labels: { alertname: string }; annotations: object }[];
  }>("alerts");
  expect(JSON.stringify(alerts)).not.toContain("error expanding template");
  return alerts.filter(({ state }) => state === "firing").map(({ labels }) => labels.alertname);
}

async function fires(...names: string[]) {
  await eventually(async () => expect(await firing()).toEqual(expect.arrayContaining(names)));
  for (const name of names) fired.add(name);
}

/** The words of a query that are no label, range, keyword or function. */
function metricsIn(query: string): string[] {
  const bare = query
    .replace(/\{.*?\}|".*?"|\[.*?\]|\b(by|on) \(.*?\)|\b(and|unless)\b/g, "")
    .replace(/\w+ *\(/g, "(");
  return bare.match(/[a-z]\w*/g) ?? [];
}

test("a trial is not taken for a failed switch", async () => {
  await ns.app("shop", { replicas: 0, load: 40, spec: { minReplicaCount: 0 } });
  await ns.app("quiet", {
    load: {},
    spec: { triggers: [ns.trigger("quiet", { ignoreNullValues: "true" })] },
  });
  await fires("UpbeatStillObserving", "UpbeatSingleReplica");
  expect(await firing()).not.toContain("UpbeatObservingAfterSwitch");
});

test("a healthy replica is only told that it is alone", async () => {
  await cluster.applyWith(["-k", join(DEPLOY, "apiservice")]);
  await upbeat.route();
  await upbeat.available();
  await ns.scalesTo("shop", 4);
  await eventually(async () =>
    expect((await firing()).filter((name) => name !== "UpbeatCapacityMissing")).toEqual([
      "UpbeatSingleReplica",
    ]),
  );
});

test("failing sources raise alerts", async () => {
  const fallback = { failureThreshold: 1, replicas: 2 };
  await ns.app("broken", { load: { status: 503 } });
  await ns.app("cushioned", { load: { status: 503 }, spec: { fallback } });
  await ns.app("blind", { replicas: 3, load: {} });
  await ns.create(ns.scaledObject("targetless"));
  await fires(
    "UpbeatQueriesFailing",
    "UpbeatReadsFailing",
    "UpbeatObjectsFailing",
    "UpbeatObjectsInFallback",
    "UpbeatCountsHeld",
  );
});

test("an alert names the team and its object, and a source that is down pages once", async () => {
  await ns.app("capped", { load: 90, spec: { maxReplicaCount: 2 } });
  const serverAddress = `http://127.0.0.1:${await freePort()}`;
  for (const name of ["one", "two"])
    await ns.app(name, { spec: { triggers: [ns.trigger(name, { serverAddress })] } });
  await fires("UpbeatSourceDown", "UpbeatAtMaximum", "UpbeatCapacityMissing");
  await eventually(async () => {
    const { alerts } = await ask<{ alerts: { state: string; labels: Record<string, string> }[] }>("alerts");
    const labelsOf = (name: string) =>
      alerts
        .filter(({ state, labels }) => state === "firing" && labels.alertname === name)
        .map(({ labels }) => labels);
    expect(labelsOf("UpbeatSourceDown")).toMatchObject([{ namespace: ns.name, source: serverAddress }]);
    expect(labelsOf("UpbeatAtMaximum")).toMatchObject([{ namespace: ns.name, object: "capped" }]);
    expect(
      labelsOf("UpbeatObjectsFailing")
        .map(({ object }) => object)
        .sort(),
    ).toEqual(["broken", "targetless"]);
    expect([...labelsOf("UpbeatReadsFailing"), ...labelsOf("UpbeatQueriesFailing")]).toEqual([]);
  });
});

test("every panel has data, and every metric that a panel or an alert names exists", async () => {
  const panels = panelQueries.map(({ title, expr }) => ({
    title,
    query: expr
      .replaceAll("$__rate_interval", "1m")
      .replace("$namespace", ns.name)
      .replace("$workload", "shop"),
  }));
  const queries = [...panels.map(({ query }) => query), ...alertRules.map(({ expr }) => expr)];
  const names = queries.flatMap(metricsIn);
  expect(names.length).toBeGreaterThanOrEqual(queries.length);
  await eventually(async () => {
    const scraped = await ask<string[]>("label/__name__/values", { "match[]": '{job="upbeat"}' });
    expect(names.filter((name) => !scraped.includes(name))).toEqual([]);
    for (const { title, query } of panels)
      expect(await prometheus.query(query), `${title}: ${query}`).toBeDefined();
  });
  const perObject = panels.find(({ title }) => title === "Slowest queries")!.query;
  expect((await ask<{ result: object[] }>("query", { query: perObject })).result).toContainEqual(
    expect.objectContaining({ metric: { exported_namespace: ns.name, scaledObject: "shop" } }),
  );
});

test("an alert fires when upbeat is back to observing after the switch", async () => {
  await cluster.api("DELETE", externalMetrics);
  await fires("UpbeatObservingAfterSwitch");
});

test("the other alerts fire on a dead replica and on made-up series", async () => {
  await upbeat.stop("SIGKILL");
  const madeUp = {
    upbeat_leader: 0,
    upbeat_observing: 0,
    upbeat_queries_waiting: 30,
    'upbeat_object_problem{object_namespace="a",object="b",kind="ScaledJob",problem="failing"}': 1,
    'upbeat_object_problem{object_namespace="a",object="b",kind="ScaledObject",problem="held"}': 1,
    upbeat_hpa_round_seconds: 50,
    upbeat_certificate_expiry_timestamp_seconds: Date.now() / 1000 + 3600,
    upbeat_ca_bundle_problems: 1,
    upbeat_event_loop_delay_max_seconds: 3,
  };
  for (const [series, value] of Object.entries(madeUp)) prometheus.gauges.set(series, value);
  const failing = setInterval(
    () => prometheus.gauges.set('upbeat_reconciles_total{result="failure"}', Date.now()),
    100,
  );
  cluster.onStop(() => clearInterval(failing));
  await fires(...alertRules.map(({ alert }) => alert).filter((name) => !fired.has(name)));
});

test("the shipped rule file loads and evaluates as it is", async () => {
  const { groups } = await ask<{ groups: { name: string; rules: { health: string }[] }[] }>("rules");
  const shipped = groups.find(({ name }) => name === "upbeat")!;
  expect(shipped.rules.map(({ health }) => health)).toEqual(alertRules.map(() => "ok"));
});
