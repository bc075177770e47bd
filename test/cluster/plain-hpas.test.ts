import { expect } from "vitest";
import { withComponents } from "../../dev/cluster/overlay.ts";
import {
  CUSTOM_METRICS,
  externalMetric,
  objectMetric,
  plainHpa,
  podsMetric,
  readValues,
  runningApp,
  runningPod,
  seriesOf,
  SUM_BY_OBJECT,
} from "../../dev/cluster/plain-hpas.ts";
import { giveMetricsApis } from "../../dev/cluster/prometheus-adapter.ts";
import { startPrometheusLink, type PrometheusLink } from "../../dev/faults/prometheus-link.ts";
import { commandsOf, shell } from "../../dev/rehearsal/guide.ts";
import type { Prometheus } from "../../dev/servers/prometheus.ts";
import type { TestNamespace } from "../support/namespace.ts";
import {
  eventually,
  EXTERNAL_METRICS,
  isWrite,
  stage,
  startPrometheus,
  stays,
  UPBEAT_USER,
} from "../support/stage.ts";

const byLabel = { template: "<<.Resource>>" };
const RULES = {
  rules: [
    {
      seriesQuery: '{__name__=~"shop_.*",namespace!=""}',
      resources: byLabel,
      name: { matches: "^shop_(.*)" },
      metricsQuery: SUM_BY_OBJECT,
    },
    {
      seriesQuery: "shop_busy",
      resources: byLabel,
      name: { as: "share" },
      metricsQuery: `${SUM_BY_OBJECT} / scalar(sum(<<.Series>>{<<.LabelMatchers>>}))`,
    },
    {
      seriesQuery: "shop_busy",
      resources: byLabel,
      name: { as: "broken" },
      metricsQuery: "<<range .GroupBySlice>><<end>>",
    },
    {
      seriesQuery: '{__name__=~"new_.*"}',
      resources: byLabel,
      name: { matches: "^new_(.*)" },
      metricsQuery: SUM_BY_OBJECT,
    },
  ],
  externalRules: [
    {
      seriesQuery: "broker_depth",
      resources: byLabel,
      metricsQuery: "sum(<<.Series>>{<<.LabelMatchers>>}) by (queue)",
    },
  ],
};

let prometheus!: Prometheus;
let link!: PrometheusLink;
const { test, cluster, upbeat, namespace } = await stage({
  replicas: 2,
  controllers: { others: [] },
  async before({ cluster, upbeat }) {
    await upbeat.applyManifests(withComponents(cluster, "adapter"));
    prometheus = await startPrometheus(cluster);
    link = await startPrometheusLink(prometheus.url);
    cluster.onStop(link.close);
  },
  flags: ({ cluster }) => [
    `--adapter-config=${cluster.write("rules.yaml", RULES)}`,
    `--prometheus-url=${link.url}`,
  ],
});

const expose = (ns: TestNamespace, name: string, labels: Record<string, string>, value: number) =>
  prometheus.gauges.set(seriesOf(name, { namespace: ns.name, ...labels }), value);
const custom = (ns: TestNamespace, rest: string, version = "v1beta1") =>
  `${CUSTOM_METRICS}/${version}/namespaces/${ns.name}/${rest}`;
const ofApp = (ns: TestNamespace, app: string, metric: string) =>
  custom(ns, `pods/*/${metric}?labelSelector=app%3D${app}`);
const gives = (path: string, values: object) =>
  eventually(async () => expect(await readValues(cluster, path)).toEqual(values));
const fails = (path: string, cause: RegExp) =>
  eventually(async () => expect(await readValues(cluster, path)).toMatch(cause));

async function busy(ns: TestNamespace, app: string, ...values: number[]) {
  const pods = await runningApp(cluster, ns, app, values.length);
  pods.forEach((pod, index) => expose(ns, "shop_busy", { pod }, values[index]!));
}

