import type { AuditEntry } from "../../dev/cluster/audit.ts";
import { progress } from "../../dev/machine/command-line.ts";
import { cpuSeconds, residentMiB } from "../../dev/machine/proc.ts";
import { eventually, sleep } from "../../dev/machine/wait.ts";
import { median } from "../statistics.ts";
import type { Figures, Settings } from "./figures.ts";
import { TARGET, type App, type Stage } from "./stage.ts";

/** The stock limit of the controller's clients, in requests a second. */
const STOCK_QPS = 20;
const WARM_UP_MS = 20_000;
const LONGEST_REACTION_S = 400;

export interface Subject {
  pid: number;
  user: string;
}

const isRead = ({ apiGroup, resource }: AuditEntry): boolean =>
  apiGroup === "custom.metrics.k8s.io" && resource === "pods";

/** Runs the HPA controller for one window, in which the load of each probe triples at a random time. */
export async function measure(
  stage: Stage,
  subject: Subject,
  probes: readonly App[],
  workers: number,
  settings: Settings,
): Promise<Figures> {
  const { cluster, link } = stage;
  const audit = cluster.followAudit();
  const controllers = cluster.startControllers({ syncSeconds: 15, workers, qps: STOCK_QPS, others: [] });
  // The controller queues each HPA one period after its start.
  await eventually(
    async () => {
      for await (const entry of audit.next()) if (isRead(entry)) return;
      throw new Error("the HPA controller reads nothing");
    },
    { seconds: 120, everyMs: 500 },
  );
  await sleep(WARM_UP_MS);

  progress(`measuring with ${workers} workers`);
  const [since, cpuBefore, windowMs] = [Date.now(), cpuSeconds([subject.pid]), settings.window * 1000];
  const raisedAt = new Map<string, number>();
  const raises = probes.map(async (app) => {
    await sleep(Math.random() * windowMs);
    app.setLoad(3 * TARGET);
    raisedAt.set(app.name, Date.now());
  });
  await Promise.all([sleep(windowMs), ...raises]);
  const cpuCores = (cpuSeconds([subject.pid]) - cpuBefore) / settings.window;

  const entries: AuditEntry[] = [];
  const reactions = await eventually(
    async () => {
      for await (const entry of audit.next()) entries.push(entry);
      return [...raisedAt].map(([app, at]) => {
        const step = entries.find(
          ({ name, subresource, verb, start }) =>
            name === app && subresource === "scale" && verb === "update" && start >= at,
        );
        if (!step) throw new Error(`${app} was not scaled`);
        return (step.start - at) / 1000;
      });
    },
    { seconds: LONGEST_REACTION_S, everyMs: 1000 },
  );
  await controllers.stop();

  const inWindow = ({ start }: { start: number }): boolean => start >= since && start < since + windowMs;
  const [calls, requests] = [entries.filter(inWindow), link.requests.filter(inWindow)];
  const reads = calls.filter(isRead);
  const own = calls.filter(
    ({ user, verb, resource }) => user === subject.user && verb !== "watch" && resource !== "leases",
  );
  const minutes = settings.window / 60;
  return {
    readP50Ms: median(reads.map(({ ms }) => ms)),
    loadToScaleP50S: median(reactions),
    hpaRoundS: (settings.objects * settings.window) / reads.length,
    queriesPerHpaMin: requests.length / settings.objects / minutes,
    prometheusMiBPerMin: requests.reduce((sum, { bytes }) => sum + bytes, 0) / 2 ** 20 / minutes,
    apiCallsPerHpaMin: own.length / settings.objects / minutes,
    cpuCores,
    peakMiB: residentMiB([subject.pid], "VmHWM"),
    failedReads: reads.filter(({ status }) => status !== 200).length,
  };
}
