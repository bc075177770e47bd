import type { Command } from "commander";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import { isolate } from "../../dev/machine/isolation.ts";
import { installTools } from "../../dev/machine/tools.ts";
import { startKeda } from "./keda.ts";
import { startUpbeat, type Subject } from "./subject.ts";

type Starters = Map<"upbeat" | "keda", (cluster: Cluster) => Promise<Subject>>;

/** Parses the command line, with the flags that name the programs. KEDA is a subject only if they name it. */
export async function parseWithSubjects<Settings extends object>(
  command: Command,
  { out: defaultOut, kedaCaches }: { out: string; kedaCaches: boolean },
): Promise<{ settings: Settings; out: string; starters: Starters }> {
  const { kedaBin, kedaConfig, bin, out, ...settings } = command
    .option("--keda-bin <folder>", "holds keda-operator, keda-adapter and keda-webhooks")
    .option("--keda-config <folder>", "the config/ folder of the same KEDA release")
    .option("--bin <file>", "a build of upbeat to run, in place of the sources")
    .option("--out <file>", "where to save the figures", defaultOut)
    .parse()
    .opts<{ kedaBin?: string; kedaConfig?: string; bin?: string; out: string; replicas?: number }>();
  const upbeat = { objects: 0, replicas: settings.replicas ?? 1 };
  const starters: Starters = new Map([
    ["upbeat", async (cluster) => startUpbeat(cluster, await chooseBundle(bin), upbeat)],
  ]);
  if (kedaBin && kedaConfig) {
    await installTools();
    isolate();
    starters.set("keda", (cluster) => startKeda(cluster, { bin: kedaBin, config: kedaConfig }, kedaCaches));
  } else if (kedaBin || kedaConfig)
    command.error("error: running KEDA takes both --keda-bin and --keda-config");
  return { settings: settings as Settings, out, starters };
}
