import { execFileSync, spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";

const MARK = "UPBEAT_ISOLATED";

/**
 * Runs this command again in network and mount namespaces of its own, and exits with its code. KEDA's adapter
 * and webhooks have ports that no flag binds to loopback, so they get a network that has nothing else.
 * Returns only inside, where nothing can be downloaded.
 */
export function isolate(): void {
  if (!process.env[MARK]) runInside();
  if (Object.keys(networkInterfaces()).length > 0) throw new Error(`Unset ${MARK}: this network is in use.`);
  execFileSync("ip", ["link", "set", "lo", "up"]);
}

function runInside(): never {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)));
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const { status, error } = spawnSync("unshare", ["--map-root-user", "--net", "--mount", ...command], {
    stdio: "inherit",
    env: { ...env, [MARK]: "1" },
  });
  if (error) console.error(`Running KEDA needs Linux, with unshare and ip on the PATH: ${error.message}`);
  process.exit(status ?? 1);
}
