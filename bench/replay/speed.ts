// How long `upbeat replay` takes beyond its fetch, on a load that changes with every sample.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Command } from "commander";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { count } from "../../dev/machine/command-line.ts";
import { scaledObject, scalingSchedule } from "../../dev/cluster/manifests.ts";
import { serveHistory } from "./server.ts";

const GOAL_MS = 2000;
const DAY_SECONDS = 86_400;

const { days, bin } = new Command("npm run bench:replay-speed --")
  .option("--days <count>", "the length of the history", count, 30)
  .option("--bin <path>", "a build of upbeat; default: a fresh one")
  .parse()
  .opts<{ days: number; bin?: string }>();

const loadAt = (second: number): number =>
  150 - 120 * Math.cos((second / DAY_SECONDS) * 2 * Math.PI) + 15 * Math.sin(second * 0.37);

const server = await serveHistory((_, second) => loadAt(second));
const serverAddress = server.address;
const triggers = [{ type: "prometheus", metadata: { serverAddress, query: "load", threshold: "10" } }];
const mornings = { start: "0 6 * * *", end: "0 9 * * *", timezone: "Europe/Paris", minReplicas: 20 };
const CASES = {
  defaults: [scaledObject("web", { triggers })],
  "polled each 5 s": [scaledObject("web", { triggers, pollingInterval: 5 })],
  "under a schedule": [
    scaledObject("web", { triggers }),
    scalingSchedule("mornings", {}, [{ ...mornings, rampUp: "30m", rampDown: "30m" }]),
  ],
};

const build = await chooseBundle(bin);
const results: Record<string, number> = {};
for (const [name, items] of Object.entries(CASES)) {
  const run = promisify(execFile)(process.execPath, [build, "replay", "-", `--from=${days}d`]);
  run.child.stdin?.end(JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  await run;
  results[name] = Math.round(performance.now() - server.answeredAt);
}
server.close();
console.log(`Milliseconds from the last piece of ${days} days to the command's end:`);
console.table({ ...results, goal: GOAL_MS });
process.exitCode = Math.max(...Object.values(results)) <= GOAL_MS ? 0 : 1;
