// One installation's way from the last release to this commit. Each test goes on from the one before.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject } from "vitest";
import { parse } from "yaml";
import { PACKAGE_ROOT } from "../../dev/package-root.ts";
import { scalingSchedule } from "../../dev/cluster/manifests.ts";
import { LAST_RELEASE } from "../../dev/cluster/release.ts";
import { renderChart } from "../../scripts/generate/helm.ts";
import { APPS } from "../support/every-state.ts";
import {
  commandLineNames,
  jsonNames,
  metricNames,
  referenceNames,
  schemaNames,
  type Schema,
} from "../support/public-names.ts";
import { eventually } from "../support/stage.ts";
import { upgradeFrom } from "../support/upgrade.ts";

const { test, cluster, upbeat, release, ns, objects, namespace, ...way } = await upgradeFrom(LAST_RELEASE);
const batch = await namespace("batch");
const bin = inject("bin");

/** `sample` shows that the release's names were read at all. */
function expectNoneLost(released: string[], present: string[], sample: string[]) {
  expect(released).toEqual(expect.arrayContaining(sample));
  expect(
    [...new Set(released)].filter((name) => !present.includes(name)),
    "lost names",
  ).toEqual([]);
}

async function outputNames(command: string) {
  const lines = [
    ["status", "-A"],
    ["check", join(release.root, "examples"), cluster.write("refused.json", objects.refused)],
    ...APPS.map((name) => ["explain", name, "-n", ns.name]),
  ];
  const names = [];
  for (const line of lines) {
    const { stdout, stderr } = await upbeat.cli([...line, "-o", "json"], {}, command);
    expect(stdout, stderr).not.toBe("");
    names.push(...jsonNames(JSON.parse(stdout), line[0]));
  }
  return names;
}

const servedMetricNames = async () =>
  (await Promise.all(upbeat.replicas.map((replica) => replica.scrape()))).flatMap(metricNames);

async function crdNames() {
  const crds = await cluster.list<{
    metadata: { name: string };
    spec: { versions: { name: string; schema: { openAPIV3Schema: Schema } }[] };
  }>("/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
  return crds.flatMap(({ metadata, spec }) =>
    spec.versions.flatMap(({ name, schema }) =>
      schemaNames(schema.openAPIV3Schema, `${metadata.name}/${name}`),
    ),
  );
}

/** What the first release did not store yet: Jobs, a schedule's bounds, and the replicas' key. */
async function laterState() {
  const { metadata, spec } = await batch.hpa("web");
  return {
    jobs: (await batch.jobs("work")).map((job) => job.metadata.uid).sort(),
    hpa: { uid: metadata.uid, spec },
    replicas: await batch.replicas("web"),
    key: await cluster.api("GET", "/api/v1/namespaces/upbeat/secrets/upbeat-stream"),
  };
}

async function record() {
  return {
    state: await laterState(),
    output: await outputNames(release.bin),
    metrics: await servedMetricNames(),
    crds: await crdNames(),
  };
}

let released: Awaited<ReturnType<typeof record>>;

test("the release runs an object in each state", async () => {
  await way.storeEveryState();
  const labels = { tier: "front" };
  const window = { from: new Date(), until: new Date(Date.now() + 86_400_000), minReplicas: 3 };
  await batch.create(scalingSchedule("sale", labels, [window]));
  const spec = { minReplicaCount: 0, cooldownPeriod: 1 };
  await batch.app("web", { replicas: 0, load: 0, spec, metadata: { labels } });
  await batch.scaledJob("work", 30, { rollout: { strategy: "immediate" } });
  await eventually(async () =>
    expect(await laterState()).toMatchObject({
      jobs: Array(3).fill(expect.any(String)),
      hpa: { spec: { minReplicas: 3 } },
      replicas: 3,
    }),
  );
  // An edit passes the webhook, whose metrics then have their labels.
  await ns.annotate("running", "example.com/owner", "shop");
  await eventually(async () =>
    expect((await ns.hpa("running")).metadata.annotations).toHaveProperty(["example.com/owner"]),
  );
  released = await record();
});

test("the new manifests and a rolling update change nothing and fail no read", async () => {
  await way.applyThenRoll();
  expect(await laterState()).toEqual(released.state);
  expectNoneLost(released.crds, await crdNames(), ["scaledobjects.keda.sh/v1alpha1.spec.fallback.replicas"]);
});

test("no JSON key is lost", async () => {
  const sample = ["status.healthy: boolean", "check.problems[].line: number", "explain.holds[].kind: string"];
  expectNoneLost(released.output, await outputNames(bin), sample);
});

test("the cooldown still counts from its start under the release", () => way.endCooldown());

test("each object leaves the state that the release stored", async () => {
  batch.load("work", 40);
  await cluster.api("DELETE", batch.path("upbeat.sh/v1alpha1", "scalingschedules", "sale"));
  await way.leaveEveryState();
  await batch.scalesTo("web", 0);
  await eventually(async () => expect(await batch.jobs("work")).toHaveLength(4));
});

test("no metric or label is lost", async () => {
  const sample = ["upbeat_reads_total counter", "keda_scaler_metrics_value{scaledObject}"];
  await eventually(async () => expectNoneLost(released.metrics, await servedMetricNames(), sample));
});

test("no command, flag, choice or variable is lost", async () => {
  expectNoneLost(await commandLineNames(release.bin), await commandLineNames(bin), [
    "upbeat explain -n",
    "upbeat serve --replica-guard=off",
    "upbeat serve --secure-port=UPBEAT_SECURE_PORT",
  ]);
});

test("no reason, Event, metric or trigger key is lost from the reference", () => {
  const sample = ["Ready False TriggerError", "KEDAScalerFailed", "upbeat_leader", "loki authMode"];
  // These two findings were about older manifests, and cannot arise any more.
  const kept = referenceNames(release.root).filter((name) => !/^(schedules|record)Off$/.test(name));
  expectNoneLost(kept, referenceNames(PACKAGE_ROOT), sample);
});

test("no chart value is lost, and the chart takes the release's values", async () => {
  const read = (root: string, file: string) => readFileSync(join(root, "deploy/chart", file), "utf8");
  const valueNames = (root: string) => schemaNames(JSON.parse(read(root, "values.schema.json")));
  expectNoneLost(valueNames(release.root), valueNames(PACKAGE_ROOT), [".image.pullPolicy=Never"]);
  expect(await renderChart(parse(read(release.root, "values.yaml")))).toContain("kind: Deployment");
});
