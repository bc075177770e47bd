// Runs in the sandbox. Arguments: the seconds to watch, and the sizes of the fleet.
import { writeFileSync } from "node:fs";
import { awaitHpas, forEachApp, spreadApps } from "../../dev/cluster/fleet.ts";
import { deployment } from "../../dev/cluster/manifests.ts";
import { progress } from "../../dev/machine/command-line.ts";
import { sleep } from "../../dev/machine/wait.ts";
import { buildBaseImages, buildImage } from "../../dev/node/images.ts";
import { Installation, type Pod } from "../../dev/node/installation.ts";
import { CHECKOUT, RESULT } from "../../dev/node/layout.ts";
import { startNode } from "../../dev/node/node.ts";
import manifest from "../../package.json" with { type: "json" };
import { CHART } from "../../scripts/generate/helm.ts";

/** Each is the highest of both replicas, over the whole watch. */
export interface PodFigures {
  objects: number;
  /** What the kubelet compares with the request. */
  workingSetMiB: number;
  /** The container's own high-water mark, which the limit must hold. */
  peakMiB: number;
  /** Of the process. It includes Node's own code, which all pods of a node share. */
  residentMiB: number;
  restarts: number;
}

const CGROUP = "/sys/fs/cgroup/memory/memory";
const [seconds = 0, ...sizes] = process.argv.slice(2).map(Number);

progress("starting a node and building the image");
const [{ cluster, source }] = await Promise.all([
  startNode({ syncSeconds: 15, qps: 50 }),
  buildBaseImages().then(() => buildImage(CHECKOUT, `upbeat:${manifest.version}`)),
]);
const upbeat = new Installation(cluster);

async function sample({ metadata, status }: Pod): Promise<Omit<PodFigures, "objects">> {
  const files = [
    `${CGROUP}.usage_in_bytes`,
    `${CGROUP}.max_usage_in_bytes`,
    `${CGROUP}.stat`,
    "/proc/1/status",
  ];
  const text = await upbeat.kubectl("exec", metadata.name, "--", "cat", ...files);
  const [usage = NaN, peak = NaN] = text.split("\n").map(Number);
  const field = (name: string): number => Number(new RegExp(`^${name}\\s+(\\d+)`, "m").exec(text)?.[1]);
  return {
    workingSetMiB: (usage - field("total_inactive_file")) / 2 ** 20,
    peakMiB: peak / 2 ** 20,
    residentMiB: field("VmRSS:") / 2 ** 10,
    restarts: status.containerStatuses?.[0].restartCount ?? 0,
  };
}

async function watch(highest: PodFigures): Promise<void> {
  await upbeat.settled();
  for (const end = performance.now() + seconds * 1000; performance.now() < end; await sleep(5000)) {
    source.forgetRequests();
    for (const figures of await Promise.all((await upbeat.pods()).map(sample)))
      for (const [key, value] of Object.entries(figures) as [keyof PodFigures, number][])
        highest[key] = Math.max(highest[key], value);
  }
}

const results = await cluster.orStop(async () => {
  await upbeat.helm("install", CHART, "--create-namespace");
  await upbeat.settled();
  source.otherwise = 20;
  const apps = await spreadApps(cluster, source, Math.max(...sizes));
  const all: PodFigures[] = [];
  for (const objects of sizes) {
    progress(`growing to ${objects} objects`);
    await forEachApp(apps.slice(all.at(-1)?.objects ?? 0, objects), async ({ ns, name }) => {
      // A paused Deployment gets no pods.
      const { spec, ...rest } = deployment(name, 2);
      await ns.create({ ...rest, spec: { ...(spec as object), paused: true } });
      await ns.create(ns.scaledObject(name, { pollingInterval: 30 }));
    });
    await awaitHpas(cluster, objects);
    const highest = { objects, workingSetMiB: 0, peakMiB: 0, residentMiB: 0, restarts: 0 };
    await watch(highest);
    progress("restarting both replicas, which then list everything");
    await upbeat.kubectl("delete", "pods", "--all");
    await watch(highest);
    progress(JSON.stringify(highest));
    all.push(highest);
  }
  return all;
});
writeFileSync(RESULT, JSON.stringify(results));
process.exit(0);
