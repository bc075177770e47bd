import { Command } from "commander";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { Dice } from "../../dev/chaos/dice.ts";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { amount, count, progress } from "../../dev/machine/command-line.ts";
import { watchReplicas } from "../../dev/cluster/replica-watch.ts";
import { ScriptedNamespace } from "../../dev/cluster/scripted-namespace.ts";
import { ScriptedSource } from "../../dev/servers/scripted-source.ts";
import { Upbeat } from "../../dev/cluster/upbeat.ts";
import { sleep } from "../../dev/machine/wait.ts";

/** Standard deviations, as shares of the mean. */
const NOISES = [0.03, 0.1, 0.25];
const [REPLICAS, THRESHOLD] = [20, 10];
const SCRAPE_MS = 15_000;
const WINDOW_SECONDS = 300;

const options = new Command("npm run bench:noise --")
  .description("Measures the replica-hours that early scale-up adds when a metric is noisy.")
  .option("--minutes <n>", "how long to measure, after one scale-down window", amount, 20)
  .option("--pairs <n>", "pairs of workloads for each level of noise", count, 10)
  .option("--round <seconds>", "the HPA controller's period", count, 50)
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .parse()
  .opts<{ minutes: number; pairs: number; round: number; bin?: string }>();

/** Nearly normal, and the same for both of a pair throughout a scrape interval. */
function loadAt(pair: string, noise: number, wallMs: number): number {
  const dice = new Dice(`${pair} ${Math.floor(wallMs / SCRAPE_MS)}`);
  const sum = Array.from({ length: 12 }, () => dice.between(0, 1000) / 1000).reduce((a, b) => a + b);
  return REPLICAS * THRESHOLD * (1 + noise * (sum - 6));
}

const bin = await chooseBundle(options.bin);
const cluster = await Cluster.start();
await cluster.orStop(async () => {
  const [source, upbeat] = [await ScriptedSource.start(), await Upbeat.install(cluster, { bin })];
  cluster.onStop(() => source.close());
  cluster.startControllers({
    syncSeconds: options.round,
    downscaleStabilizationSeconds: WINDOW_SECONDS,
    others: [],
  });
  await upbeat.start();
  const ns = await new ScriptedNamespace(cluster, source, "noise").open();
  const counts = new Map<string, number>();
  const setCount = async (name: string, replicas: number): Promise<void> => {
    counts.set(name, replicas);
    await cluster.api("PATCH", `${ns.deploymentPath(name)}/status`, { status: { replicas } });
  };
  await watchReplicas(cluster, ({ key, to }) => void setCount(key.slice(ns.name.length + 1), to));

  const groupOf = (level: number, early: boolean): string[] =>
    Array.from({ length: options.pairs }, (_, pair) => `level-${level}-${pair}-${early}`);
  for (const [level, noise] of NOISES.entries()) {
    for (const early of [true, false]) {
      for (const [pair, name] of groupOf(level, early).entries()) {
        await ns.app(name, {
          replicas: REPLICAS,
          load: ({ start }) => loadAt(`${level} ${pair}`, noise, start),
          spec: { pollingInterval: 30, maxReplicaCount: 100 },
          metadata: { annotations: { "upbeat.sh/early-scale-up": `${early}` } },
        });
        await setCount(name, REPLICAS);
      }
    }
  }

  progress(`settling for ${WINDOW_SECONDS} s, then measuring for ${options.minutes} min`);
  await sleep(WINDOW_SECONDS * 1000);
  const sums = new Map<string, number>();
  const seconds = options.minutes * 60;
  for (let second = 0; second < seconds; second++, await sleep(1000))
    for (const [name, replicas] of counts) sums.set(name, (sums.get(name) ?? 0) + replicas);

  const rows = NOISES.map((noise, level) => {
    const [early = NaN, plain = NaN] = [true, false].map(
      (on) =>
        groupOf(level, on).reduce((sum, name) => sum + (sums.get(name) ?? 0), 0) / options.pairs / seconds,
    );
    return {
      noise: `${noise * 100}%`,
      "mean replicas, HPA alone": plain.toFixed(1),
      "with early steps": early.toFixed(1),
      extra: `${((early / plain - 1) * 100).toFixed(1)}%`,
    };
  });
  console.table(rows);
});
await cluster.stop();
