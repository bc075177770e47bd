import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { RULE_POLL_MS } from "../../../src/adapter/feeds.ts";
import { chooseBundle } from "../../cluster/bundle.ts";
import { Cluster } from "../../cluster/cluster.ts";
import { progress } from "../../machine/command-line.ts";
import { installTools } from "../../machine/tools.ts";
import { sleep } from "../../machine/wait.ts";
import { commandsOf, shell } from "../guide.ts";
import { enterServiceNetwork } from "../network.ts";
import { LocalNode } from "../node.ts";
import { report } from "../test-env.ts";
import { Shop } from "./shop.ts";

/** The HPA controller reads every 2 s here, so each HPA is read several times in this. */
const SETTLE_MS = 10_000;

const existing = (path: string): string => {
  if (!existsSync(path)) throw new InvalidArgumentError("It does not exist.");
  return resolve(path);
};

const options = new Command("npm run rehearse:adapter --")
  .description("Follows docs/migrate.md against your copy of prometheus-adapter, on a local control plane.")
  .addOption(
    new Option("--adapter-bin <file>", "its program")
      .env("ADAPTER_BIN")
      .argParser(existing)
      .makeOptionMandatory(),
  )
  .requiredOption("--adapter-chart <dir>", "its Helm chart, unpacked", existing)
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .parse()
  .opts<{ adapterBin: string; adapterChart: string; bin?: string }>();

// Nothing can be downloaded once the network is gone.
await installTools();
const helm = await installTools(["kubernetes-helm"]);
const hostsFile = enterServiceNetwork();
const builds = { adapter: options.adapterBin, upbeat: await chooseBundle(options.bin) };
const cluster = await Cluster.start();
symlinkSync(options.adapterChart, cluster.file("prometheus-adapter"));
mkdirSync(cluster.file("bin"));
writeFileSync(cluster.file("bin/upbeat"), `#!/bin/sh\nexec '${process.execPath}' '${builds.upbeat}' "$@"\n`, {
  mode: 0o755,
});
const run = (commands: string): Promise<string> =>
  shell(cluster, commands, { PATH: `${cluster.file("bin")}:${helm}` });

async function rehearse(): Promise<void> {
  const shop = await Shop.open(cluster);
  progress("installing prometheus-adapter");
  await run(
    `helm install prometheus-adapter ./prometheus-adapter -n monitoring --create-namespace --wait -f ${shop.values}`,
  );
  await shop.followsLoad();

  async function step(name: string, provider: string): Promise<string> {
    progress(`guide: ${name}`);
    const { address, port } = shop.prometheus;
    const commands = commandsOf(name).replace("prometheus.monitoring.svc", address).replace("9090", port);
    let output = "";
    const reads = await shop.undisturbed(async () => {
      output = await run(commands);
      await sleep(SETTLE_MS);
    });
    assert.deepEqual(await shop.providers(), [provider]);
    report(`${name}: ${reads} reads, none failed, no count changed; ${provider} serves`);
    return output;
  }

  await step("adapter-trial", "prometheus-adapter");
  const compared = await step("adapter-compare", "prometheus-adapter");
  assert.match(compared, /: 4 alike, 0 different/);
  report(compared.trim());
  for (const [name, provider] of [
    ["adapter-switch", "upbeat"],
    ["adapter-back", "prometheus-adapter"],
    ["adapter-switch", "upbeat"],
    ["adapter-remove", "upbeat"],
  ] as const) {
    await step(name, provider);
    await shop.followsLoad();
    // This controller has a scale-down window of 1 s, so it would follow a value that upbeat got before the rise.
    if (provider !== "upbeat") await sleep(RULE_POLL_MS);
  }
  report((await run("upbeat status")).split("\n")[0] ?? "");
}

const stopped = new AbortController();
const node = new LocalNode(cluster, builds, hostsFile).run(stopped.signal);
cluster.startControllers();
// The node would otherwise restart the programs that the cluster stops.
await cluster.orStop(() => rehearse().finally(() => (stopped.abort(), node)));
await cluster.stop();
console.log("The rehearsal passed.");
process.exit(0);