/** Gives the versions in which the HPA controller read custom metrics meanwhile. */
async function scalesOnEachType(ns: TestNamespace) {
  await busy(ns, "pods", 20, 20);
  for (const app of ["object", "own-namespace", "external"]) await runningApp(cluster, ns, app, 2);
  expose(ns, "shop_hits", { ingress: "front.example" }, 30);
  expose(ns, "shop_hits", { ingress: "frontxexample" }, 10);
  expose(ns, "broker_depth", { queue: "mail" }, 30);
  expose(ns, "broker_depth", { queue: "sms" }, 900);
  await ns.create(plainHpa("pods", podsMetric("busy", 10)));
  await ns.create(
    plainHpa(
      "object",
      objectMetric(
        "hits",
        { apiVersion: "networking.k8s.io/v1", kind: "Ingress", name: "front.example" },
        10,
      ),
    ),
  );
  await ns.create(
    plainHpa("own-namespace", objectMetric("hits", { apiVersion: "v1", kind: "Namespace", name: "any" }, 10)),
  );
  await ns.create(plainHpa("external", externalMetric("Broker_Depth", { queue: "mail" }, 10)));
  await Promise.all(
    Object.entries({ pods: 4, object: 3, "own-namespace": 4, external: 3 }).map(([app, count]) =>
      ns.scalesTo(app, count),
    ),
  );
  const reads = (await cluster.audit()).filter(
    (entry) => entry.namespace === ns.name && entry.user.endsWith("horizontal-pod-autoscaler"),
  );
  return new Set(reads.flatMap(({ uri }) => /custom\.metrics\.k8s\.io\/(\w+)/.exec(uri)?.[1] ?? []));
}

test.concurrent(
  "the HPA controller scales on Pods, Object and External metrics, in v1beta1",
  async ({ ns }) => {
    expect(await scalesOnEachType(ns)).toEqual(new Set(["v1beta1"]));
    const writes = (await cluster.audit()).filter(
      (entry) => entry.user === UPBEAT_USER && entry.namespace === ns.name && isWrite(entry),
    );
    expect(writes).toEqual([]);
  },
);

test.concurrent("HPAs share a query only where that changes no value", async ({ ns }) => {
  await busy(ns, "a", 1, 3);
  await busy(ns, "b", 6);
  for (const app of ["a", "b"])
    await ns.create(plainHpa(app, podsMetric("busy", 1000), podsMetric("share", 1000)));
  const queriesOf = async (app: string) => {
    const { stdout } = await upbeat.cli(["explain", `hpa/${app}`, "-n", ns.name, "-o", "json"]);
    return JSON.parse(stdout).metrics.map(
      ({ query, state }: Record<string, string>) => state === "served" && /pod=~?"(.*?)"/.exec(query!)![1],
    );
  };
  await eventually(async () => expect(await queriesOf("a")).toEqual(["a-0|a-1|b-0", "a-0|a-1"]));
  await gives(ofApp(ns, "a", "busy"), { "a-0": 1, "a-1": 3 });
  await gives(ofApp(ns, "a", "share"), { "a-0": 0.25, "a-1": 0.75 });
  await gives(ofApp(ns, "b", "share"), { "b-0": 1 });
});

test.concurrent("of two rules that give one name, the later wins once it has a series", async ({ ns }) => {
  expose(ns, "shop_moved", { pod: "web-0" }, 1);
  await gives(custom(ns, "pods/web-0/moved"), { "web-0": 1 });
  expose(ns, "new_moved", { pod: "web-0" }, 2);
  await gives(custom(ns, "pods/web-0/moved"), { "web-0": 2 });
});

test.concurrent("a read waits for no query, and follows the pods at once", async ({ ns }) => {
  await busy(ns, "web", 10, 10);
  await ns.create(plainHpa("web", podsMetric("busy", 10)));
  await eventually(async () =>
    expect((await upbeat.cli(["explain", "hpa/web", "-n", ns.name])).stdout).toMatch(/web-1 +10/),
  );
  await gives(ofApp(ns, "web", "busy"), { "web-0": 10, "web-1": 10 });
  link.faults.set(`"${ns.name}"`, { delayMs: 600_000 });
  await cluster.api("DELETE", `${ns.path("v1", "pods", "web-1")}?gracePeriodSeconds=0`);
  await gives(ofApp(ns, "web", "busy"), { "web-0": 10 });
  await fails(ofApp(ns, "web", "busy"), /^500 (Prometheus last answered \d+ s ago|no answer within)/);
  link.faults.delete(`"${ns.name}"`);
});

