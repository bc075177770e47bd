import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { installTools } from "../../dev/machine/tools.ts";
import { DEPLOY } from "./files.ts";

export const CHART = join(DEPLOY, "chart");

/** Gives Helm's output, and rejects on a non-zero exit. */
export async function helm(args: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const program = join(await installTools(["kubernetes-helm"]), "helm");
  return (await promisify(execFile)(program, args, { env: { ...process.env, ...env } })).stdout;
}

/** What an install makes, so without the hook of an uninstall. */
export function renderChart(values: object, namespace = "upbeat"): Promise<string> {
  const flags = [`--namespace=${namespace}`, "--kube-version=1.34.0", `--set-json=${JSON.stringify(values)}`];
  return helm(["template", "upbeat", CHART, "--no-hooks", ...flags]);
}
