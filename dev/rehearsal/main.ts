import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { chooseBundle } from "../cluster/bundle.ts";
import { PACKAGE_ROOT } from "../package-root.ts";
import { installTools } from "../machine/tools.ts";
import { compareHpas } from "./comparison.ts";
import { gradualMove } from "./gradual-move.ts";
import { helmRules } from "./helm-rules.ts";
import { enterServiceNetwork } from "./network.ts";
import { TestEnv } from "./test-env.ts";
import { waysBack } from "./ways-back.ts";
import { wholeMove } from "./whole-move.ts";

const PARTS = {
  switch: wholeMove,
  gradual: gradualMove,
  back: waysBack,
  uninstall: helmRules,
  compare: compareHpas,
};
type Part = keyof typeof PARTS;

function folderWith(...files: string[]): (folder: string) => string {
  return (folder) => {
    const missing = files.filter((file) => !existsSync(join(folder, file)));
    if (missing.length > 0) throw new InvalidArgumentError(`It has no ${missing.join(", ")}.`);
    return resolve(folder);
  };
}

const options = new Command("npm run rehearse --")
  .description("Follows docs/migrate.md against your copy of KEDA, on a local control plane.")
  .requiredOption(
    "--keda-bin <dir>",
    "holds keda-operator, keda-adapter and keda-webhooks",
    folderWith("keda-operator", "keda-adapter", "keda-webhooks"),
  )
  .requiredOption("--keda-chart <dir>", "KEDA's Helm chart, unpacked", folderWith("Chart.yaml"))
  .addOption(new Option("--part <names...>", "what to rehearse (default: all)").choices(Object.keys(PARTS)))
  .addOption(new Option("--helm <major>", "the version of Helm").choices(["3", "4"]).default("4"))
  .option("--manifests <paths...>", "YAML files or folders to compare (default: examples)")
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .parse()
  .opts<{
    kedaBin: string;
    kedaChart: string;
    part?: Part[];
    helm: string;
    manifests?: string[];
    bin?: string;
  }>();

// Nothing can be downloaded once the network is gone.
await installTools();
const helm4 = await installTools(["kubernetes-helm"]);
const helm = options.helm === "3" ? await installTools(["kubernetes-helm=3"]) : helm4;
const config = {
  hostsFile: enterServiceNetwork(),
  helm,
  helm4,
  kedaChart: options.kedaChart,
  builds: { keda: options.kedaBin, upbeat: await chooseBundle(options.bin) },
  manifests: options.manifests ?? [join(PACKAGE_ROOT, "examples")],
};

for (const part of options.part ?? (Object.keys(PARTS) as Part[])) {
  console.log(part);
  const testEnv = await TestEnv.start(config);
  await testEnv.cluster.orStop(() => PARTS[part](testEnv).finally(() => testEnv.stopNode()));
  await testEnv.cluster.stop();
}
console.log("The rehearsal passed.");
process.exit(0);
