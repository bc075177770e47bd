import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { Cluster } from "../cluster/cluster.ts";
import { progress } from "../machine/command-line.ts";
import { ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import { ScriptedSource } from "../servers/scripted-source.ts";
import { commandsOf, shell } from "./guide.ts";
import { LocalNode } from "./node.ts";
import type { Builds } from "./programs.ts";

export interface TestEnvConfig {
  builds: Builds;
  kedaChart: string;
  /** The folder of the helm program. */
  helm: string;
  /** The same of Helm 4, which the way back needs. */
  helm4: string;
  hostsFile: string;
  /** Files and folders of ScaledObjects to compare. */
  manifests: string[];
}

/** A fresh cluster, and a shell in which the guide's commands work as they are written. */
export class TestEnv {
  readonly cluster: Cluster;
  readonly source: ScriptedSource;
  readonly node: LocalNode;
  readonly config: TestEnvConfig;
  readonly #stopped = new AbortController();
  #running: Promise<void> | undefined;

  private constructor(cluster: Cluster, source: ScriptedSource, config: TestEnvConfig) {
    this.cluster = cluster;
    this.source = source;
    this.config = config;
    this.node = new LocalNode(cluster, config.builds, config.hostsFile);
  }

  static async start(config: TestEnvConfig): Promise<TestEnv> {
    const testEnv = new TestEnv(await Cluster.start(), await ScriptedSource.start(), config);
    const { cluster } = testEnv;
    cluster.onStop(() => testEnv.source.close());
    symlinkSync(config.kedaChart, cluster.file("keda"));
    mkdirSync(cluster.file("bin"));
    const command = `#!/bin/sh\nexec '${process.execPath}' '${config.builds.upbeat}' "$@"\n`;
    writeFileSync(cluster.file("bin/upbeat"), command, { mode: 0o755 });
    return testEnv;
  }

  /** With the chart's defaults, which leave KEDA to make and rotate its own certificate. */
  async installKeda(): Promise<void> {
    this.#running = this.node.run(this.#stopped.signal);
    this.cluster.startControllers();
    progress("installing KEDA");
    await this.run("helm install keda ./keda -n keda --create-namespace --wait");
  }

  /** Stops the node, which would otherwise restart the programs that the cluster stops. */
  async stopNode(): Promise<void> {
    this.#stopped.abort();
    await this.#running;
  }

  run(commands: string, helm = this.config.helm): Promise<string> {
    return shell(this.cluster, commands, { PATH: `${this.cluster.file("bin")}:${helm}` });
  }

  /** Runs a step of docs/migrate.md. */
  follow(step: string): Promise<string> {
    progress(`guide: ${step}`);
    return this.run(commandsOf(step));
  }

  async followBack(...steps: string[]): Promise<void> {
    for (const step of steps) {
      progress(`guide: ${step}`);
      await this.run(commandsOf(step), this.config.helm4);
    }
  }

  namespace(name: string): Promise<ScriptedNamespace> {
    return new ScriptedNamespace(this.cluster, this.source, name).open();
  }
}

/** A result. Results go to stdout, and progress to stderr. */
export function report(line: string): void {
  console.log(`  ${line}`);
}
