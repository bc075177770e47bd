import assert from "node:assert/strict";
import { UPBEAT_USER } from "../cluster/upbeat.ts";
import { eventually } from "../machine/wait.ts";
import { Workloads, LONG_WAIT } from "./workloads.ts";
import {
  assertWholeCooldown,
  KEDA_USER,
  readGap,
  scalesFromZero,
  scalingWrites,
  TimedCooldown,
  writesEnd,
} from "./measures.ts";
import { DEAD_SOURCE, preflight } from "./preflight.ts";
import { RunningJobs } from "./running-jobs.ts";
import { report, type TestEnv } from "./test-env.ts";

/** The trial, the switch, removing KEDA, and going back with upbeat dead. */
export async function wholeMove(testEnv: TestEnv): Promise<void> {
  const { cluster } = testEnv;
  await testEnv.installKeda();
  const [shop, extras] = [await testEnv.namespace("shop"), await testEnv.namespace("extras")];
  const workloads = new Workloads(cluster, [shop]);
  await workloads.create();
  const jobs = await new RunningJobs(cluster, shop).add("kedas");
  await jobs.grow(KEDA_USER);
  const [outward, homeward, unstamped] = [
    await new TimedCooldown(extras, "outward").create(),
    await new TimedCooldown(extras, "homeward").create(),
    await new TimedCooldown(extras, "unstamped").create(),
  ];

  await testEnv.follow("trial");
  await preflight(testEnv, { lists: [/^credentials shop\/secured/m, /^unprotected.*crd\//m] });
  await testEnv.follow("secrets");
  await testEnv.follow("protect");
  await preflight(testEnv, { tolerates: [DEAD_SOURCE, /^unprotected(?!.*crd\/).*apiservice\//] });
  assert.match(await testEnv.run("upbeat explain active -n shop"), /\b40\b/);
  assert(
    (await cluster.audit()).some(({ user }) => user === UPBEAT_USER),
    "upbeat is not in the audit log",
  );
  await jobs.grow(KEDA_USER);
  assert.deepEqual(await scalingWrites(cluster), [], "upbeat wrote while it observed");
  await workloads.assertUnchanged();
  report("trial: upbeat wrote to no ScaledObject, ScaledJob, HPA, workload or Job");

  const outwardCooldown = outward.quieten();
  report(`switch: reads failed for ${await readGap(shop, () => testEnv.follow("switch"))}`);
  await scalesFromZero(extras, "under-upbeat");
  await jobs.add("upbeats");
  await jobs.grow(UPBEAT_USER);
  await jobs.edit();
  await workloads.waitUntilServed();
  await workloads.assertUnchanged();

  await preflight(testEnv, { tolerates: [DEAD_SOURCE] });
  await testEnv.follow("remove");
  report(`switch: ${assertWholeCooldown(await outwardCooldown)}`);
  await writesEnd(cluster, 15);
  await workloads.waitUntilServed();
  await workloads.assertUnchanged();
  await jobs.assertUnchanged();
  report("removal: nothing was lost, and under KEDA's CRDs upbeat wrote nothing for 15 s");

  // Only a stamp older than the cooldown shows what the guide's stamping is for.
  const lastActiveTime = await eventually(async () => {
    const stamp = (await unstamped.stamp()) ?? "";
    assert(Date.now() - Date.parse(stamp) > TimedCooldown.SECONDS * 1000);
    return stamp;
  }, LONG_WAIT);
  await testEnv.node.breakDown("upbeat");
  const [homewardCooldown, unstampedCooldown] = [homeward.quieten(), unstamped.quieten()];
  const gap = await readGap(shop, async () => {
    await testEnv.followBack("let-go", "stamp");
    await cluster.api("PATCH", `${extras.objectPath(unstamped.name)}/status`, { status: { lastActiveTime } });
    await testEnv.followBack("start-operator", "return");
  });
  report(`going back, upbeat dead: reads failed for ${gap}`);
  await testEnv.followBack("leave");
  await scalesFromZero(extras, "under-keda");
  await jobs.grow(KEDA_USER);
  const [stamped, control] = [await homewardCooldown, await unstampedCooldown];
  report(`going back: ${assertWholeCooldown(stamped)}, and ${control.toFixed(0)} s with its stamp undone`);
  await workloads.waitUntilServed();
  await workloads.assertUnchanged();
  await jobs.assertUnchanged();
  report("no replica count changed, no HPA was recreated, and no Job was ended or made twice");
}
