import { Command } from "commander";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { amount, count, progress } from "../../dev/machine/command-line.ts";
import { comparisonOf } from "../fleet/figures.ts";
import { SUBJECTS } from "../fleet/settings.ts";
import { parseWithSubjects } from "../fleet/starters.ts";
import { saveResults } from "../results.ts";
import { SCRAPE_FIGURES, SCRAPE_GOALS, type ScrapeResults, type ScrapeSettings } from "./figures.ts";
import { Queues } from "./queues.ts";
import { addWorkloads, measureScrapes } from "./run.ts";

const command = new Command("npm run bench:scrape --")
  .description(
    "Measures the time from a real Prometheus's scrape to more replicas, on a fresh cluster per subject.",
  )
  .option("--objects <n>", "ScaledObjects, of which half sleep", count, 200)
  .option("--exporters <n>", "the targets that their queues are spread over", count, 40)
  .option("--scrape <s>", "the scrape interval", count, 30)
  .option("--replicas <n>", "replicas of upbeat", count, 2)
  .option("--settle <s>", "the wait between the last HPA and the window", amount, 75)
  .option("--window <s>", "how long requests are counted", count, 30);
const { settings, out, starters } = await parseWithSubjects<ScrapeSettings>(command, {
  out: "bench/results/scrape.json",
  kedaCaches: false,
});

// One Prometheus serves both, so that they meet the same phases.
const queues = await Queues.start(settings);
const runs = Array.from(starters, ([name, start]) => ({
  name,
  start,
  workloads: addWorkloads(queues, name, settings),
}));
const results: ScrapeResults = { settings, subjects: {} };
for (const { name, start, workloads } of runs) {
  progress(`${name}: starting a cluster`);
  const cluster = await Cluster.start();
  results.subjects[name] = await cluster.orStop(async () =>
    measureScrapes(cluster, await start(cluster), queues, workloads, settings),
  );
  await cluster.stop();
  saveResults(out, results);
  const titles = { ...SUBJECTS, keda: "KEDA" };
  console.log(
    `\n${comparisonOf<string>(Object.entries(SCRAPE_FIGURES), SCRAPE_GOALS, results.subjects, titles)}\n`,
  );
}
await queues.prometheus.remove();
console.log(`Saved in ${out}. \`npm run generate\` puts the saved figures in the docs.`);
