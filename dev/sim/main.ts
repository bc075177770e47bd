import { randomInt } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { Command, Option } from "commander";
import { amount, count } from "../machine/command-line.ts";
import { loadSimulator } from "./bundle.ts";
import type { Violation } from "./history.ts";
import { PLANTS } from "./plants.ts";
import type { Story } from "./story/story.ts";
import { tell, timeOf } from "./story/words.ts";

interface Options {
  seed?: number;
  hours: number;
  rule?: string;
  app?: string;
  all?: boolean;
  save?: string;
  story?: string[];
  trace?: boolean;
  plant?: string;
}

const options = new Command("npm run simulate --")
  .description(
    "Runs real replicas of upbeat through random hours of load, edits and faults on a virtual clock, and judges every count.",
  )
  .option("--seed <n>", "the first hour's seed; each further hour takes the next (default: random)", amount)
  .option("--hours <n>", "simulated hours", count, 10)
  .option("--rule <name>", "heed only the violations of one rule")
  .option("--app <name>", "heed only the violations of one workload")
  .option("--all", "list every violation, and shrink none")
  .option("--save <file>", "write the shrunk story there")
  .option("--story <file...>", "play saved stories")
  .option("--trace", "with --story, print every query, sync, write and log line")
  .addOption(
    new Option("--plant <fault>", "put a fault into upbeat, to see it found").choices(Object.keys(PLANTS)),
  )
  .parse()
  .opts<Options>();

const lineOf = ({ at, rule, message }: Violation): string => `${timeOf(at)}  VIOLATION (${rule}): ${message}`;
const { play, search, shrink } = await loadSimulator(PLANTS[options.plant ?? ""]);

if (options.story) {
  for (const file of options.story) {
    const story = JSON.parse(await readFile(file, "utf8")) as Story;
    const { violations } = await play(story, { trace: options.trace ? console.log : undefined });
    const lines = violations.length > 0 ? [...tell(story), ...violations.map(lineOf)] : [];
    console.log([...lines, `${file}: ${violations.length} violations`].join("\n"));
    if (violations.length > 0) process.exitCode = 1;
  }
} else {
  const { seed = randomInt(1e9), hours, rule, app } = options;
  let listed = 0;
  const list = (own: number, violation: Violation): boolean => {
    console.log(`seed ${own}  ${lineOf(violation)}`);
    return ++listed > 0;
  };
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()];
  const { failure, ...found } = await search({
    seed,
    hours,
    rule,
    app,
    passOver: options.all ? list : undefined,
  });
  const [seconds, { user, system }] = [(performance.now() - startedAt) / 1000, process.cpuUsage(cpu)];
  const speed = Math.round((found.hours * 3600) / seconds);
  console.error(
    `${seconds.toFixed(1)} s, or ${speed} times real time; ${((user + system) / 1e6).toFixed(1)} s of CPU`,
  );
  if (failure) {
    const { story, violation } = await shrink(failure);
    console.log([`Seed ${story.seed} fails. In short:`, ...tell(story), lineOf(violation)].join("\n"));
    if (options.save) await writeFile(options.save, `${JSON.stringify(story, null, 2)}\n`);
  }
  const verdict = failure ? "a violation" : listed > 0 ? `${listed} violations` : "no violation";
  console.log(
    `Seed ${seed}, ${found.hours} hours: ${found.faults} faults, ${found.changes} changes of a count, ${verdict}; digest ${found.digest}`,
  );
  process.exitCode = Number(failure !== undefined || listed > 0);
}
