// All that the node needs from a network is fetched here, before the sandbox starts.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { debianPackages } from "../machine/debian.ts";
import { cacheFolder, installTools } from "../machine/tools.ts";

const DEBIAN_PACKAGES = [
  "containerd",
  "runc",
  "containernetworking-plugins",
  "buildah",
  "iptables",
  "busybox-static",
];

/** Root folders, each with its own `bin` or `usr/bin`. */
export type Tools = Record<"controlPlane" | "kubelet" | "helm" | "nodejs" | "debian", string>;

const run = promisify(execFile);

/** In the sandbox it finds them in the cache. */
export async function installNodeTools(): Promise<Tools> {
  const conda = async (packages?: string[]): Promise<string> => dirname(await installTools(packages));
  const [controlPlane, kubelet, helm, nodejs, debian] = await Promise.all([
    conda(),
    conda(["kubernetes-node=1.34.3"]),
    conda(["kubernetes-helm"]),
    // The version of the Dockerfile's base image.
    conda(["nodejs=24"]),
    debianPackages(DEBIAN_PACKAGES),
  ]);
  return { controlPlane, kubelet, helm, nodejs, debian };
}

/** Fills an npm cache with each project's locked packages, so that its Dockerfile builds offline. Gives the folder. */
export async function fillNpmCache(projects: readonly string[]): Promise<string> {
  const cache = join(cacheFolder(), "npm");
  await mkdir(cache, { recursive: true });
  for (const project of projects) {
    const lockfile = await readFile(join(project, "package-lock.json"));
    const done = join(cache, `filled-${createHash("sha256").update(lockfile).digest("hex")}`);
    if (existsSync(done)) continue;
    const cwd = await mkdtemp(join(tmpdir(), "upbeat-npm-"));
    try {
      for (const file of ["package.json", "package-lock.json", ".npmrc"])
        await copyFile(join(project, file), join(cwd, file));
      await run("npm", ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline", `--cache=${cache}`], {
        cwd,
      });
      await writeFile(done, "");
    } finally {
      await rm(cwd, { recursive: true, force: true });
    }
  }
  return cache;
}

/** An npm cache keeps its entries by the registry that they came from. */
export async function npmRegistry(): Promise<string> {
  return (await run("npm", ["config", "get", "registry"])).stdout.trim();
}
