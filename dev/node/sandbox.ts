// Runs a command in user, mount, network, PID, cgroup, UTS and IPC namespaces of its own.
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { exportSources, LAST_RELEASE } from "../cluster/release.ts";
import { cacheFolder } from "../machine/tools.ts";
import { PACKAGE_ROOT } from "../package-root.ts";
import { hierarchies, makeLeaf } from "./cgroups.ts";
import { CHECKOUT, HOME, RELEASE, RESULT, STATE } from "./layout.ts";
import { lacksOf, SYSTEM_PATH, thisMachine } from "./needs.ts";
import { fillNpmCache, installNodeTools, npmRegistry } from "./tools.ts";

/**
 * The sandbox's root is this unused ID to the machine. It must never be 0: the kernel lets that ID write the
 * machine's sysctls from any namespace, and the kubelet tries to.
 */
const ROOT_ID = 1_000_000;
const ID_RANGE = 65_536;
const CACHE = `${STATE}/cache`;
const NOT_COPIED = new Set(["node_modules", ".git", "dist", "release"]);

export interface Outcome {
  code: number;
  /** What the command wrote to `RESULT`. */
  result: string | undefined;
}

/** `args` are Node's, in a copy of this clone. Afterwards nothing is left but the tools' cache and a failure's logs. */
export async function runInSandbox(args: readonly string[]): Promise<Outcome> {
  const lacks = lacksOf(thisMachine());
  if (lacks.length > 0) {
    console.error(["A kubelet in namespaces needs what this machine lacks:", ...lacks].join("\n- "));
    return { code: 1, result: undefined };
  }
  const state = mkdtempSync(join(tmpdir(), "upbeat-node-"));
  const leaves = hierarchies().map(({ own }) => join(own, basename(state)));
  const program = fileURLToPath(new URL("janitor.ts", import.meta.url));
  const janitor = spawn(process.execPath, ["--import", "tsx", program, state, ...leaves], {
    cwd: PACKAGE_ROOT,
    stdio: ["pipe", "ignore", "inherit"],
    detached: true,
  });
  const swept = exitCodeOf(janitor);
  let outcome: Outcome;
  try {
    const { mounts, node } = await furnish(state);
    for (const leaf of leaves) makeLeaf(leaf, ROOT_ID);
    const command = [node, "--import", "tsx", "dev/node/init.ts", ...args];
    const code = await enter(state, leaves, mounts, command);
    if (code !== 0) keepLogs(state);
    const result = outside(state, RESULT);
    outcome = { code, result: existsSync(result) ? readFileSync(result, "utf8") : undefined };
  } finally {
    janitor.stdin.end();
  }
  if ((await swept) !== 0) throw new Error(`Could not remove all of ${[state, ...leaves].join(", ")}`);
  return outcome;
}

type Mounts = [source: string, target: string][];

/** Fills the sandbox's folder. The cache may lie in a closed home folder, so its parts are mounted, read-only. */
async function furnish(state: string): Promise<{ mounts: Mounts; node: string }> {
  for (const folder of [RELEASE, HOME, `${STATE}/tmp`]) mkdirSync(outside(state, folder));
  const filter = (path: string): boolean => !NOT_COPIED.has(relative(PACKAGE_ROOT, path));
  cpSync(PACKAGE_ROOT, outside(state, CHECKOUT), { recursive: true, filter });
  await exportSources(LAST_RELEASE, outside(state, RELEASE));
  const [tools, npmCache] = await Promise.all([
    installNodeTools(),
    fillNpmCache([PACKAGE_ROOT, outside(state, RELEASE)]),
  ]);
  cpSync(join(npmCache, "_cacache"), outside(state, `${HOME}/.npm/_cacache`), { recursive: true });
  writeFileSync(outside(state, `${HOME}/.npmrc`), `offline=true\nregistry=${await npmRegistry()}\n`);

  const inCache = (tool: string): string => join(CACHE, "upbeat", relative(cacheFolder(), tool));
  const mounts: Mounts = Object.values(tools).map((tool) => [tool, inCache(tool)]);
  mounts.push([join(PACKAGE_ROOT, "node_modules"), `${CHECKOUT}/node_modules`]);
  for (const [, target] of mounts) mkdirSync(outside(state, target), { recursive: true });
  execFileSync("chown", ["-R", `${ROOT_ID}:${ROOT_ID}`, state]);
  // Pods run under other IDs of the range.
  execFileSync("chmod", ["755", state]);
  return { mounts, node: join(inCache(tools.nodejs), "bin/node") };
}

async function enter(state: string, leaves: string[], mounts: Mounts, command: string[]): Promise<number> {
  const env = { PATH: SYSTEM_PATH };
  // It holds the user namespace open, so that the IDs can be mapped from outside.
  const holder = spawn("unshare", ["--user", "sh", "-c", "echo; read _"], { env });
  try {
    await once(holder.stdout, "data");
    for (const map of ["uid_map", "gid_map"])
      writeFileSync(`/proc/${holder.pid}/${map}`, `0 ${ROOT_ID} ${ID_RANGE}`);
    const own = [
      "--mount",
      "--net",
      "--pid",
      "--cgroup",
      "--uts",
      "--ipc",
      "--fork",
      "--kill-child",
      "--mount-proc",
    ];
    // A shell is PID 1, since Node would not reap the containers' orphans.
    const init = ["sh", "-c", '"$@"; exit $?', "init", ...command];
    const steps = [
      ...leaves.map((leaf) => `echo $$ > ${quote([join(leaf, "cgroup.procs")])}`),
      ...mounts.map(([source, target]) =>
        quote(["mount", "--bind", "-o", "ro", source, outside(state, target)]),
      ),
      quote(["mount", "--rbind", state, STATE]),
      quote(["cd", CHECKOUT]),
      // In the user namespace these mounts would be locked, and runc would find each hierarchy twice.
      "umount --recursive /sys/fs/cgroup",
      quote(["exec", "nsenter", `--target=${holder.pid}`, "--user", "unshare", ...own, ...init]),
    ];
    // Node's own OpenSSL settings lie at the path where it was installed, which is out of reach.
    const settings = { HOME, TMPDIR: `${STATE}/tmp`, XDG_CACHE_HOME: CACHE, OPENSSL_CONF: "/dev/null" };
    return await exitCodeOf(
      spawn("unshare", ["--mount", "--propagation=private", "sh", "-ec", steps.join("\n")], {
        env: { ...env, ...settings, ...(process.stdout.isTTY ? {} : { NO_COLOR: "1" }) },
        stdio: ["ignore", "inherit", "inherit"],
      }),
    );
  } finally {
    holder.stdin.end();
  }
}

function keepLogs(state: string): void {
  const kept = mkdtempSync(join(tmpdir(), "upbeat-logs-"));
  const filter = (path: string): boolean => path.endsWith(".log") || statSync(path).isDirectory();
  cpSync(outside(state, `${STATE}/tmp`), kept, { recursive: true, filter });
  console.error(`The node's logs are in ${kept}`);
}

function outside(state: string, path: string): string {
  return join(state, relative(STATE, path));
}

function quote(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
}

async function exitCodeOf(child: ChildProcess): Promise<number> {
  const [code] = (await once(child, "exit")) as [number | null];
  return code ?? 1;
}
