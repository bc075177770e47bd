import type { Cluster } from "../cluster/cluster.ts";
import { FaultProxy } from "../faults/fault-proxy.ts";
import { createFleet, forEachApp } from "../cluster/fleet.ts";
import { issueCertificate } from "../cluster/pki.ts";
import { LOOPBACK } from "../machine/ports.ts";
import { ScriptedSource, type Answer } from "../servers/scripted-source.ts";
import { Upbeat } from "../cluster/upbeat.ts";
import { ChaosApp } from "./app.ts";
import type { Dice } from "./dice.ts";
import { SYNC_SECONDS } from "./justification.ts";

/** Multiples of the threshold, so that the HPA's tolerance never decides a count. */
export const LOADS = [0, 0, 20, 40, 60, 80, 120, 160];

export const REDIRECT_LOOP: Answer = { status: 302, headers: { location: "/api/v1/query?query=loop" } };

export interface World {
  cluster: Cluster;
  upbeat: Upbeat;
  source: ScriptedSource;
  apps: ChaosApp[];
  /** Every tenth app reads its source over TLS. */
  tls: { expire(expired: boolean): void };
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
      }),
  );
  const world: World = {
    cluster,
    upbeat,
    source,
    apps,
    tls: {
      expire(on): void {
        current = on ? expired : valid;
        front.resetOpen();
      },
    },
  };

  // The source with the expired certificate says 0 to everything, so trusting it shows as a shrink.
  for (const app of apps) {
    const script = (): Answer => (options.plant && app.fault ? { value: 0 } : app.answer());
    for (const server of [source, valid]) server.answer(app.ns.query(app.name), script);
  }
  await forEachApp(apps, (app) => app.ns.create(app.manifest()));
  return world;
}
