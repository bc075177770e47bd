// Drives the real upbeat and HPA controller through several loads, replays what Prometheus recorded, and compares.

import { Command } from "commander";
import { buildBundle } from "../../dev/cluster/bundle.ts";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { count, progress } from "../../dev/machine/command-line.ts";
import { deployment, scaledObject, scalingSchedule } from "../../dev/cluster/manifests.ts";
import { Namespace } from "../../dev/cluster/namespace.ts";
import { startPrometheus, type Prometheus } from "../../dev/servers/prometheus.ts";
import { asFlags } from "../../dev/machine/program.ts";
import { watchReplicas } from "../../dev/cluster/replica-watch.ts";
import { Upbeat } from "../../dev/cluster/upbeat.ts";
import { sleep } from "../../dev/machine/wait.ts";
import { integral } from "../../src/replay/course.ts";
import { CASES, type Case } from "./loads.ts";

const THRESHOLD = 10;
const HPA_PERIOD_SECONDS = 15;
/** A fifth of the stock window, so that a run of minutes has descents. */
const WINDOW_SECONDS = 60;
/** upbeat has learnt the HPA's rhythm by then. */
const SETTLE_SECONDS = 35;
const GOAL = 0.03;

const { seconds } = new Command("npm run bench:replay --")
  .option("--seconds <count>", "how long the loads run", count, 360)
  .parse()
  .opts<{ seconds: number }>();

/** In replica-seconds. */
interface Row {
  name: string;
  real: number;
  replayed: number;
  changes: string;
}

const seriesOf = (name: string): string => `load{app="${name}"}`;

function setLoads({ gauges }: Prometheus, second: number): void {
  for (const { name, loadAt } of CASES) {
    const load = loadAt(second);
    if (load === undefined) gauges.delete(seriesOf(name));
    else gauges.set(seriesOf(name), load);
  }
}

async function create(cluster: Cluster, shop: Namespace, serverAddress: string, one: Case): Promise<void> {
  const { name, annotations, window } = one;
  const metadata = { serverAddress, query: seriesOf(name), threshold: `${THRESHOLD}`, ...one.metadata };
  const spec = { minReplicaCount: 1, triggers: [{ type: "prometheus", metadata }], ...one.spec };
  const labels = { app: name };
  const items = [scaledObject(name, spec, { annotations, labels })];
  if (window) items.push(scalingSchedule(name, labels, [window]));
  cluster.write(`${name}.json`, { apiVersion: "v1", kind: "List", items });
  await shop.create(deployment(name, Math.ceil((one.loadAt(0) ?? 0) / THRESHOLD)));
  for (const item of items) await shop.create(item);
}

async function measure(cluster: Cluster, bin: string): Promise<Row[]> {
  const [prometheus, upbeat] = await Promise.all([
    startPrometheus(cluster),
    Upbeat.install(cluster, { bin }),
  ]);
  setLoads(prometheus, 0);
  cluster.startControllers({
    syncSeconds: HPA_PERIOD_SECONDS,
    downscaleStabilizationSeconds: WINDOW_SECONDS,
  });
  await upbeat.start();
  const shop = await new Namespace(cluster, "shop").open();
  // The HPA controller visits each object at its own moment, which a replay cannot know.
  for (const one of CASES) {
    await create(cluster, shop, prometheus.url, one);
    await sleep((HPA_PERIOD_SECONDS * 1000) / CASES.length);
  }
  await sleep(SETTLE_SECONDS * 1000);

  const seen: { key: string; at: number; from: number; to: number }[] = [];
  const stopWatching = await watchReplicas(cluster, (change) => seen.push({ ...change, at: Date.now() }));
  const initials = await Promise.all(CASES.map(({ name }) => shop.replicas(name)));
  const from = Math.ceil(Date.now() / 1000) * 1000;
  const to = from + seconds * 1000;
  progress(`Running ${CASES.length} loads for ${seconds} s`);
  for (let second = 0; second <= seconds; second++) {
    await sleep(Math.max(0, from + second * 1000 - Date.now()));
    setLoads(prometheus, second);
  }
  await stopWatching();

  const rows: Row[] = [];
  for (const [index, { name }] of CASES.entries()) {
    const changes = seen.filter(({ key, at }) => key === `${shop.name}/${name}` && at < to);
    const course = { initial: initials[index] ?? 0, changes };
    const flags = {
      from: from / 1000,
      to: to / 1000,
      "downscale-window": `${WINDOW_SECONDS}s`,
      output: "json",
    };
    const { code, stdout, stderr } = await upbeat.cli([
      "replay",
      cluster.file(`${name}.json`),
      ...asFlags(flags),
    ]);
    if (code !== 0) throw new Error(stderr);
    const replayed = JSON.parse(stdout) as { replicaHours: number; changes: unknown[] };
    const real = integral(course, { from, to }) / 1000;
    rows.push({
      name,
      real,
      replayed: replayed.replicaHours * 3600,
      changes: `${changes.length} / ${replayed.changes.length}`,
    });
  }
  return rows;
}

const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

function print(rows: readonly Row[]): void {
  const sum = (of: (row: Row) => number): number => rows.reduce((total, row) => total + of(row), 0);
  const all = {
    name: "all",
    real: sum((row) => row.real),
    replayed: sum((row) => row.replayed),
    changes: "",
  };
  const cellsOf = ({ real, replayed, changes }: Row): object => ({
    "real replica-seconds": Math.round(real),
    replayed: Math.round(replayed),
    error: percent(replayed / real - 1),
    "changes, real / replayed": changes,
  });
  console.table(Object.fromEntries([...rows, all].map((row) => [row.name, cellsOf(row)])));
  // Errors of opposite sign must not hide each other.
  const error = sum(({ real, replayed }) => Math.abs(replayed - real)) / all.real;
  console.log(`Without their signs, the errors add up to ${percent(error)}. The goal is ${percent(GOAL)}.`);
  process.exitCode = error <= GOAL ? 0 : 1;
}

const bin = await buildBundle();
const cluster = await Cluster.start();
print(await cluster.orStop(() => measure(cluster, bin)));
await cluster.stop();
