import { Command } from "commander";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { amount, count, progress } from "../../dev/machine/command-line.ts";
import { awaitHpas, createFleet, forEachApp } from "../../dev/cluster/fleet.ts";
import { ScriptedNamespace } from "../../dev/cluster/scripted-namespace.ts";
import { ScriptedSource } from "../../dev/servers/scripted-source.ts";
import { Upbeat } from "../../dev/cluster/upbeat.ts";
import { sleep } from "../../dev/machine/wait.ts";
import { brief, saveResults, table } from "../results.ts";
import { MEASURES, probeEnvironment, takeCensus, type Census, type Measure } from "./census.ts";
import { churn } from "./churn.ts";

const { bin, out, ...settings } = new Command("npm run bench:creep --")
  .description("Creates, edits and deletes objects, and fails if upbeat then holds more than it did before.")
  .option("--minutes <n>", "how long the churn goes on", amount, 30)
  // V8 compiles a function only once it has run often, and repeats of Events are remembered for five minutes.
  .option("--warm-up <minutes>", "churn before the first count, to compile code and fill caches", amount, 8)
  .option("--rest <s>", "the quiet before each count, so that idle connections close", amount, 100)
  .option("--objects <n>", "ScaledObjects that stay throughout", count, 100)
  // Much wider, and Events come faster than upbeat sends them: their backlog would outlast the rest.
  .option("--width <n>", "ScaledObjects in churn at any time; each lives about 12 s", count, 15)
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .option("--out <file>", "where to save the figures", "bench/results/creep.json")
  .parse()
  .opts<
    Record<"minutes" | "warmUp" | "rest" | "objects" | "width", number> & { bin?: string; out: string }
  >();

progress("starting a cluster");
const cluster = await Cluster.start();
const { start, end } = await cluster.orStop(async () => {
  const probeFile = cluster.file("probe.json");
  const upbeat = await Upbeat.install(cluster, {
    bin: await chooseBundle(bin),
    env: probeEnvironment(probeFile),
  });
  cluster.startControllers({ others: ["garbagecollector"] });
  await upbeat.start();
  const source = await ScriptedSource.start();
  cluster.onStop(() => source.close());
  source.otherwise = ({ query }) =>
    query.startsWith("failing") ? { status: 503 } : { value: 20, delayMs: 20 };
  const apps = await createFleet(cluster, source, settings.objects, 2);
  await forEachApp(apps, ({ ns, name }) => ns.create(ns.scaledObject(name, { pollingInterval: 30 })));
  const ns = await new ScriptedNamespace(cluster, source, "churn").open();

  const reporter = setInterval(() => {
    progress(`${source.requests.length} queries in the last minute`);
    source.forgetRequests();
  }, 60_000);
  cluster.onStop(() => clearInterval(reporter));

  const churnAndCount = async (minutes: number): Promise<Census & { churned: number }> => {
    progress(`churning for ${minutes} min`);
    const churned = await churn(cluster, ns, settings.width, minutes);
    await awaitHpas(cluster, apps.length);
    progress(`${churned} objects came and went; resting for ${settings.rest} s`);
    await sleep(settings.rest * 1000);
    return { ...(await takeCensus(upbeat.replica, probeFile)), churned };
  };
  return { start: await churnAndCount(settings.warmUp), end: await churnAndCount(settings.minutes) };
});
await cluster.stop();

saveResults(out, { settings, churned: end.churned, start: start.counts, end: end.counts });
const rows = (Object.keys(MEASURES) as Measure[]).map((key) => {
  const { label, limit } = MEASURES[key];
  const grew = end.counts[key] > limit(start.counts[key]);
  if (grew) process.exitCode = 1;
  return [
    label,
    ...[start.counts[key], end.counts[key], limit(start.counts[key])].map(brief),
    grew ? "GREW" : "flat",
  ];
});
console.log(table(["", "Start", `After ${end.churned} objects`, "Limit", ""], rows));
for (const series of end.series) if (!start.series.has(series)) console.log(`New series: ${series}`);
console.log(`\nSaved in ${out}`);
