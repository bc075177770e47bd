import assert from "node:assert/strict";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import { awaitHpas, forEachApp, spreadApps, type App } from "../../dev/cluster/fleet.ts";
import { deployment } from "../../dev/cluster/manifests.ts";
import { watchReplicas } from "../../dev/cluster/replica-watch.ts";
import { progress } from "../../dev/machine/command-line.ts";
import { cpuSeconds } from "../../dev/machine/proc.ts";
import { eventually, sleep } from "../../dev/machine/wait.ts";
import { ScriptedSource } from "../../dev/servers/scripted-source.ts";
import { keyOf } from "../../src/model/object.ts";
import type { Subject } from "../fleet/subject.ts";
import { median, quantile } from "../statistics.ts";
import type { ScrapeFigures, ScrapeSettings } from "./figures.ts";
import type { Queue, Queues } from "./queues.ts";

const DEPTH_PER_REPLICA = 10;
const [RUNNING, SURGE] = [2, 6];
const WRITES = 15;

export interface Workload {
  queue: Queue;
  replicas: number;
}

/** Half of them run and half sleep. Each exporter has some of both. */
export function addWorkloads(queues: Queues, prefix: string, { objects }: ScrapeSettings): Workload[] {
  return Array.from({ length: objects }, (_, index) => {
    const replicas = index < objects / 2 ? RUNNING : 0;
    return { replicas, queue: queues.add(`${prefix}-${index}`, replicas * DEPTH_PER_REPLICA) };
  });
}

export async function measureScrapes(
  cluster: Cluster,
  subject: Subject,
  queues: Queues,
  workloads: readonly Workload[],
  settings: ScrapeSettings,
): Promise<ScrapeFigures> {
  // The namespaces want a scripted source, though no trigger reads it.
  const unused = await ScriptedSource.start();
  unused.close();
  const names = await spreadApps(cluster, unused, workloads.length);
  const apps = workloads.map((workload, index) => ({ ...workload, ...(names[index] as App) }));
  await forEachApp(apps, async ({ ns, name, replicas }) => {
    await ns.create(deployment(name, replicas));
    await cluster.api("PATCH", `${ns.deploymentPath(name)}/status`, { status: { replicas } });
  });
  const raisedAt = new Map<string, number>();
  await watchReplicas(cluster, ({ key, from, to }) => {
    if (to > from && !raisedAt.has(key)) raisedAt.set(key, performance.now());
  });
  const raised = ({ ns, name }: App): number | undefined => raisedAt.get(keyOf({ namespace: ns.name, name }));
  const limitMs = (await measureWrite(cluster, apps[0] as App, raised)) + (await queues.settled());

  progress(`creating ${apps.length} ScaledObjects, and settling for ${settings.settle} s`);
  await forEachApp(apps, ({ ns, name, queue }) => {
    const triggers = [ns.trigger(name, { serverAddress: queues.prometheus.url, query: queue.query })];
    return ns.create(ns.scaledObject(name, { pollingInterval: undefined, minReplicaCount: 0, triggers }));
  });
  await awaitHpas(cluster, apps.length);
  cluster.startControllers({ syncSeconds: 15, workers: 5, qps: 20, others: [] });
  await sleep(settings.settle * 1000);

  progress(`counting requests for ${settings.window} s`);
  const [requestsBefore, cpuBefore] = [await queues.prometheus.requests(), cpuSeconds(subject.pids())];
  await sleep(settings.window * 1000);
  const requests = (await queues.prometheus.requests()) - requestsBefore;
  const cpuCores = (cpuSeconds(subject.pids()) - cpuBefore) / settings.window;

  // The exporters' phases spread the surge over a scrape interval.
  progress("filling every queue");
  assert.ok(!apps.some(raised), "a workload grew before its load did");
  for (const { queue } of apps) queue.depth = SURGE * DEPTH_PER_REPLICA;
  await eventually(() => assert.ok(apps.every(raised), "some workloads did not grow"), { seconds: 600 });
  const secondsOf = (replicas: number): number[] =>
    apps
      .filter((app) => app.replicas === replicas)
      .map((app) => ((raised(app) ?? NaN) - (app.queue.scrapedAt.get(app.queue.depth) ?? NaN)) / 1000);
  return {
    scaleP50S: median(secondsOf(RUNNING)),
    scaleP90S: quantile(secondsOf(RUNNING), 0.9),
    wakeP50S: median(secondsOf(0)),
    wakeP90S: quantile(secondsOf(0), 0.9),
    requestsPerObjectMin: requests / apps.length / (settings.window / 60),
    cpuCores,
    limitS: limitMs / 1000,
  };
}

/** The median time from a write of a count until a watch shows it. */
async function measureWrite(
  cluster: Cluster,
  { ns }: App,
  raised: (app: App) => number | undefined,
): Promise<number> {
  const times: number[] = [];
  for (let index = 0; index < WRITES; index++) {
    const name = `written-${index}`;
    await ns.create(deployment(name, 0));
    const start = performance.now();
    await cluster.api("PATCH", `${ns.deploymentPath(name)}/scale`, { spec: { replicas: 1 } });
    times.push(
      (await eventually(() => raised({ ns, name }) ?? assert.fail("no change"), { everyMs: 5 })) - start,
    );
  }
  return median(times);
}
