// How long `upbeat tune` takes for its three choices, and what they gain, on made-up loads that change with every sample.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Command } from "commander";
import { chooseBundle } from "../../dev/cluster/bundle.ts";
import { scaledObject } from "../../dev/cluster/manifests.ts";
import { count } from "../../dev/machine/command-line.ts";
import { saveResults } from "../results.ts";
import { serveHistory } from "./server.ts";

const GOAL_SECONDS_A_WEEK = 30;
const START = Date.parse("2024-01-01T00:00:00Z") / 1000;

const { days, only, bin, out } = new Command("npm run bench:tune --")
  .option("--days <count>", "the length of the history", count, 7)
  .option("--only <load>", "one of steps, waves and bursts")
  .option("--bin <path>", "a build of upbeat; default: a fresh one")
  .option("--out <file>", "where to save the results", "bench/results/tune.json")
  .parse()
  .opts<{ days: number; only?: string; bin?: string; out: string }>();

/** From 0 to 1, and the same throughout each period. */
function chance(second: number, period: number): number {
  const wild = Math.sin(Math.floor((second - START) / period) * 12.9898 + period) * 43_758.5453;
  return wild - Math.floor(wild);
}

const hourOf = (second: number): number => (second % 86_400) / 3600;
const LOADS: Record<string, (second: number) => number> = {
  steps: (second) => (hourOf(second) >= 9 && hourOf(second) < 17 ? 300 : 60),
  waves: (second) => 180 - 140 * Math.cos((hourOf(second) / 12) * Math.PI),
  bursts: (second) => 80 + 1500 * Math.max(0, chance(second, 600) - 0.85),
};

interface Tuned {
  present: { later: { replicaHours: number; replicaHoursShort: number } };
  choices: (Tuned["present"] & { name: string; verdict: string })[];
}

const server = await serveHistory(
  (query, second) =>
    (LOADS[query]?.(second) ?? 0) * (0.85 + 0.2 * chance(second, 300) + 0.1 * chance(second, 15)),
);
const build = await chooseBundle(bin);
const rows = [];
for (const query of only ? [only] : Object.keys(LOADS)) {
  const range = [`--from=${START}`, `--to=${START + days * 86_400}`, "--startup=3m"];
  const startedAt = performance.now();
  const run = promisify(execFile)(process.execPath, [build, "tune", "-", ...range, "-o", "json"]);
  const metadata = { serverAddress: server.address, query, threshold: "10" };
  run.child.stdin?.end(JSON.stringify(scaledObject("web", { triggers: [{ type: "prometheus", metadata }] })));
  const { present, choices } = JSON.parse((await run).stdout) as Tuned;
  const seconds = Math.round((performance.now() - startedAt) / 100) / 10;
  for (const { name, verdict, later } of choices) {
    const ratio = (key: keyof typeof later): number => Number((later[key] / present.later[key]).toFixed(2));
    rows.push({
      load: query,
      seconds,
      choice: name,
      verdict,
      cost: ratio("replicaHours"),
      shortage: ratio("replicaHoursShort"),
    });
  }
}
server.close();
console.log(
  "Cost and shortage are multiples of the present settings', on the days that the search did not see:",
);
console.table(rows);
saveResults(out, { days, rows });
process.exitCode = rows.every(({ seconds }) => seconds <= (GOAL_SECONDS_A_WEEK * days) / 7) ? 0 : 1;
