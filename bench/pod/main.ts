import { Command } from "commander";
import { count } from "../../dev/machine/command-line.ts";
import { runInSandbox } from "../../dev/node/sandbox.ts";
import { brief, saveResults, table } from "../results.ts";
import type { PodFigures } from "./measure.ts";

const { out, ...settings } = new Command("npm run bench:pod --")
  .description(
    "Measures a replica's memory in a pod, on a real kubelet with the chart's defaults. It needs root.",
  )
  .option(
    "--objects <n...>",
    "sizes of the fleet, smallest first (default: 1000 5000)",
    (text, sizes: number[] = []) => [...sizes, count(text)],
  )
  .option("--seconds <n>", "how long each size is watched, before and after a restart", count, 60)
  .option("--out <file>", "where to save the figures", "bench/results/pod.json")
  .parse()
  .opts<{ objects?: number[]; seconds: number; out: string }>();

const args = [settings.seconds, ...(settings.objects ?? [1000, 5000])].map(String);
const { code, result } = await runInSandbox(["--import", "tsx", "bench/pod/measure.ts", ...args]);
if (code !== 0 || !result) process.exit(1);

const sizes = JSON.parse(result) as PodFigures[];
saveResults(out, { settings, sizes });
const rows = sizes.map(({ objects, workingSetMiB, peakMiB, residentMiB, restarts }) => [
  `${objects}`,
  ...[workingSetMiB, peakMiB, residentMiB].map((figure) => brief(figure)),
  `${restarts}`,
]);
const heading = ["Objects", "Working set (MiB)", "Peak (MiB)", "Resident (MiB)", "Restarts"];
console.log(`${table(heading, rows)}\n\nSaved in ${out}`);
