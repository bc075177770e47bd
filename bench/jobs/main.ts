import { Command } from "commander";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { amount, count, progress } from "../../dev/machine/command-line.ts";
import { isolate } from "../../dev/machine/isolation.ts";
import { installTools } from "../../dev/machine/tools.ts";
import { comparisonOf } from "../fleet/figures.ts";
import { startKeda } from "../fleet/keda.ts";
import { SUBJECTS } from "../fleet/settings.ts";
import { startUpbeat, type Subject } from "../fleet/subject.ts";
import { saveResults } from "../results.ts";
import { JOB_FIGURES, JOB_GOALS, measureJobs, type JobFigures, type JobSettings } from "./run.ts";

const command = new Command("npm run bench:jobs --")
  .description("Measures ScaledJobs at rest and in a burst, on a fresh cluster per subject.")
  .option("--objects <n>", "ScaledJobs", count, 200)
  .option("--each <n>", "unfinished Jobs of each", count, 25)
  .option("--polling <s>", "their pollingInterval", count, 30)
  .option("--settle <s>", "the wait between the last Job and the window", amount, 20)
  .option("--window <s>", "how long they are measured at rest", count, 60)
  .option("--burst <n>", "Jobs in a burst", count, 500)
  .option("--rounds <n>", "bursts", count, 3)
  .option("--keda-bin <folder>", "holds keda-operator, keda-adapter and keda-webhooks")
  .option("--keda-config <folder>", "the config/ folder of the same KEDA release")
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .option("--out <file>", "where to save the figures", "bench/results/jobs.json")
  .parse();
const { kedaBin, kedaConfig, bin, out, ...settings } = command.opts<
  JobSettings & { kedaBin?: string; kedaConfig?: string; bin?: string; out: string }
>();

const starters = new Map<"upbeat" | "keda", (cluster: Cluster) => Promise<Subject>>([
  ["upbeat", async (cluster) => startUpbeat(cluster, await chooseBundle(bin), { objects: 0, replicas: 1 })],
]);
if (kedaBin && kedaConfig) {
  await installTools();
  isolate();
  starters.set("keda", (cluster) => startKeda(cluster, { bin: kedaBin, config: kedaConfig }, true));
} else if (kedaBin || kedaConfig)
  command.error("error: running KEDA takes both --keda-bin and --keda-config");

const titles = { ...SUBJECTS, keda: "KEDA" };
const subjects: { upbeat?: JobFigures; keda?: JobFigures } = {};
for (const [name, start] of starters) {
  progress(`${name}: starting a cluster`);
  const cluster = await Cluster.start();
  subjects[name] = await cluster.orStop(async () => measureJobs(cluster, await start(cluster), settings));
  await cluster.stop();
  saveResults(out, { settings, subjects });
  console.log(`\n${comparisonOf<string>(Object.entries(JOB_FIGURES), JOB_GOALS, subjects, titles)}\n`);
}
console.log(`Saved in ${out}`);
