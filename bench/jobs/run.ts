import assert from "node:assert/strict";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import { progress } from "../../dev/machine/command-line.ts";
import { countOf, forEachApp, spreadApps } from "../../dev/cluster/fleet.ts";
import { cpuSeconds, residentMiB } from "../../dev/machine/proc.ts";
import { ScriptedNamespace } from "../../dev/cluster/scripted-namespace.ts";
import { ScriptedSource } from "../../dev/servers/scripted-source.ts";
import { eventually, sleep } from "../../dev/machine/wait.ts";
import { JOBS } from "../../src/kube/resources.ts";
import type { Figure } from "../fleet/figures.ts";
import { isCallBy } from "../fleet/steady.ts";
import type { Subject } from "../fleet/subject.ts";
import { median } from "../statistics.ts";
import { LOAD_PER_JOB, measureBurst, WORKER, type BurstFigures } from "./burst.ts";

export type JobSettings = Record<
  "objects" | "each" | "polling" | "settle" | "window" | "burst" | "rounds",
  number
>;

export const JOB_FIGURES = {
  rssMiB: { label: "Resident memory", unit: "MiB" },
  callsPerMin: { label: "API calls a minute at rest" },
  cpuCores: { label: "CPU at rest", unit: "cores" },
  createAllS: { label: "Creating every Job", unit: "s" },
  surplus: { label: "Jobs too many" },
  firstJobMs: { label: "A reading to its first Job", unit: "ms" },
  burstS: { label: "A reading to the last Job of its burst", unit: "s" },
  quietPauseMs: { label: "Another object's pause, with no burst", unit: "ms" },
  burstPauseMs: { label: "Another object's pause, in a burst", unit: "ms" },
  quietWakeMs: { label: "Another object's wake, with no burst", unit: "ms" },
  burstWakeMs: { label: "Another object's wake, in a burst", unit: "ms" },
} satisfies Record<string, Figure>;

export type JobFigures = Record<keyof typeof JOB_FIGURES, number>;

/** The most that upbeat may have, as a share of KEDA's. */
export const JOB_GOALS: Partial<JobFigures> = { rssMiB: 0.5, callsPerMin: 0.1, surplus: 0, burstS: 1 };

/** No Job controller runs, so the Jobs stay unfinished and have no pods. */
export async function measureJobs(
  cluster: Cluster,
  subject: Subject,
  settings: JobSettings,
): Promise<JobFigures> {
  const source = await ScriptedSource.start();
  cluster.onStop(() => source.close());
  const apps = await spreadApps(cluster, source, settings.objects);
  const wanted = settings.objects * settings.each;
  progress(`creating ${apps.length} ScaledJobs for ${wanted} Jobs`);
  const start = performance.now();
  const spec = { jobTargetRef: WORKER, pollingInterval: settings.polling };
  await forEachApp(apps, ({ ns, name }) => ns.scaledJob(name, settings.each * LOAD_PER_JOB, spec));
  await eventually(async () => assert((await countOf(cluster, JOBS)) >= wanted, "Jobs are missing"), {
    seconds: 600,
    everyMs: 1000,
  });
  const createAllS = (performance.now() - start) / 1000;

  progress(`settling for ${settings.settle} s, and measuring for ${settings.window} s`);
  await sleep(settings.settle * 1000);
  const audit = cluster.followAudit();
  const cpuBefore = cpuSeconds(subject.pids());
  await sleep(settings.window * 1000);
  const cpuCores = (cpuSeconds(subject.pids()) - cpuBefore) / settings.window;
  const rssMiB = residentMiB(subject.pids());
  let calls = 0;
  for await (const entry of audit.next()) if (isCallBy(subject, entry)) calls++;

  const rounds: BurstFigures[] = [];
  for (let round = 1; round <= settings.rounds; round++) {
    progress(`burst ${round} of ${settings.rounds}`);
    const ns = await new ScriptedNamespace(cluster, source, `burst-${round}`).open();
    rounds.push(await measureBurst(cluster, ns, settings.burst));
  }
  const medians = (Object.keys(rounds[0] ?? {}) as (keyof BurstFigures)[]).map((key) => [
    key,
    median(rounds.map((round) => round[key])),
  ]);
  return {
    ...(Object.fromEntries(medians) as BurstFigures),
    ...{ rssMiB, cpuCores, createAllS },
    callsPerMin: calls / (settings.window / 60),
    surplus: (await countOf(cluster, JOBS)) - wanted - settings.rounds * settings.burst,
  };
}
