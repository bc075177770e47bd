import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { PACKAGE_ROOT } from "../package-root.ts";

/**
 * Builds the sources into a package of their own, so that runs which share a clone do not disturb each
 * other. It lies under node_modules, where its imports resolve, and goes when this process exits.
 * Gives the path of the command.
 */
export async function buildBundle(): Promise<string> {
  const cache = join(PACKAGE_ROOT, "node_modules/.cache");
  await mkdir(cache, { recursive: true });
  const root = await mkdtemp(join(cache, "upbeat-"));
  process.once("exit", () => rmSync(root, { recursive: true, force: true }));
  await copyFile(join(PACKAGE_ROOT, "package.json"), join(root, "package.json"));
  await symlink(join(PACKAGE_ROOT, "deploy"), join(root, "deploy"));
  await promisify(execFile)(process.execPath, ["--import", "tsx", "scripts/build.ts", join(root, "dist")], {
    cwd: PACKAGE_ROOT,
  });
  return join(root, "dist/upbeat.js");
}

/** The build that a user named, or else a fresh one. */
export async function chooseBundle(bin: string | undefined): Promise<string> {
  return bin ? resolve(bin) : buildBundle();
}
