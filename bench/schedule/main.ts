// How long after a window opens each selected workload has its count, with the HPA controller at its stock limits.

import { Command } from "commander";
import pLimit from "p-limit";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { count, progress } from "../../dev/machine/command-line.ts";
import { deployment, scaledObject, scalingSchedule } from "../../dev/cluster/manifests.ts";
import { Namespace } from "../../dev/cluster/namespace.ts";
import { watchReplicas } from "../../dev/cluster/replica-watch.ts";
import { Upbeat } from "../../dev/cluster/upbeat.ts";
import { eventually } from "../../dev/machine/wait.ts";

const LABELS = { tier: "front" };
const GOALS_MS = { first: 1000, last: 10_000 };
const PATIENCE = { everyMs: 1000, seconds: 600 };
/** Lets the reconciles that follow an edit of the schedule end before its window opens. */
const LEAD_MS = 10_000;
const CASES = {
  "wakes them": { minReplicas: 2 },
  "also lifts their maximum": { minReplicas: 4, maxReplicas: 8 },
};

const { objects, bin } = new Command("npm run bench:schedule --")
  .option("--objects <count>", "how many ScaledObjects the schedule selects", count, 1000)
  .option("--bin <path>", "a build of upbeat; default: a fresh one")
  .parse()
  .opts<{ objects: number; bin?: string }>();

async function createFleet(shop: Namespace): Promise<void> {
  // It is idle for all but a minute of the year, and needs no source.
  const metadata = { timezone: "UTC", start: "0 0 1 1 *", end: "1 0 1 1 *", desiredReplicas: "1" };
  const spec = { maxReplicaCount: 3, triggers: [{ type: "cron", metadata }] };
  const names = Array.from({ length: objects }, (_, index) => `app-${index}`);
  const limit = pLimit(8);
  const create = async (name: string): Promise<void> => {
    await shop.create(deployment(name, 0));
    await shop.create(scaledObject(name, spec, { labels: LABELS }));
  };
  await Promise.all(names.map((name) => limit(create, name)));
}

async function measure(cluster: Cluster, bin: string): Promise<Record<string, typeof GOALS_MS>> {
  const upbeat = await Upbeat.install(cluster, { bin });
  cluster.startControllers({ syncSeconds: 15, qps: 20 });
  await upbeat.start();
  const shop = await new Namespace(cluster, "shop").open();
  progress(`Creating ${objects} objects`);
  await createFleet(shop);
  const settledAt = (minReplicas: number): Promise<void> =>
    eventually(async () => {
      const path = shop.path("autoscaling/v2", "horizontalpodautoscalers");
      const { items } = await cluster.api<{ items: { spec: { minReplicas: number } }[] }>("GET", path);
      const done = items.filter(({ spec }) => spec.minReplicas === minReplicas).length;
      if (done < objects) throw new Error(`${done} of ${objects} HPAs have a minimum of ${minReplicas}`);
    }, PATIENCE);
  await settledAt(1);

  const seen: { to: number; at: number }[] = [];
  await watchReplicas(cluster, ({ from, to }) => from !== to && seen.push({ to, at: Date.now() }));
  const results: Record<string, typeof GOALS_MS> = {};
  for (const [name, bounds] of Object.entries(CASES)) {
    progress(`A window that ${name}`);
    const opensAt = Date.now() + LEAD_MS;
    const window = { from: new Date(opensAt), until: new Date(opensAt + 3_600_000), ...bounds };
    await shop.create(scalingSchedule(`at-least-${bounds.minReplicas}`, LABELS, [window]));
    const delays = await eventually(() => {
      const times = seen.filter(({ to }) => to === bounds.minReplicas).map(({ at }) => at - opensAt);
      if (times.length < objects) throw new Error(`${times.length} of ${objects} workloads have their count`);
      return times;
    }, PATIENCE);
    results[name] = { first: Math.min(...delays), last: Math.max(...delays) };
    await settledAt(bounds.minReplicas);
  }
  return results;
}

const build = await chooseBundle(bin);
const cluster = await Cluster.start();
const results = await cluster.orStop(() => measure(cluster, build));
await cluster.stop();
console.log(`Milliseconds from the opening to the first and the last of ${objects} counts:`);
console.table({ ...results, goal: GOALS_MS });
const met = Object.values(results).every(
  ({ first, last }) => first <= GOALS_MS.first && last <= GOALS_MS.last,
);
process.exitCode = met ? 0 : 1;
