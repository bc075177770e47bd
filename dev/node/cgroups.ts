import {
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { eventually } from "../machine/wait.ts";

const SETTINGS = {
  "memory.limit_in_bytes": "6G",
  // A cgroup competes as one process does, at 1,024, and this one holds a whole cluster.
  "cpu.shares": "4096",
};

export interface Hierarchy {
  /** As in /proc/self/cgroup: `memory`, `name=systemd`, or empty for cgroup v2. */
  controllers: string;
  mountPoint: string;
  /** This process's cgroup in it. */
  own: string;
}

export function hierarchies(): Hierarchy[] {
  const lines = readFileSync("/proc/self/cgroup", "utf8").matchAll(/^\d+:([^:]*):(.*)$/gm);
  return [...lines].map(([, controllers = "", path = ""]) => {
    const mountPoint = join("/sys/fs/cgroup", controllers.replace("name=", "") || "unified");
    return { controllers, mountPoint, own: join(mountPoint, path) };
  });
}

/** Makes a cgroup that `owner` may fill and divide. Its limits stay root's. */
export function makeLeaf(leaf: string, owner: number): void {
  mkdirSync(leaf);
  const present = (files: string[]): string[] => files.filter((file) => existsSync(join(leaf, file)));
  for (const file of present(["cpuset.cpus", "cpuset.mems"]))
    writeFileSync(join(leaf, file), readFileSync(join(dirname(leaf), file)));
  for (const [file, value] of Object.entries(SETTINGS))
    if (existsSync(join(leaf, file))) writeFileSync(join(leaf, file), value);
  for (const file of present([".", "cgroup.procs", "cgroup.clone_children", "tasks"]))
    chownSync(join(leaf, file), owner, owner);
}

/** Kills the leaf's own processes. One is the sandbox's PID 1, and all that lie deeper go with it. */
export async function removeLeaf(leaf: string): Promise<void> {
  await eventually(() => {
    if (!existsSync(leaf)) return;
    for (const pid of readFileSync(join(leaf, "cgroup.procs"), "utf8").match(/^[1-9]\d*$/gm) ?? [])
      process.kill(Number(pid), "SIGKILL");
    removeDeepestFirst(leaf);
  });
}

function removeDeepestFirst(cgroup: string): void {
  for (const entry of readdirSync(cgroup, { withFileTypes: true }))
    if (entry.isDirectory()) removeDeepestFirst(join(cgroup, entry.name));
  rmdirSync(cgroup);
}