test.concurrent("a partial result raises a count and lowers none", async ({ ns }) => {
  await busy(ns, "web", 10, 10, 10);
  await ns.create(plainHpa("web", podsMetric("busy", 10)));
  await eventually(async () =>
    expect((await upbeat.cli(["explain", "hpa/web", "-n", ns.name])).stdout).toMatch(/web-2 +10/),
  );
  link.faults.set(`"${ns.name}"`, { warning: "a store did not answer" });
  const load = (value: number) =>
    [0, 1, 2].forEach((index) => expose(ns, "shop_busy", { pod: `web-${index}` }, value));
  await eventually(async () =>
    expect((await upbeat.cli(["explain", "hpa/web", "-n", ns.name])).stdout).toMatch("is partial"),
  );
  load(1);
  await fails(ofApp(ns, "web", "busy"), /^500 .*partial.*could lower the count/);
  await ns.staysAt("web", 3);
  load(20);
  await ns.scalesTo("web", 6);
});

test.concurrent("a workload that is made anew with another selector is followed", async ({ ns }) => {
  await busy(ns, "web", 10);
  await ns.create(plainHpa("web", podsMetric("busy", 10)));
  await gives(ofApp(ns, "web", "busy"), { "web-0": 10 });
  const { spec } = await cluster.api<{ spec: { template: object } }>("GET", ns.deploymentPath("web"));
  await cluster.api("DELETE", ns.deploymentPath("web"));
  const labels = { app: "renamed" };
  await runningPod(cluster, ns, "renamed-0", labels);
  expose(ns, "shop_busy", { pod: "renamed-0" }, 30);
  await cluster.api("POST", ns.deploymentPath(), {
    metadata: { name: "web" },
    spec: { selector: { matchLabels: labels }, template: { ...spec.template, metadata: { labels } } },
  });
  await ns.scalesTo("web", 3);
});

test.concurrent(
  "text from a request stays text, and a tenant reads only what its role allows",
  async ({ ns }) => {
    await busy(ns, "web", 7);
    await gives(custom(ns, "pods/web-0/busy?metricLabelSelector=verb!%3DPUT", "v1beta2"), { "web-0": 7 });
    await fails(
      custom(ns, `pods/${encodeURIComponent('x"} or shop_busy{pod="web-0')}/busy`),
      /^404 no object has the name/,
    );
    await fails(
      custom(ns, `pods/web-0/busy?metricLabelSelector=${encodeURIComponent('a=b"}')}`),
      /^400 .* is no label selector/,
    );
    await fails(`${CUSTOM_METRICS}/v1beta1/pods/web-0/busy`, /^404 pods are in namespaces/);

    const group = "custom.metrics.k8s.io";
    await cluster.kubectl(["-n", ns.name, "create", "serviceaccount", "reader"]);
    await ns.create({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "Role",
      metadata: { name: "reader" },
      rules: [{ apiGroups: [group], resources: ["pods/busy"], verbs: ["get"] }],
    });
    await cluster.kubectl([
      "-n",
      ns.name,
      "create",
      "rolebinding",
      "reader",
      "--role=reader",
      `--serviceaccount=${ns.name}:reader`,
    ]);
    const headers = { authorization: `Bearer ${await cluster.token(ns.name, "reader")}` };
    const statusOf = async (path: string) => (await cluster.send("GET", path, undefined, headers)).status;
    await eventually(async () => expect(await statusOf(custom(ns, "pods/web-0/busy"))).toBe(200));
    expect(await statusOf(custom(ns, "pods/web-0/share"))).toBe(403);
  },
);

test.concurrent("explain, top and status say where a name was lost", async ({ ns }) => {
  await busy(ns, "web", 10);
  expose(ns, "shop_lag", { kubernetes_pod_name: "web-0" }, 1);
  await ns.create(
    plainHpa("web", ...["bussy", "lag", "shop_busy", "broken"].map((name) => podsMetric(name, 10))),
  );
  await runningApp(cluster, ns, "cpu", 1);
  await ns.create(
    plainHpa("cpu", {
      type: "Resource",
      resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 50 } },
    }),
  );
  await eventually(async () => {
    const { code, stdout } = await upbeat.cli(["explain", "deploy/web", "-n", ns.name]);
    expect(stdout).toMatch(/Near names that are served: busy\b/);
    expect(stdout).toMatch(/by the label pod, which shop_lag lacks; it has .*kubernetes_pod_name/);
    expect(stdout).toMatch(/Prometheus has shop_busy, .*rules\[0\] names it busy/);
    expect(stdout).toMatch(/rules\[2\].metricsQuery: uses range/);
    expect(code).toBe(1);
  });
  expect((await upbeat.cli(["explain", "hpa/cpu", "-n", ns.name])).stdout).toMatch(
    /50% of the request[^]*metrics\.k8s\.io/,
  );
  expect((await upbeat.cli(["top", "-n", ns.name])).stdout).toMatch(/hpa\/web +1 +0 +1-20 .* failing/);
  expect((await upbeat.cli(["status", "-n", ns.name])).stdout).toMatch(
    /beside 2 plain HPAs[^]*rules\.yaml: rules\[2\][^]*web \(HPA\) +bussy: /,
  );
});

