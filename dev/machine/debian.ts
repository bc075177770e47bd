import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { cacheFolder } from "./tools.ts";

const run = promisify(execFile);

/**
 * A program that conda-forge lacks: the one on `PATH`, or else that of the Debian or Ubuntu package
 * of its name, which is unpacked into the cache. That needs no root, and brings no dependency along.
 */
export async function debianProgram(name: string): Promise<string> {
  const unpacked = join(cacheFolder(), `debian-${name}`);
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter),
    `${unpacked}/usr/sbin`,
    `${unpacked}/usr/bin`,
  ];
  const find = (): string | undefined => folders.map((folder) => join(folder, name)).find(existsSync);
  const cause = find() ? undefined : await unpack([name], unpacked).catch((error: unknown) => error);
  const program = find();
  if (program) return program;
  throw new Error(`cannot get ${name} with apt-get; put it on PATH instead`, { cause });
}

/** Unpacks packages once, with those of their dependencies that this machine lacks. Gives their root folder. */
export async function debianPackages(names: readonly string[]): Promise<string> {
  const unpacked = join(cacheFolder(), `debian-${names.join("+")}`);
  if (!existsSync(unpacked)) await unpack(names, unpacked, true);
  return unpacked;
}

async function unpack(
  names: readonly string[],
  destination: string,
  withDependencies = false,
): Promise<void> {
  console.error(`Unpacking ${names.join(", ")} into ${destination}`);
  await mkdir(cacheFolder(), { recursive: true });
  const work = await mkdtemp(join(cacheFolder(), "install-"));
  try {
    await mkdir(join(work, "lists/partial"), { recursive: true });
    const own = ["-o", `Dir::State::Lists=${work}/lists`, "-o", `Dir::Cache=${work}`];
    const apt = async (...args: string[]): Promise<string> =>
      (await run("apt-get", [...own, ...args], { cwd: work })).stdout;
    await apt("update");
    const plan = withDependencies
      ? await apt("install", "--simulate", "--no-install-recommends", ...names)
      : "";
    await apt("download", ...new Set([...names, ...(plan.match(/(?<=^Inst )\S+/gm) ?? [])]));
    for (const archive of (await readdir(work)).filter((file) => file.endsWith(".deb")))
      await run("dpkg-deb", ["--extract", archive, "files"], { cwd: work });
    await rename(join(work, "files"), destination);
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
