import assert from "node:assert/strict";
import { UPBEAT_USER } from "../cluster/upbeat.ts";
import { commandsOf } from "./guide.ts";
import { KEDA_USER, readGap, scalesFromZero } from "./measures.ts";
import { RunningJobs } from "./running-jobs.ts";
import { report, type TestEnv } from "./test-env.ts";
import { Workloads } from "./workloads.ts";

/** Going back from the states that the whole and the gradual move do not end in. */
export async function waysBack(testEnv: TestEnv): Promise<void> {
  const { cluster, node } = testEnv;
  await testEnv.installKeda();
  const shop = await testEnv.namespace("shop");
  const workloads = new Workloads(cluster, [shop]);
  await workloads.create();
  const jobs = await new RunningJobs(cluster, shop).add("batch");
  for (const step of ["trial", "secrets", "protect"]) await testEnv.follow(step);

  const runBy = async (user: string): Promise<void> => {
    await jobs.grow(user);
    await workloads.waitUntilServed();
    await workloads.assertUnchanged();
  };
  const switchOver = async (): Promise<void> => {
    await testEnv.follow("switch");
    await scalesFromZero(shop, `new-${Date.now()}`);
    await runBy(UPBEAT_USER);
  };
  const goBack = async (state: string): Promise<void> => {
    const gap = await readGap(shop, () => testEnv.followBack("let-go", "stamp", "start-operator", "return"));
    await runBy(KEDA_USER);
    report(`${state}: reads failed for ${gap}`);
  };

  await switchOver();
  await goBack("KEDA stopped");

  await switchOver();
  await testEnv.follow("remove");
  // A plain install of upbeat ends in this state too.
  await testEnv.followBack("adopt");
  await node.breakDown("keda");
  const gap = await readGap(shop, async () => {
    await testEnv.followBack("let-go", "stamp");
    const impatient = commandsOf("start-operator").replace("--wait", "--wait --timeout=10s");
    await assert.rejects(testEnv.run(impatient, testEnv.config.helm4), /deadline exceeded|timed out/);
  });
  await scalesFromZero(shop, "after-failure");
  await runBy(UPBEAT_USER);
  report(`KEDA cannot start: upbeat went on scaling, and the longest wait for a read was ${gap}`);
  node.repair("keda");
  await goBack("upbeat's release owned the CRDs and the APIService");

  await switchOver();
  await testEnv.follow("remove");
  await testEnv.followBack("leave");
  await goBack("upbeat uninstalled");
  report("no replica count changed, no HPA was recreated, and no Job was ended or made twice");
}
