import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { PACKAGE_ROOT } from "../package-root.ts";
import type { Cluster } from "./cluster.ts";

/** A kustomization of deploy/ with these of its components. Gives its folder. */
export function withComponents(cluster: Cluster, ...components: string[]): string {
  const folder = cluster.file("overlay");
  const at = (...path: string[]): string => relative(folder, join(PACKAGE_ROOT, "deploy", ...path));
  mkdirSync(folder, { recursive: true });
  cluster.write("overlay/kustomization.yaml", {
    resources: [at()],
    components: components.map((name) => at("components", name)),
  });
  return folder;
}
