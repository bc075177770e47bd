import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The sandbox finds the machine's programs here alone. */
export const SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin";

const PROGRAMS = ["unshare", "nsenter", "mount", "ip", "ldconfig", "apt-get", "dpkg-deb"];

export interface Machine {
  platform: string;
  uid: number | undefined;
  /** The text of /proc/self/cgroup. */
  cgroups: string;
  has(program: string): boolean;
  makesUserNamespaces: boolean;
}

/** What keeps a machine from running the sandbox. */
export function lacksOf(machine: Machine): string[] {
  if (machine.platform !== "linux") return ["Linux"];
  return [
    machine.uid !== 0 && "root, to give cgroups and a range of user IDs to the sandbox",
    !/^\d+:memory:/m.test(machine.cgroups) && "cgroup v1; boot with systemd.unified_cgroup_hierarchy=0",
    ...PROGRAMS.map((program) => !machine.has(program) && `the program ${program}, in ${SYSTEM_PATH}`),
    machine.has("unshare") &&
      !machine.makesUserNamespaces &&
      "user namespaces, which `unshare --user` is refused",
  ].filter((lack) => lack !== false);
}

export function thisMachine(): Machine {
  return {
    platform: process.platform,
    uid: process.getuid?.(),
    cgroups: existsSync("/proc/self/cgroup") ? readFileSync("/proc/self/cgroup", "utf8") : "",
    has: (program) => SYSTEM_PATH.split(delimiter).some((folder) => existsSync(join(folder, program))),
    makesUserNamespaces:
      spawnSync("unshare", ["--user", "true"], { env: { PATH: SYSTEM_PATH } }).status === 0,
  };
}
