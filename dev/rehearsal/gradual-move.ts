import assert from "node:assert/strict";
import { API_SERVICES, EXTERNAL_METRICS_API_SERVICE, pathOf } from "../../src/kube/resources.ts";
import { isWrite } from "../cluster/audit.ts";
import { progress } from "../machine/command-line.ts";
import { UPBEAT_USER } from "../cluster/upbeat.ts";
import { eventually } from "../machine/wait.ts";
import { Workloads, LONG_WAIT } from "./workloads.ts";
import { KEDA_USER, readGap, scalesFromZero, scalingWrites } from "./measures.ts";
import { DEAD_SOURCE, preflight } from "./preflight.ts";
import { RunningJobs } from "./running-jobs.ts";
import { report, type TestEnv } from "./test-env.ts";

const UPGRADE_KEDA = "helm upgrade keda ./keda -n keda --reuse-values";

async function provider({ cluster }: TestEnv): Promise<string> {
  const path = pathOf(API_SERVICES, undefined, EXTERNAL_METRICS_API_SERVICE);
  return (await cluster.api<{ spec: { service: { namespace: string } } }>("GET", path)).spec.service
    .namespace;
}

async function rotatorWrites({ cluster }: TestEnv, since: number): Promise<number> {
  const writes = (await cluster.audit(since)).filter((entry) => entry.user === KEDA_USER && isWrite(entry));
  return writes.filter(({ resource, status }) => resource === "apiservices" && status === 200).length;
}

/** What happens if the APIService is simply pointed at upbeat, without the guide's settings. */
async function takeCarelessly(testEnv: TestEnv): Promise<void> {
  progress("pointing the APIService at upbeat, with KEDA's settings unchanged");
  const since = Date.now();
  await testEnv.run("kubectl apply --server-side --force-conflicts -k deploy/apiservice");
  await eventually(async () => assert((await rotatorWrites(testEnv, since)) >= 4), LONG_WAIT);
  await preflight(testEnv, { lists: [/^caBundle.*another writer/m] });
  report("without the settings: KEDA's rotator rewrote the caBundle, and status reported it");

  // Helm 4 applies server-side and meets a conflict. Helm 3 patches only what differs between two releases.
  const [plain, force] = await testEnv.run(UPGRADE_KEDA).then(
    () => ["left the APIService", "--force"],
    (error: Error) => {
      assert.match(error.message, /conflict/);
      return ["failed on a conflict", "--force-conflicts"];
    },
  );
  assert.equal(await provider(testEnv), "upbeat");
  await testEnv.run(`${UPGRADE_KEDA} ${force}`);
  assert.equal(await provider(testEnv), "keda");
  report(`without the settings: helm upgrade ${plain}, and with ${force} pointed it back`);
}

/** KEDA keeps one namespace behind upbeat. Then back, with upbeat running. */
export async function gradualMove(testEnv: TestEnv): Promise<void> {
  const { cluster } = testEnv;
  await testEnv.installKeda();
  const [shop, legacy] = [await testEnv.namespace("shop"), await testEnv.namespace("legacy")];
  const workloads = new Workloads(cluster, [shop, legacy]);
  await workloads.create();
  const moving = await new RunningJobs(cluster, shop).add("batch");
  const staying = await new RunningJobs(cluster, legacy).add("batch");
  const growJobs = (mover: string): Promise<unknown> =>
    Promise.all([moving.grow(mover), staying.grow(KEDA_USER)]);
  await growJobs(KEDA_USER);
  for (const step of ["trial", "secrets", "protect"]) await testEnv.follow(step);
  await takeCarelessly(testEnv);
  await workloads.waitUntilServed();
  await workloads.assertUnchanged();

  report(`preparing: reads failed for ${await readGap(shop, () => testEnv.follow("prepare-division"))}`);
  await workloads.waitUntilServed();
  assert.deepEqual(await scalingWrites(cluster), [], "upbeat wrote while it observed");
  await preflight(testEnv, { lists: [/^runByBoth shop\//m] });

  const divided = Date.now();
  // Cached values can bridge KEDA's restart, so the step lasts until both autoscalers are seen to work.
  const division = testEnv
    .follow("divide")
    .then(() => Promise.all([shop, legacy].map((ns) => scalesFromZero(ns, "newcomer"))));
  const gaps = await Promise.all([shop, legacy].map((ns) => readGap(ns, () => division)));
  report(`dividing: reads failed for ${gaps[0]} in upbeat's namespace and ${gaps[1]} in KEDA's`);
  await workloads.waitUntilServed();
  await growJobs(UPBEAT_USER);
  await moving.edit();
  await testEnv.run(`${UPGRADE_KEDA} --set operator.revisionHistoryLimit=5`);
  assert.equal(await provider(testEnv), "upbeat");
  await workloads.assertUnchanged();
  await preflight(testEnv, { tolerates: [DEAD_SOURCE] });
  assert.equal(await rotatorWrites(testEnv, divided), 0);
  const intrusions = (await scalingWrites(cluster)).filter((write) => write.includes("/legacy/"));
  assert.deepEqual(intrusions, [], "upbeat wrote in KEDA's namespace");
  report("divided: both scale, and neither the rotator nor a helm upgrade touches the APIService");

  await testEnv.followBack("let-go", "stamp", "return");
  const returned = Date.now();
  await growJobs(KEDA_USER);
  await workloads.waitUntilServed();
  await workloads.assertUnchanged();
  assert.equal(await provider(testEnv), "keda");
  assert.deepEqual(await scalingWrites(cluster, returned), [], "upbeat wrote after it was told to observe");
  report("going back, upbeat running: it wrote nothing more");
  report("no replica count changed, no HPA was recreated, and no Job was ended or made twice");
}
