import { Command } from "commander";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { amount, count, progress } from "../../dev/machine/command-line.ts";
import { comparisonOf } from "../fleet/figures.ts";
import { SUBJECTS } from "../fleet/settings.ts";
import { parseWithSubjects } from "../fleet/starters.ts";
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
  .option("--rounds <n>", "bursts", count, 3);
const { settings, out, starters } = await parseWithSubjects<JobSettings>(command, {
  out: "bench/results/jobs.json",
  kedaCaches: true,
});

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
