import type { TestProject } from "vitest/node";
import { buildBundle } from "../../dev/cluster/bundle.ts";
import { installTools } from "../../dev/machine/tools.ts";

declare module "vitest" {
  interface ProvidedContext {
    /** The path of the `upbeat` command that this run built. */
    bin: string;
  }
}

export default async function setup(project: TestProject) {
  const [bin] = await Promise.all([buildBundle(), installTools()]);
  project.provide("bin", bin);
}
