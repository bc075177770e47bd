// One installation's way from the last release to this commit. Each test goes on from the one before.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject } from "vitest";
import { parse } from "yaml";
import { PACKAGE_ROOT } from "../../dev/package-root.ts";
import { buildRelease } from "../../dev/cluster/release.ts";
import { renderChart } from "../../scripts/generate/helm.ts";
import { definitionOf } from "../cluster/subjects/kinds.ts";
import { APPS, certificatesOf, CRAWLER, everyState } from "../support/every-state.ts";
import {
  commandLineNames,
  jsonNames,
  metricNames,
  referenceNames,
  schemaNames,
  type Schema,
} from "../support/public-names.ts";
import { failedReads } from "../support/replica-pair.ts";
import { eventually, isWrite, stage, stays, UPBEAT_USER } from "../support/stage.ts";

const release = await buildRelease();
const bin = inject("bin");

const { test, cluster, upbeat, namespace } = await stage({
  replicas: 2,
  bin: release.bin,
  kustomization: release.kustomization,
  before: ({ cluster }) => cluster.apply(definitionOf(CRAWLER)),
  start: false,
});
const ns = await namespace("shop");
const objects = everyState(cluster, ns);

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

async function record() {
  return {
    objects: await objects.snapshot(),
    certificates: await certificatesOf(cluster, upbeat.replicas),
    output: await outputNames(release.bin),
    metrics: await servedMetricNames(),
    crds: await crdNames(),
    at: Date.now(),
  };
}

let released: Awaited<ReturnType<typeof record>>;
let coolingSince: number;
let newLeaderSince: number;

async function expectNothingChanged() {
  await upbeat.leader();
  await objects.settled();
  const sameObjects = async () => expect(await objects.snapshot()).toEqual(released.objects);
  // Several rounds of the HPA controller, and many of any object's polls.
  await stays(sameObjects, { seconds: 8, everyMs: 1000 });
  expect(await certificatesOf(cluster, upbeat.replicas)).toMatchObject(released.certificates);
  const writes = (await cluster.audit(released.at)).filter(
    (entry) => entry.user === UPBEAT_USER && isWrite(entry),
  );
  expect(
    writes.filter(
      ({ resource, subresource }) => resource === "horizontalpodautoscalers" || subresource === "scale",
    ),
  ).toEqual([]);
}

test("the release runs an object in each state", async () => {
  // No webhook answers yet, so the refused object gets in.
  await objects.create();
  await upbeat.start();
  coolingSince = await objects.startCooldown();
  await objects.settled();
  // An edit passes the webhook, whose metrics then have their labels.
  await ns.annotate("running", "example.com/owner", "shop");
  released = await record();
});

test("replacing one replica at a time, under the release's manifests, changes nothing and fails no read", async () => {
  // The leader goes first, so that the Lease passes to an old replica and then to a new one.
  const leader = await upbeat.leader();
  for (const replica of [leader, ...upbeat.replicas.filter((other) => other !== leader)]) {
    const failures = await failedReads([() => ns.read("running")], async () => {
      newLeaderSince = Date.now();
      expect(await replica.stop()).toBe(0);
      await replica.start({ bin });
      await expectNothingChanged();
    });
    expect(failures).toEqual([]);
  }
});

test("the new manifests, applied last, change nothing", async () => {
  await upbeat.applyManifests();
  await upbeat.available();
  await expectNothingChanged();
  expectNoneLost(released.crds, await crdNames(), ["scaledobjects.keda.sh/v1alpha1.spec.fallback.replicas"]);
});

test("no JSON key is lost, from the new command or from the release's", async () => {
  const sample = ["status.healthy: boolean", "check.problems[].line: number", "explain.holds[].kind: string"];
  for (const command of [bin, release.bin])
    expectNoneLost(released.output, await outputNames(command), sample);
});

test("the cooldown still counts from its start under the release", async () => {
  const cooldownPeriod = Math.ceil((Date.now() - coolingSince) / 1000) + 8;
  await ns.patch("cooling", { spec: { cooldownPeriod } });
  await ns.scalesTo("cooling", 0, { seconds: cooldownPeriod });
  const start = Date.now() - cooldownPeriod * 1000;
  // Its stamp is in whole seconds.
  expect(start).toBeGreaterThan(coolingSince - 1000);
  expect(start).toBeLessThan(newLeaderSince);
});

test("each object leaves the state that the release stored", async () => {
  ns.load("running", 60);
  ns.load("asleep", 20);
  ns.load("fallback", 20);
  ns.load("proxied", 50);
  await ns.annotate("paused-at", "paused-replicas", null);
  await ns.annotate("paused", "paused", null);
  await ns.patch("refused", { spec: { triggers: [ns.trigger("refused")] } });
  await ns.deleteObject("restoring");
  const counts = { running: 6, asleep: 2, fallback: 2, "paused-at": 9, paused: 9, refused: 7, restoring: 2 };
  for (const [name, count] of Object.entries(counts)) await ns.scalesTo(name, count);
  await objects.proxied.scalesTo(5);
  await ns.gone(ns.objectPath("restoring"));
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
  expectNoneLost(referenceNames(release.root), referenceNames(PACKAGE_ROOT), sample);
});

test("no chart value is lost, and the chart takes the release's values", async () => {
  const read = (root: string, file: string) => readFileSync(join(root, "deploy/chart", file), "utf8");
  const valueNames = (root: string) => schemaNames(JSON.parse(read(root, "values.schema.json")));
  expectNoneLost(valueNames(release.root), valueNames(PACKAGE_ROOT), [".image.pullPolicy=Never"]);
  expect(await renderChart(parse(read(release.root, "values.yaml")))).toContain("kind: Deployment");
});
