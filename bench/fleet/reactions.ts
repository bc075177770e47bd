import { isWrite } from "../../dev/cluster/audit.ts";
import { progress } from "../../dev/machine/command-line.ts";
import type { App } from "../../dev/cluster/fleet.ts";
import { watchReplicas } from "../../dev/cluster/replica-watch.ts";
import { eventually, sleep } from "../../dev/machine/wait.ts";
import { HPAS } from "../../src/kube/resources.ts";
import { keyOf } from "../../src/model/object.ts";
import { median, quantile } from "../statistics.ts";
import type { Figures } from "./figures.ts";
import type { Run } from "./run.ts";

const EDITS = 15;
const SURGES = 100;

/** Up to `count` apps, from all over the fleet. */
function sample(apps: readonly App[], count: number): App[] {
  const step = Math.ceil(apps.length / count);
  return apps.filter((_, index) => index % step === 0);
}

export async function measureEdits({ apps }: Run): Promise<Figures> {
  progress("editing objects");
  const times = [];
  for (const { ns, name } of sample(apps, EDITS)) {
    const start = performance.now();
    await ns.patch(name, { spec: { maxReplicaCount: 33 } });
    await eventually(
      async () => {
        if ((await ns.findHpa(name))?.spec.maxReplicas !== 33)
          throw new Error(`${name}'s HPA missed an edit`);
      },
      { seconds: 600, everyMs: 5 },
    );
    times.push(performance.now() - start);
    // Lets what follows from one edit end before the next.
    await sleep(200);
  }
  return { editToHpaP50Ms: median(times) };
}

export async function measureSurges(
  { cluster, apps, settings, source }: Run,
  load: number,
  roundS: number,
): Promise<Figures> {
  // The surges must meet every phase of the HPA's round, and of a poll. A long round's phases are
  // already spread over the sample.
  const spreadMs = Math.max(Math.min(roundS, 60), settings.polling) * 1000;
  const chosen = sample(apps, SURGES);
  progress(`raising the load of ${chosen.length} apps`);
  const raisedAt = new Map<string, number>();
  const times: number[] = [];
  const stopWatching = await watchReplicas(cluster, ({ key, from, to }) => {
    const start = raisedAt.get(key);
    if (start !== undefined && to > from && raisedAt.delete(key))
      times.push((performance.now() - start) / 1000);
  });
  await Promise.all(
    chosen.map(async (app) => {
      await sleep(Math.random() * spreadMs);
      raisedAt.set(keyOf({ namespace: app.ns.name, name: app.name }), performance.now());
      await source.setLoad(app, load);
    }),
  );
  await eventually(
    () => {
      if (raisedAt.size > 0) throw new Error(`${raisedAt.size} apps did not scale up`);
    },
    { seconds: 900 },
  );
  await stopWatching();
  return {
    loadToScaleP50S: median(times),
    loadToScaleP90S: quantile(times, 0.9),
    loadToScaleMaxS: Math.max(...times),
  };
}

export async function measureRestart({ cluster, subject, apps }: Run): Promise<Figures> {
  progress("restarting the autoscaler");
  const audit = cluster.followAudit();
  const start = performance.now();
  await subject.restart();
  const restartToReadyS = (performance.now() - start) / 1000;
  // Long enough for a poll of every object, and to rewrite every HPA at 100 a second.
  await sleep(Math.max(35_000, apps.length * 10));
  let [hpaWritesAfterRestart, otherWritesAfterRestart] = [0, 0];
  for await (const entry of audit.next()) {
    if (entry.user !== subject.user || !isWrite(entry) || entry.resource === "leases") continue;
    if (entry.resource === HPAS.resource) hpaWritesAfterRestart++;
    else otherWritesAfterRestart++;
  }
  return { restartToReadyS, hpaWritesAfterRestart, otherWritesAfterRestart };
}
