// The Dockerfile and the chart on a real kubelet, with the chart's defaults. Each test goes on from the one before.
import { once } from "node:events";
import { connect } from "node:tls";
import { afterAll, beforeEach, expect, test } from "vitest";
import { eventually, stays } from "../../dev/machine/wait.ts";
import { buildBaseImages, buildImage, SHELL_IMAGE } from "../../dev/node/images.ts";
import { HOME, Installation, isReady, PATIENT, type Pod } from "../../dev/node/installation.ts";
import { CHECKOUT, RELEASE } from "../../dev/node/layout.ts";
import { startNode } from "../../dev/node/node.ts";
import manifest from "../../package.json" with { type: "json" };
import { CHART } from "../../scripts/generate/helm.ts";
import type { KubeObject } from "../../src/model/object.ts";
import { TestNamespace } from "../support/namespace.ts";
import { failedReads } from "../support/replica-pair.ts";

const IMAGE = `upbeat:${manifest.version}`;
const [{ cluster, source }] = await Promise.all([
  startNode(),
  buildBaseImages().then(() => buildImage(CHECKOUT, IMAGE)),
]);
// The tests mostly wait, so this is built meanwhile. A failure shows where it is awaited.
const releasedImage = buildImage(RELEASE, "upbeat:released");
releasedImage.catch(() => undefined);

const upbeat = new Installation(cluster);
const shop = await new TestNamespace(cluster, source, "shop").open();
const batch = await new TestNamespace(cluster, source, "batch").open();

afterAll(() => cluster.stop());
beforeEach(({ onTestFailed }) =>
  onTestFailed(async () => {
    cluster.keepLogs();
    console.error(await upbeat.describe());
  }),
);

const podOf = (script: string) => ({
  terminationGracePeriodSeconds: 0,
  containers: [{ name: "main", image: SHELL_IMAGE, command: ["sh", "-c", script] }],
});
const jobsOf = (script: string) => ({
  jobTargetRef: { template: { spec: { ...podOf(script), restartPolicy: "Never" } } },
});

/** Waits until an app has just this many pods, all ready. Gives their UIDs. */
const runs = (name: string, count: number) =>
  eventually(async () => {
    const pods = await cluster.list<Pod>(`${shop.path("v1", "pods")}?labelSelector=app%3D${name}`);
    expect(pods.map(isReady), `pods of ${name}`).toEqual(Array(count).fill(true));
    return pods.map(({ metadata }) => metadata.uid);
  }, PATIENT);

/** The pods of the workload and of the Job that never ends. */
async function work() {
  const pods = await cluster.list<Pod>(`${shop.path("v1", "pods")}?fieldSelector=status.phase%3DRunning`);
  return pods
    .filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.name);
}

async function disturbsNothing(change: () => Promise<unknown>) {
  await shop.serves("web", 20, PATIENT);
  const before = await work();
  expect(before).toHaveLength(3);
  expect(await failedReads([() => shop.read("web")], change)).toEqual([]);
  expect(await work()).toEqual(before);
}

async function leftovers() {
  const objects = await Promise.all([
    cluster.list<KubeObject>(`${HOME}/secrets?fieldSelector=type!%3Dhelm.sh/release.v1`),
    cluster.list<KubeObject>("/apis/coordination.k8s.io/v1/namespaces/upbeat/leases"),
    ...["scaledjobs", "scaledobjects"].map(async (kind) =>
      (await cluster.list<KubeObject>(`/apis/keda.sh/v1alpha1/${kind}`)).filter(
        (it) => it.metadata.finalizers,
      ),
    ),
  ]);
  const kinds =
    "apiservices,clusterroles,clusterrolebindings,validatingwebhookconfigurations,roles,rolebindings,sa,jobs";
  const labelled = await upbeat.kubectl("get", kinds, "-A", "-l=app.kubernetes.io/name=upbeat", "-o=name");
  return [...objects.flat().map(({ metadata }) => metadata.name), ...labelled.split("\n").filter(Boolean)];
}

test("installs where only restricted pods may run", async () => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.api("POST", "/api/v1/namespaces", { metadata: { name: "upbeat", labels } });
  await upbeat.helm("install", CHART);
  await upbeat.settled();
  await eventually(
    async () => expect(await upbeat.command("status")).toMatch("nothing needs mending"),
    PATIENT,
  );
});

test("the heap may take three quarters of the memory limit", async () => {
  const { leader } = await upbeat.settled();
  const code = 'import v8 from "node:v8"; console.log(v8.getHeapStatistics().heap_size_limit / 2 ** 20)';
  const mebibytes = await upbeat.evaluate(leader, code);
  expect(mebibytes).toBeGreaterThanOrEqual(384);
  expect(mebibytes).toBeLessThan(448);
});

test("one apply of a Deployment and its ScaledObject draws no warning, and a faulty one is refused", async () => {
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: podOf("sleep 86400") };
  const spec = { replicas: 0, selector: { matchLabels: labels }, template };
  const deployment = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" }, spec };
  const apply = (manifests: object[]) => cluster.kubectl(["apply", "-n=shop", "-f=-"], manifests);
  const faulty = shop.scaledObject("web", { triggers: [shop.trigger("web", { threshold: "ten" })] });
  await expect(apply([faulty])).rejects.toThrow(/denied the request.*threshold/);
  const object = shop.scaledObject("web", {
    minReplicaCount: 0,
    cooldownPeriod: 2,
    advanced: { restoreToOriginalReplicaCount: true },
    // The long timeout keeps a value in service while a busy machine holds up its refresh.
    triggers: [shop.trigger("web", { timeout: "30000" })],
  });
  expect((await apply([deployment, object])).stderr).toBe("");
});

