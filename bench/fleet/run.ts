import { randomInt } from "node:crypto";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { progress } from "../../dev/machine/command-line.ts";
import { awaitHpas, createFleet, forEachApp, type App } from "../../dev/cluster/fleet.ts";
import { residentMiB } from "../../dev/machine/proc.ts";
import { ScriptedSource } from "../../dev/servers/scripted-source.ts";
import type { Figures } from "./figures.ts";
import { measureEdits, measureRestart, measureSurges } from "./reactions.ts";
import type { Settings } from "./settings.ts";
import type { FleetSource, SourceKind } from "./source.ts";
import { measureSteadyState, warmUp } from "./steady.ts";
import type { Subject } from "./subject.ts";

const REPLICAS = 2;
/** What two replicas carry at the default trigger's threshold. */
const LOAD = 20;

export interface Run {
  cluster: Cluster;
  subject: Subject;
  source: FleetSource;
  scripted: ScriptedSource;
  apps: App[];
  settings: Settings;
}

/** One subject's figures, from a cluster of its own. */
export async function measureFleet(
  startSubject: (cluster: Cluster) => Promise<Subject>,
  kind: SourceKind,
  settings: Settings,
): Promise<Figures> {
  const cluster = await Cluster.start();
  const figures = await cluster.orStop(async () => {
    const subject = await startSubject(cluster);
    const scripted = await ScriptedSource.start();
    cluster.onStop(() => scripted.close());
    const source = await kind.start({ cluster, scripted, settings });
    progress(`creating ${settings.objects} Deployments`);
    const idleRssMiB = residentMiB(subject.pids());
    const apps = await createFleet(cluster, scripted, settings.objects, REPLICAS);
    await forEachApp(apps, async (app) => source.setLoad(app, LOAD));
    return { idleRssMiB, ...(await measure({ cluster, subject, source, scripted, apps, settings })) };
  });
  await cluster.stop();
  return figures;
}

async function measure(run: Run): Promise<Figures> {
  const { subject, settings } = run;
  const createAllS = await createObjects(run);
  const stopReading = readByHand(run);
  await warmUp(run);
  const steady = { ...(await measureSteadyState(run)), peakRssMiB: residentMiB(subject.pids(), "VmHWM") };
  const top = settings.top && (await subject.top?.());
  const reactions = !settings.short && {
    ...(await measureEdits(run)),
    ...(await measureSurges(run, 3 * LOAD, steady.hpaRoundS ?? 0)),
  };
  stopReading();
  const largestRssMiB = Math.max(...subject.pids().map((pid) => residentMiB([pid], "VmHWM")));
  const restart = settings.restart ? await measureRestart(run) : {};
  if (settings.stalls && subject.stalls) progress("scraping, and forcing a relist");
  return {
    createAllS,
    largestRssMiB,
    ...steady,
    ...top,
    ...reactions,
    ...restart,
    ...(settings.stalls && (await subject.stalls?.())),
  };
}

async function createObjects({ cluster, subject, source, apps, settings }: Run): Promise<number> {
  progress(`creating ${apps.length} ScaledObjects`);
  const start = performance.now();
  await forEachApp(apps, ({ ns, name }) => {
    const triggers = [{ ...source.trigger({ ns, name }), ...subject.triggerFields }];
    return ns.create(ns.scaledObject(name, { pollingInterval: settings.polling, triggers }));
  });
  await awaitHpas(cluster, apps.length);
  return (performance.now() - start) / 1000;
}

/** These reads are the admin's, so they stay out of the HPA's figures. Gives a way to stop them. */
function readByHand({ cluster, apps, settings }: Run): () => void {
  if (settings.handReads === 0) return () => undefined;
  const timer = setInterval(() => {
    const { ns, name } = apps[randomInt(Math.ceil(apps.length / 10))] as App;
    ns.findHpa(name)
      .then((hpa) => ns.read(name, hpa?.spec.metrics?.[0]?.external?.metric.name))
      .catch((error: unknown) => progress(`a read by hand failed: ${String(error)}`));
  }, 1000 / settings.handReads);
  const stop = (): void => clearInterval(timer);
  cluster.onStop(stop);
  return stop;
}
