// Feeds mutated inputs to each parser. `npm run fuzz` also caps the heap, so an input that swells ends the run.
import { createContext, Script } from "node:vm";
import { Command } from "commander";
import { Dice } from "../chaos/dice.ts";
import { count } from "../machine/command-line.ts";
import { mutate } from "./mutation.ts";
import { isRefusal, PARSERS, type Parser } from "./parsers.ts";

/** Far above any sound parser on a slow machine, and far below quadratic work on a long input. */
const CPU_CAP_MS = 2000;
const HANG_MS = 60_000;

const { seed, runs, only } = new Command("fuzz")
  .option("--seed <text>", "repeats a run", "1")
  .option("--runs <count>", "inputs for each parser", count, 2000)
  .option("--only <text>", "only the parsers whose name holds this", "")
  .parse()
  .opts<{ seed: string; runs: number; only: string }>();

// Only a script's timeout can stop code that never yields.
const watched = new Script("work()");
const context = createContext();

async function faultOf(parser: Parser, text: string, dice: Dice): Promise<string | undefined> {
  const before = process.cpuUsage();
  context.work = (): unknown => parser.parse(text, dice);
  try {
    await watched.runInContext(context, { timeout: HANG_MS });
  } catch (error) {
    if (!isRefusal(error)) return `threw ${String((error as Error).stack).slice(0, 600)}`;
  }
  const cpuMs = process.cpuUsage(before).user / 1000;
  return cpuMs > CPU_CAP_MS ? `took ${cpuMs.toFixed(0)} ms` : undefined;
}

for (const [name, parser] of Object.entries(PARSERS).filter(([one]) => one.includes(only))) {
  process.stdout.write(`${name}: `);
  const dice = new Dice(`${seed}/${name}`);
  let fault: string | undefined;
  for (let run = 1; run <= runs && !fault; run++) {
    const text = mutate(dice, parser.samples, parser.longest);
    fault = await faultOf(parser, text, dice);
    const shown = text.length > 300 ? `${text.slice(0, 200)}…${text.slice(-100)}` : text;
    fault &&= `input ${run} of seed ${seed}, ${text.length} characters, ${fault}\n  ${JSON.stringify(shown)}`;
  }
  console.log(fault ?? `${runs} inputs passed`);
  if (fault) process.exitCode = 1;
}
