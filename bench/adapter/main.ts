import { resolve } from "node:path";
import { Command, Option } from "commander";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { readValues } from "../../dev/cluster/plain-hpas.ts";
import { ADAPTER_USER, startPrometheusAdapter } from "../../dev/cluster/prometheus-adapter.ts";
import { UPBEAT_USER } from "../../dev/cluster/upbeat.ts";
import { amount, count, progress } from "../../dev/machine/command-line.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { saveResults } from "../results.ts";
import { comparison, type AdapterResults, type Settings, type SubjectName } from "./figures.ts";
import { measure, type Subject } from "./measure.ts";
import { buildStage, type App, type Stage } from "./stage.ts";

const MOST_PROBES = 100;
const STOCK_WORKERS = 5;

const { adapterBin, bin, out, ...settings } = new Command("npm run bench:adapter --")
  .description("Measures plain HPAs on one replica of upbeat and, if it is given, of prometheus-adapter.")
  .addOption(new Option("--adapter-bin <file>", "your build of prometheus-adapter").env("ADAPTER_BIN"))
  .option("--objects <count>", "HPAs, of two pods each", count, 500)
  .option("--delay <ms>", "added to each query", amount, 200)
  .option("--series <count>", "other series in Prometheus", amount, 200_000)
  .option("--other-pods <count>", "other pods in the cluster", amount, 0)
  .option("--window <seconds>", "how long each run is measured", count, 60)
  .option("--no-one-worker", "leave out the run in which the HPA controller has one worker")
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .option("--out <file>", "where the figures are saved", "bench/results/adapter.json")
  .parse()
  .opts<Settings & { adapterBin?: string; bin?: string; out: string }>();

async function start(name: SubjectName, { cluster, upbeat, link, rulesFile }: Stage): Promise<Subject> {
  // The relist interval is the default of both charts.
  const flags = [`--prometheus-url=${link.url}`, "--metrics-relist-interval=1m"];
  if (name === "upbeat") {
    await upbeat.start({ flags: [...flags, `--adapter-config=${rulesFile}`] });
    return { pid: upbeat.replica.program.pid, user: UPBEAT_USER };
  }
  await upbeat.stop();
  const { pid } = await startPrometheusAdapter(cluster, resolve(adapterBin ?? ""), [
    ...flags,
    `--config=${rulesFile}`,
  ]);
  return { pid, user: ADAPTER_USER };
}

const subjects: SubjectName[] = adapterBin ? ["upbeat", "adapter"] : ["upbeat"];
const results: AdapterResults = { settings, subjects: {} };
const bundle = await chooseBundle(bin);
const cluster = await Cluster.start();
await cluster.orStop(async () => {
  const stage = await buildStage(cluster, bundle, settings);
  // Each run raises the load of HPAs that no run before has touched.
  const runs = Math.max(2 * subjects.length, Math.ceil(settings.objects / MOST_PROBES));
  const teams = new Set(stage.apps.map(({ ns }) => ns)).size;
  let run = -1;
  const nextProbes = (): App[] => {
    run++;
    return stage.apps.filter((_, index) => Math.floor(index / teams) % runs === run);
  };
  for (const name of subjects) {
    progress(`starting ${name}`);
    const subject = await start(name, stage);
    await eventually(
      async () => {
        const values = await readValues(
          cluster,
          "/apis/custom.metrics.k8s.io/v1beta1/namespaces/team-0/pods/app-0-0/busy",
        );
        if (typeof values === "string") throw new Error(values);
      },
      { seconds: 180 },
    );
    const figures = (results.subjects[name] = await measure(
      stage,
      subject,
      nextProbes(),
      STOCK_WORKERS,
      settings,
    ));
    if (settings.oneWorker) {
      const { loadToScaleP50S, hpaRoundS } = await measure(stage, subject, nextProbes(), 1, settings);
      Object.assign(figures, { oneWorkerLoadToScaleP50S: loadToScaleP50S, oneWorkerRoundS: hpaRoundS });
    }
    saveResults(out, results);
  }
});
await cluster.stop();
console.log(`${comparison(results)}\n\nSaved in ${out}`);
