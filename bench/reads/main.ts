import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { Pool } from "undici";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { count, progress } from "../../dev/machine/command-line.ts";
import { awaitHpas, createFleet, forEachApp } from "../../dev/cluster/fleet.ts";
import { freePort, LOOPBACK } from "../../dev/machine/ports.ts";
import { ScriptedSource } from "../../dev/servers/scripted-source.ts";
import { Upbeat } from "../../dev/cluster/upbeat.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { API_SERVICES, EXTERNAL_METRICS_API_SERVICE, pathOf } from "../../src/kube/resources.ts";
import { brief, saveResults, table } from "../results.ts";
import { median } from "../statistics.ts";
import { load, read, type ReadFigures, type Target } from "./load.ts";

const LABELS: Record<keyof ReadFigures, string> = {
  readsPerSecond: "Reads per second",
  p50Ms: "Read, median (ms)",
  p99Ms: "Read, p99 (ms)",
  cpuPerReadUs: "CPU per read (µs)",
  failedReads: "Failed reads",
};
const KEYS = Object.keys(LABELS) as (keyof ReadFigures)[];

const { bin, out, ...settings } = new Command("npm run bench:reads --")
  .description(
    "Loads upbeat's read path directly, as the aggregator calls it, in turns with a bare HTTPS server.",
  )
  .option("--objects <n>", "ScaledObjects that are read in turn", count, 200)
  .option("--connections <n>", "reads in flight", count, 5)
  .option("--rounds <n>", "turns for each server; the figures are their medians", count, 5)
  .option("--seconds <n>", "the length of a turn", count, 5)
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .option("--out <file>", "where to save the figures", "bench/results/reads.json")
  .parse()
  .opts<{
    objects: number;
    connections: number;
    rounds: number;
    seconds: number;
    bin?: string;
    out: string;
  }>();

function connect(cluster: Cluster, port: number, trust: { ca: string; servername: string }): Pool {
  const pool = new Pool(`https://${LOOPBACK}:${port}`, {
    connections: settings.connections,
    keepAliveTimeout: 90_000,
    connect: { ...trust, ...cluster.certificates["front-proxy-client"] },
  });
  cluster.onStop(() => pool.destroy());
  return pool;
}

async function startUpbeat(cluster: Cluster): Promise<{ target: Target; paths: string[] }> {
  const upbeat = await Upbeat.install(cluster, { bin: await chooseBundle(bin) });
  await upbeat.start();
  const source = await ScriptedSource.start();
  cluster.onStop(() => source.close());
  source.otherwise = 20;
  const apps = await createFleet(cluster, source, settings.objects, 2);
  await forEachApp(apps, ({ ns, name }) => ns.create(ns.scaledObject(name, { pollingInterval: 30 })));
  await awaitHpas(cluster, apps.length);

  const apiService = pathOf(API_SERVICES, undefined, EXTERNAL_METRICS_API_SERVICE);
  const { spec } = await cluster.api<{ spec: { caBundle: string } }>("GET", apiService);
  const pool = connect(cluster, upbeat.port, { ca: atob(spec.caBundle), servername: "upbeat.upbeat.svc" });
  const paths = apps.map(({ ns, name }) => ns.metricPath(name));
  return { target: { pool, pid: upbeat.replica.program.pid }, paths };
}

async function startBare(cluster: Cluster, body: string): Promise<Target> {
  const { ca, apiserver, "front-proxy-ca": clientCa } = cluster.certificates;
  const port = await freePort();
  const setup = cluster.write("bare.json", { ...apiserver, ca: clientCa.cert, port, body });
  const script = fileURLToPath(new URL("bare-server.mjs", import.meta.url));
  const program = cluster.launch("bare", process.execPath, [script, setup]);
  const target = { pool: connect(cluster, port, { ca: ca.cert, servername: "localhost" }), pid: program.pid };
  await program.until("answering", async () => (await read(target, "/")).status === 200);
  return target;
}

function summary(turns: ReadFigures[]): Record<string, number> {
  const failedReads = turns.reduce((total, turn) => total + turn.failedReads, 0);
  return {
    ...Object.fromEntries(KEYS.map((key) => [key, median(turns.map((turn) => turn[key]))])),
    failedReads,
  };
}

progress("starting a cluster");
const cluster = await Cluster.start();
const subjects = await cluster.orStop(async () => {
  const { target, paths } = await startUpbeat(cluster);
  const sample = await eventually(async () => {
    const { status, body } = await read(target, paths.at(-1) as string);
    if (status !== 200) throw new Error(`upbeat answers ${status}: ${body}`);
    return body;
  });
  const bare = await startBare(cluster, sample);
  const turn = (server: Target): Promise<ReadFigures> =>
    load(server, paths, settings.connections, settings.seconds);

  progress("warming up");
  for (const server of [target, bare]) await turn(server);
  const [ours, theirs]: [ReadFigures[], ReadFigures[]] = [[], []];
  for (let round = 1; round <= settings.rounds; round++) {
    progress(`round ${round} of ${settings.rounds}`);
    ours.push(await turn(target));
    theirs.push(await turn(bare));
  }
  return { upbeat: summary(ours), bare: summary(theirs) };
});
await cluster.stop();

saveResults(out, { settings, subjects });
const rows = KEYS.map((key) => {
  const [ours = NaN, theirs = NaN] = [subjects.upbeat[key], subjects.bare[key]];
  return [LABELS[key], brief(ours), brief(theirs), brief(ours / theirs)];
});
console.log(`${table(["", "upbeat", "Bare HTTPS", "Ratio"], rows)}\n\nSaved in ${out}`);
