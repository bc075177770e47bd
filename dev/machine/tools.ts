import { execFile } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findMicromamba } from "./micromamba.ts";

export const CLUSTER_PACKAGES = [
  "etcd",
  "kubernetes-server=1.34.3",
  "kubernetes-client=1.34.3",
  "prometheus",
];

export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "upbeat");
}

/** Installs conda-forge packages, such as `["kubernetes-helm"]`, once. Gives the folder of their programs. */
export async function installTools(packages: readonly string[] = CLUSTER_PACKAGES): Promise<string> {
  const cache = cacheFolder();
  const link = join(cache, packages.join("+").replace(/[^\w.+-]/g, "-"));
  if (!existsSync(link)) {
    // A link whose folder someone deleted would block ours. Later on, it could be another install's new one.
    rmSync(link, { force: true });
    await install(packages, cache, link);
  }
  return join(link, "bin");
}

/**
 * Each process installs into a folder of its own and then publishes it with one link. No lock can go stale,
 * and an interrupted install is never taken for a whole one. A conda prefix cannot be renamed.
 */
async function install(packages: readonly string[], cache: string, link: string): Promise<void> {
  console.error(`Installing ${packages.join(", ")} from conda-forge into ${cache}`);
  await mkdir(cache, { recursive: true });
  const micromamba = await findMicromamba(cache);
  const folder = await mkdtemp(join(cache, "install-"));
  const [prefix, downloads] = [join(folder, "env"), join(folder, "downloads")];
  const options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
  try {
    await promisify(execFile)(micromamba, ["create", ...options, "--prefix", prefix, ...packages], {
      env: { ...process.env, MAMBA_ROOT_PREFIX: downloads, CONDA_PKGS_DIRS: join(downloads, "pkgs") },
    });
    await rm(downloads, { recursive: true, force: true });
    await symlink(prefix, link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    if (!existsSync(link)) throw error;
  }
}