test.concurrent("discovery lists the metrics, and no series is ever listed", async ({ ns }) => {
  expose(ns, "shop_listed", { service: "api" }, 1);
  expose(ns, "broker_depth", { queue: "mail" }, 1);
  const names = async (root: string) =>
    (await cluster.api<{ resources: { name: string }[] }>("GET", root)).resources.map(({ name }) => name);
  await eventually(async () => {
    expect(await names(`${CUSTOM_METRICS}/v1beta2`)).toEqual(
      expect.arrayContaining(["services/listed", "namespaces/listed"]),
    );
    expect(await names(EXTERNAL_METRICS)).toEqual(["broker_depth"]);
  });
  expect(await names(`${CUSTOM_METRICS}/v1beta2`)).not.toContain("pods/listed");
  expect((await cluster.kubectl(["api-resources"])).stderr).toBe("");
  expect(link.requests.filter(({ path }) => path.endsWith("/series"))).toEqual([]);
});

test("the HPA controller does the same in v1beta2", async ({ ns }) => {
  const since = Date.now();
  await cluster.kubectl([
    "patch",
    "apiservice",
    "v1beta2.custom.metrics.k8s.io",
    "-p",
    '{"spec":{"versionPriority":200}}',
  ]);
  await eventually(async () =>
    expect(
      (await cluster.audit(since)).some(({ uri, user }) => uri.includes("/v1beta2/") && user !== "admin"),
    ).toBe(true),
  );
  expect(await scalesOnEachType(ns)).toEqual(new Set(["v1beta2"]));
});

test("an edit of a rule, a broken file and the leader's end fail no read", async () => {
  const ns = await namespace();
  await busy(ns, "web", 4);
  await ns.create(plainHpa("web", podsMetric("busy", 1000)));
  const path = ofApp(ns, "web", "busy");
  await eventually(() =>
    stays(async () => expect(await readValues(cluster, path)).toEqual({ "web-0": 4 }), { seconds: 2 }),
  );
  const seen = new Set<string>();
  const reads = (value: number) =>
    eventually(
      () =>
        stays(
          async () => {
            const values = await readValues(cluster, path);
            seen.add(JSON.stringify(values));
            expect(values).toEqual({ "web-0": value });
          },
          { seconds: 3, everyMs: 20 },
        ),
      { everyMs: 20 },
    );
  cluster.write("rules.yaml", {
    ...RULES,
    rules: [{ ...RULES.rules[0], metricsQuery: `2 * ${SUM_BY_OBJECT}` }],
  });
  await reads(8);
  cluster.write("rules.yaml", "rules: [");
  await eventually(async () =>
    expect((await upbeat.cli(["status"])).stdout).toMatch(/is not valid YAML.*last good rules/),
  );
  await reads(8);
  await (await upbeat.leader()).stop();
  expose(ns, "shop_busy", { pod: "web-0" }, 5);
  await reads(10);
  expect(seen).toEqual(
    new Set([4, 8, 10].map((value) => `{"web-0":${value}}`).filter((one) => seen.has(one))),
  );
});

test("compare refuses to compare upbeat with itself, or with a provider that is down", async () => {
  expect(await upbeat.cli(["compare"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching("no other provider"),
  });
  await giveMetricsApis(cluster, { namespace: "monitoring", name: "prometheus-adapter" });
  await eventually(async () =>
    expect(await upbeat.cli(["compare"])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/does not answer/),
    }),
  );
});

test("the guide's switch gives upbeat the adapter's APIServices with their CA, and its way back restores them", async () => {
  const path = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.custom.metrics.k8s.io";
  const specOf = async () => (await cluster.api<{ spec: object }>("GET", path)).spec;
  await cluster.api("PATCH", path, { spec: { caBundle: null, insecureSkipTLSVerify: true } });
  const before = await specOf();
  await shell(cluster, commandsOf("adapter-switch"));
  expect(await specOf()).toMatchObject({ service: { name: "upbeat" }, caBundle: expect.any(String) });
  await upbeat.route();
  await upbeat.available();
  await shell(cluster, commandsOf("adapter-back"));
  expect(await specOf()).toEqual(before);
});
