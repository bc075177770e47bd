import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { PACKAGE_ROOT } from "../package-root.ts";
import { cacheFolder } from "../machine/tools.ts";

/** The commit of each release, oldest first. Every later commit opens what they stored. */
export const RELEASES = [
  "1c1e1888467b59ecbef312dc698b58a077cdadb8",
  "fb27db0e8dcab3dfdffc2319ef643347ef67076e",
] as const;
/** Its documented names stay, and a rolling update from it fails no read. */
export const LAST_RELEASE = RELEASES[RELEASES.length - 1] as string;

export interface Release {
  /** Its sources, with docs/ and deploy/. */
  root: string;
  /** Its `upbeat` command. */
  bin: string;
  /** Its kustomization. */
  kustomization: string;
}

const run = promisify(execFile);

/** Builds a commit from the git history, with the libraries of its own lockfile, once for each machine. */
export async function buildRelease(commit: string): Promise<Release> {
  const root = join(cacheFolder(), `release-${commit}`);
  if (!existsSync(root)) await build(commit, root);
  return { root, bin: join(root, "dist/upbeat.js"), kustomization: join(root, "deploy") };
}

/** It builds apart and then renames, so that an interrupted build is never taken for a whole one. */
async function build(commit: string, root: string): Promise<void> {
  console.error(`Building the release into ${root}`);
  await mkdir(cacheFolder(), { recursive: true });
  const cwd = await mkdtemp(`${root}-`);
  try {
    await exportSources(commit, cwd);
    await run("npm", ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline"], { cwd });
    await run("npm", ["run", "build"], { cwd });
    await rename(cwd, root).catch((error: unknown) => {
      // Another process may have finished first.
      if (!existsSync(root)) throw error;
    });
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** Writes a commit's files into a folder that exists. */
export async function exportSources(commit: string, folder: string): Promise<void> {
  const archive = join(folder, "sources.tar");
  await run("git", ["archive", `--output=${archive}`, commit], { cwd: PACKAGE_ROOT }).catch(
    (cause: unknown) => {
      const remedy = "Work in a git clone with the whole history: git fetch --unshallow";
      throw new Error(`The release, commit ${commit}, is not in ${PACKAGE_ROOT}. ${remedy}`, { cause });
    },
  );
  await run("tar", ["-xf", archive], { cwd: folder });
  await rm(archive);
}
