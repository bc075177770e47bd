import { Command, Option } from "commander";
import { amount, count } from "../../dev/machine/command-line.ts";
import { SOURCES, type SourceName } from "./sources.ts";

export const SUBJECTS = { upbeat: "upbeat", keda: "KEDA, cached", "keda-live": "KEDA, live reads" };
export type SubjectName = keyof typeof SUBJECTS;

/** What shapes the work; saved with the results. */
export interface Settings {
  source: SourceName;
  objects: number;
  delay: number;
  delayMax?: number;
  workers: number;
  qps: number;
  polling: number;
  replicas: number;
  rounds?: number;
  settle: number;
  window: number;
  handReads: number;
  short?: boolean;
  restart?: boolean;
  stalls?: boolean;
  top?: boolean;
}

export interface Setup {
  subjects: SubjectName[];
  keda?: { bin: string; config: string };
  bin?: string;
  out: string;
}

export function parseCommandLine(): { settings: Settings; setup: Setup } {
  const command = new Command("npm run bench --")
    .description(
      "Measures a fleet of ScaledObjects under the real HPA controller, on a fresh cluster per subject.",
    )
    .addOption(
      new Option("--source <name>", "what the triggers read")
        .choices(Object.keys(SOURCES))
        .default("prometheus"),
    )
    .option("--objects <n>", "ScaledObjects", count, 1000)
    .option("--delay <ms>", "how long a query of prometheus takes", amount, 200)
    .option("--delay-max <ms>", "vary each query's time from --delay up to this, most of them short", amount)
    .option("--workers <n>", "workers of the HPA controller", count, 5)
    .option("--qps <n>", "the HPA controller's rate limit", count, 20)
    .option("--polling <s>", "pollingInterval", count, 30)
    .option("--replicas <n>", "replicas of upbeat; KEDA serves from one operator in any case", count, 2)
    .option("--rounds <n>", "HPA rounds to warm up; default: as many as the subject needs", count)
    .option("--settle <s>", "the wait between the HPA's first rounds and the window", amount, 30)
    .option("--window <s>", "how long the steady state is measured", count, 60)
    .option(
      "--hand-reads <n>",
      "reads per second by someone beside the HPA, over a tenth of the objects",
      amount,
      0,
    )
    .addOption(
      new Option("--short", "measure only the steady state, after one HPA round").implies({
        rounds: 1,
        settle: 10,
        window: 30,
      }),
    )
    .option("--restart", "count the HPA writes after a restart of the settled fleet")
    .option("--stalls", "take upbeat's longest event-loop delay during a scrape and a relist")
    .option(
      "--top",
      "time upbeat top over the settled fleet, and take the longest event-loop delay meanwhile",
    )
    .option("--keda-bin <folder>", "holds keda-operator, keda-adapter and keda-webhooks")
    .option("--keda-config <folder>", "the config/ folder of the same KEDA release")
    .addOption(
      new Option("--subjects <name...>", "default: upbeat, and keda-live if given").choices(
        Object.keys(SUBJECTS),
      ),
    )
    .option("--bin <file>", "a build of upbeat to run, in place of the sources")
    .option("--out <file>", "where to save the figures; default: bench/results/fleet[-SOURCE].json")
    .parse();
  const { kedaBin, kedaConfig, subjects, bin, out, ...settings } = command.opts<
    Settings & Partial<Setup> & { kedaBin?: string; kedaConfig?: string }
  >();
  const keda = kedaBin && kedaConfig ? { bin: kedaBin, config: kedaConfig } : undefined;
  if (!keda && (kedaBin || kedaConfig || subjects?.some((name) => name !== "upbeat"))) {
    command.error("error: running KEDA takes both --keda-bin and --keda-config");
  }
  if ((settings.delayMax ?? Infinity) < settings.delay) command.error("error: --delay-max is below --delay");
  const file = settings.source === "prometheus" ? "fleet" : `fleet-${settings.source}`;
  return {
    settings,
    setup: {
      subjects: subjects ?? (keda ? ["upbeat", "keda-live"] : ["upbeat"]),
      keda,
      bin,
      out: out ?? `bench/results/${file}.json`,
    },
  };
}
