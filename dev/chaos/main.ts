import { randomInt } from "node:crypto";
import { Command } from "commander";
import { chooseBundle } from "../cluster/bundle.ts";
import { amount, count, progress } from "../machine/command-line.ts";
import { runChaos } from "./run.ts";

const options = new Command("npm run chaos --")
  .description(
    "Runs two replicas of upbeat through the faults that only real processes show: signals, sockets and certificates. " +
      "Fails if a workload shrinks without a reading that justifies it, or if an object does not converge afterwards.",
  )
  .option("--seed <n>", "repeats an earlier run's choices (default: random)", amount)
  .option("--minutes <n>", "how long the faults go on", amount, 5)
  .option("--objects <n>", "ScaledObjects", count, 200)
  .option("--bin <file>", "a build of upbeat to run, in place of the sources")
  .option("--plant", "turn failed queries into zeros, to see the check fail")
  .parse()
  .opts<{ seed?: number; minutes: number; objects: number; bin?: string; plant?: boolean }>();

const seed = options.seed ?? randomInt(1_000_000);
progress(`seed ${seed}`);
const bin = await chooseBundle(options.bin);
const { played, shrinks, violations, logs } = await runChaos({
  ...options,
  seed,
  bin,
  say: progress,
});

for (const [name, times] of Object.entries(played)) console.log(`${String(times).padStart(6)}  ${name}`);
for (const violation of violations) console.log(violation);
if (logs) console.log(`timeline.log and the other logs are in ${logs}`);
const verdict =
  violations.length > 0 ? `${violations.length} violations` : "no violation; every object converged";
console.log(`Seed ${seed}, ${options.objects} objects: ${shrinks} scale-downs judged, ${verdict}.`);
process.exit(violations.length > 0 ? 1 : 0);
