import { execFile } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Cluster } from "../cluster/cluster.ts";
import { PACKAGE_ROOT } from "../package-root.ts";
import type { Environment } from "../machine/program.ts";

/** The shell block that follows `<!-- step: NAME -->` in the migration guide. */
export function commandsOf(step: string): string {
  const text = readFileSync(join(PACKAGE_ROOT, "docs/migrate.md"), "utf8");
  const commands = new RegExp(`<!-- step: ${step} -->\\s+\`\`\`sh\\n([^]*?)\`\`\``).exec(text)?.[1];
  if (!commands) throw new Error(`docs/migrate.md has no step "${step}"`);
  return commands;
}

/** Runs commands as a reader of the guide would: in a folder with deploy/, against the cluster. Gives their output. */
export async function shell(cluster: Cluster, commands: string, env: Environment = {}): Promise<string> {
  if (!existsSync(cluster.file("deploy"))) symlinkSync(join(PACKAGE_ROOT, "deploy"), cluster.file("deploy"));
  const run = promisify(execFile)("bash", ["-euo", "pipefail", "-c", commands], {
    cwd: cluster.folder,
    maxBuffer: Infinity,
    env: {
      ...env,
      PATH: [env.PATH, cluster.tools, process.env.PATH].filter(Boolean).join(":"),
      HOME: cluster.folder,
      KUBECONFIG: cluster.kubeconfig,
    },
  });
  run.child.stdin?.end();
  return (await run).stdout;
}
