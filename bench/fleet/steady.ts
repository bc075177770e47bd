import { isWrite, type AuditEntry } from "../../dev/cluster/audit.ts";
import { progress } from "../../dev/machine/command-line.ts";
import type { App } from "../../dev/cluster/fleet.ts";
import { connectionsTo, cpuSeconds, residentMiB } from "../../dev/machine/proc.ts";
import type { SeenRequest } from "../../dev/servers/scripted-source.ts";
import { sleep } from "../../dev/machine/wait.ts";
import { median, quantile } from "../statistics.ts";
import type { Figures } from "./figures.ts";
import type { Run } from "./run.ts";

const HPA_USER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";
const WARM_UP_LIMIT_MS = 900_000;

export function isCallBy({ user }: Run["subject"], entry: AuditEntry): boolean {
  return entry.user === user && entry.verb !== "watch" && entry.resource !== "leases";
}

function isHpaRead({ user, apiGroup }: AuditEntry): boolean {
  return user === HPA_USER && apiGroup === "external.metrics.k8s.io";
}

/**
 * The time from asking the source to the HPA having its answer, for the newest query that had ended by then.
 * A replica that is off the stream serves its own query, and the age is then a lower bound.
 */
export function valueAgeMs(read: Pick<AuditEntry, "start" | "ms">, queries: readonly SeenRequest[]): number {
  const answeredAt = read.start + read.ms;
  return answeredAt - (queries.findLast(({ end = Infinity }) => end <= answeredAt)?.start ?? -Infinity);
}

export async function warmUp({ cluster, subject, apps, settings }: Run): Promise<void> {
  const audit = cluster.followAudit();
  cluster.startControllers({ syncSeconds: 15, workers: settings.workers, qps: settings.qps, others: [] });
  const wanted = (settings.rounds ?? subject.warmUpRounds) * apps.length;
  const deadline = performance.now() + WARM_UP_LIMIT_MS;
  for (let reads = 0, pass = 1; reads < wanted; pass++) {
    if (performance.now() > deadline) throw new Error(`the HPA made only ${reads} of ${wanted} reads`);
    await sleep(2000);
    for await (const entry of audit.next()) if (isHpaRead(entry)) reads++;
    if (pass % 8 === 0) progress(`warming up: ${reads} of ${wanted} reads`);
  }
  progress(`settling for ${settings.settle} s`);
  await sleep(settings.settle * 1000);
}

/** Times and calls come from kube-apiserver's audit log, and usage from /proc, so all subjects are measured alike. */
export async function measureSteadyState({
  cluster,
  subject,
  source,
  scripted,
  apps,
  settings,
}: Run): Promise<Figures> {
  progress(`measuring for ${settings.window} s`);
  const servedBefore = await subject.served?.();
  const requestsBefore = await source.requests();
  const audit = cluster.followAudit();
  const [start, cpuBefore] = [Date.now(), cpuSeconds(subject.pids())];
  scripted.peakInFlight = 0;
  await sleep(settings.window * 1000);
  const [end, cpu] = [Date.now(), cpuSeconds(subject.pids()) - cpuBefore];
  const queries = (await source.requests()) - requestsBefore;
  const usage = {
    rssMiB: residentMiB(subject.pids()),
    connections: connectionsTo(subject.pids(), source.ports),
  };
  const served = await subject.served?.();

  const byName = new Map<string | undefined, App>(apps.map((app) => [app.name, app]));
  const [times, ages]: [number[], number[]] = [[], []];
  let [failedReads, calls, writes] = [0, 0, 0];
  // A request is logged when it ends, so the window is by that time too.
  for await (const entry of audit.next()) {
    if (entry.start + entry.ms > end) continue;
    if (isHpaRead(entry)) {
      times.push(entry.ms);
      const app = byName.get(/app-\d+/.exec(entry.uri)?.[0]);
      if (entry.status === 200) ages.push(valueAgeMs(entry, (app && source.queries?.(app)) ?? []) / 1000);
      else failedReads++;
    } else if (isCallBy(subject, entry)) {
      calls++;
      if (isWrite(entry)) writes++;
    }
  }

  if (times.length === 0) throw new Error("the HPA read nothing in the window; raise --window");
  const seconds = (end - start) / 1000;
  const perObjectMinute = (total: number): number => total / apps.length / (seconds / 60);
  return {
    ...usage,
    ...(served &&
      servedBefore && {
        oldValuesPercent: (100 * (served.old - servedBefore.old)) / (served.all - servedBefore.all),
      }),
    reads: times.length,
    failedReads,
    hpaRoundS: (apps.length * seconds) / times.length,
    readP50Ms: median(times),
    readP99Ms: quantile(times, 0.99),
    ...(source.queries && {
      ageP50S: median(ages),
      ageP99S: quantile(ages, 0.99),
      peakQueriesInFlight: scripted.peakInFlight,
    }),
    requestsPerMin: queries / (seconds / 60),
    queriesPerObjectMin: perObjectMinute(queries),
    apiCallsPerObjectMin: perObjectMinute(calls),
    apiWritesPerObjectMin: perObjectMinute(writes),
    cpuCores: cpu / seconds,
    cpuPerOperationUs: (cpu * 1e6) / (times.length + queries),
  };
}