test.concurrent("pods start from zero, follow the load, and end", async () => {
  for (const count of [4, 0, 2]) {
    shop.load("web", count * 10);
    await runs("web", count);
  }
});

test.concurrent("Jobs work off a queue and complete", async () => {
  let queue = 5;
  source.answer("take", () => (queue = Math.max(0, queue - 1)));
  const take = jobsOf(`wget -qO- ${source.url}/api/v1/query?query=take`);
  await batch.scaledJob("work", () => queue * 10, { ...take, maxReplicaCount: 3 });
  await eventually(async () => {
    const jobs = await batch.jobs<{ status: { succeeded?: number } }>("work");
    expect(queue).toBe(0);
    expect(jobs.length).toBeGreaterThanOrEqual(5);
    expect(jobs.filter(({ status }) => status.succeeded !== 1)).toEqual([]);
  }, PATIENT);
});

test("a Job that never ends starts beside the workload", async () => {
  await shop.scaledJob("long", 10, { ...jobsOf("sleep 86400"), maxReplicaCount: 1 });
  await eventually(async () => expect(await work()).toHaveLength(3), PATIENT);
});

test("a rolling restart fails no read", () =>
  disturbsNothing(async () => {
    const old = await upbeat.pods();
    await upbeat.kubectl("rollout", "restart", "deployment/upbeat");
    await upbeat.settled(old);
  }));

test("the loss of the leader fails no read", () =>
  disturbsNothing(async () => {
    const { leader } = await upbeat.settled();
    await upbeat.kubectl("delete", "pod", leader.metadata.name, "--wait=false");
    await upbeat.settled([leader]);
  }));

test("a new CA fails no read", () =>
  disturbsNothing(async () => {
    const { pods } = await upbeat.settled();
    await cluster.api("DELETE", `${HOME}/secrets/upbeat-tls`);
    await eventually(async () => {
      const { data } = await cluster.api<{ data: { "ca.crt": string } }>("GET", `${HOME}/secrets/upbeat-tls`);
      for (const { status } of pods) {
        const socket = connect({
          host: status.podIP,
          port: 6443,
          servername: "upbeat.upbeat.svc",
          ca: atob(data["ca.crt"]),
        });
        await once(socket, "secureConnect");
        socket.destroy();
      }
    }, PATIENT);
    await stays(async () => expect(await shop.metric("web")).toBe(20), { seconds: 2 });
  }));

test("a frozen replica leaves the Service, and is then restarted", async ({ annotate }) => {
  const { leader, follower } = await upbeat.settled();
  const restarts = async () =>
    (await cluster.api<Pod>("GET", `${HOME}/pods/${follower.metadata.name}`)).status.containerStatuses![0]
      .restartCount;
  const before = await restarts();
  await upbeat.signal(follower, "SIGSTOP");
  const start = performance.now();
  const seconds = () => ((performance.now() - start) / 1000).toFixed(1);
  await eventually(async () => expect(await upbeat.endpoints()).toEqual([leader.metadata.name]), PATIENT);
  const left = seconds();
  expect(await restarts()).toBe(before);
  await eventually(async () => expect(await restarts()).toBe(before + 1), PATIENT);
  await annotate(`It left the Service after ${left} s, and was restarted after ${seconds()} s.`);
  await upbeat.settled();
});

test("an uninstall leaves nothing that blocks or leaks, and ends no workload or Job", async () => {
  const before = await work();
  expect(await leftovers()).toEqual(expect.arrayContaining(["upbeat-tls", "upbeat-stream", "work", "web"]));
  await upbeat.helm("uninstall");
  await eventually(async () => expect([await upbeat.pods(), await leftovers()]).toEqual([[], []]), PATIENT);
  await cluster.api("DELETE", "/api/v1/namespaces/batch");
  await batch.gone("/api/v1/namespaces/batch", PATIENT);
  expect(await work()).toEqual(before);
});

test("an upgrade from the last release, by the changelog's steps, fails no read", async () => {
  await releasedImage;
  await upbeat.helm("install", `${RELEASE}/deploy/chart`, "--set=image.tag=released");
  const { pods } = await upbeat.settled();
  await disturbsNothing(async () => {
    await upbeat.helm("upgrade", CHART, "--reset-then-reuse-values", `--set=image.tag=${manifest.version}`);
    expect((await upbeat.settled(pods)).leader.spec.containers[0].image).toBe(IMAGE);
  });
});

test("a rollback fails no read, and the release scales again", async () => {
  await disturbsNothing(async () => {
    const old = await upbeat.pods();
    await upbeat.helm("rollback");
    expect((await upbeat.settled(old)).leader.spec.containers[0].image).toBe("upbeat:released");
  });
  shop.load("web", 30);
  await runs("web", 3);
});

test("after the release's uninstall, which has no hook, the command cleans up", async () => {
  const before = await work();
  await expect(upbeat.command("cleanup")).rejects.toThrow("still installed in upbeat");
  await upbeat.helm("uninstall");
  expect(await upbeat.command("cleanup")).toMatch("scaledjobs shop/long: finalizer released");
  expect(await leftovers()).toEqual([]);
  expect(await work()).toEqual(before);
});
