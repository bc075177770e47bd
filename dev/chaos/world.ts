import type { Cluster } from "../cluster/cluster.ts";
import { FaultProxy } from "../faults/fault-proxy.ts";
import { createFleet, forEachApp } from "../cluster/fleet.ts";
import { issueCertificate } from "../cluster/pki.ts";
import { LOOPBACK } from "../machine/ports.ts";
import { ScriptedSource, type Answer, type SeenRequest } from "../servers/scripted-source.ts";
import { Upbeat } from "../cluster/upbeat.ts";
import { ChaosApp } from "./app.ts";
import type { Dice } from "./dice.ts";
import { SYNC_SECONDS } from "./justification.ts";

/** Multiples of every threshold, so that the HPA's tolerance never decides a count. */
export const LOADS = [0, 0, 20, 40, 60, 80, 120, 160];
export const THRESHOLDS = [10, 20];
export const UNITS = [1, 100] as const;

export const REDIRECT_LOOP: Answer = { status: 302, headers: { location: "/api/v1/query?query=loop" } };

export interface World {
  cluster: Cluster;
  upbeat: Upbeat;
  source: ScriptedSource;
  apps: ChaosApp[];
  /** Every tenth app reads its source over TLS. */
  tls: { apps: ChaosApp[]; expire(expired: boolean): void };
  /** Picks the requests to break that are not their app's own fault. */
  isCutOff: ((request: SeenRequest) => boolean) | undefined;
}

export interface WorldOptions {
  bin: string;
  objects: number;
  /** Makes every failed query reach upbeat as a 0, which is how a product that invents zeros would act. */
  plant?: boolean;
}

export async function createWorld(cluster: Cluster, dice: Dice, options: WorldOptions): Promise<World> {
  const upbeat = await Upbeat.install(cluster, {
    bin: options.bin,
    replicas: 2,
    apiProxy: true,
    env: { NODE_EXTRA_CA_CERTS: cluster.file("ca.crt") },
  });
  cluster.startControllers({ syncSeconds: SYNC_SECONDS, others: ["garbagecollector"] });
  await upbeat.start();

  const signer = cluster.certificates.ca;
  const source = await ScriptedSource.start();
  const valid = await ScriptedSource.start(await issueCertificate("source", { signer }));
  const notAfter = new Date(Date.now() - 60_000);
  const expired = await ScriptedSource.start(await issueCertificate("source", { signer, notAfter }));
  source.otherwise = valid.otherwise = REDIRECT_LOOP;
  let current = valid;
  const front = await FaultProxy.start(() => current.port);
  cluster.onStop(() => [source, valid, expired, front].forEach((server) => server.close()));

  const tlsUrl = `https://${LOOPBACK}:${front.port}`;
  const apps = (await createFleet(cluster, source, options.objects, 1)).map(
    (app, index) =>
      new ChaosApp(app, index % 10 === 0 ? tlsUrl : source.url, dice.pick(LOADS), {
        min: dice.between(0, 1),
        max: dice.between(4, 8),
        threshold: dice.pick(THRESHOLDS),
        unit: dice.pick(UNITS),
        fallback: index % 4 === 1,
        windowed: index % 3 === 0,
        paused: false,
      }),
  );
  const world: World = {
    cluster,
    upbeat,
    source,
    apps,
    isCutOff: undefined,
    tls: {
      apps: apps.filter((app) => app.serverAddress === tlsUrl),
      expire(on): void {
        current = on ? expired : valid;
        front.resetOpen();
      },
    },
  };

  // The source with the expired certificate says 0 to everything, so trusting it shows as a shrink.
  for (const app of apps) {
    const script =
      (unit: number) =>
      (request: SeenRequest): Answer => {
        // Not a reset: finding the owner of each new connection would stall the source for the leader too.
        if (world.isCutOff?.(request)) return { status: 503 };
        const answer = app.answer(unit);
        return options.plant && app.fault ? { value: 0 } : answer;
      };
    for (const server of [source, valid])
      for (const unit of UNITS) server.answer(app.ns.query(`${app.name}*${unit}`), script(unit));
  }
  await forEachApp(apps, (app) => app.ns.create(app.manifest()));
  return world;
}
