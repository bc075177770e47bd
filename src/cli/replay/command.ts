import { InvalidArgumentError, Option, type Command } from "commander";
import type { ReplayFlags } from "./flags.ts";
import { parseDuration, parseTime } from "./times.ts";

export function parsed(
  flags: string,
  help: string,
  parse: (text: string) => number,
  initial?: string,
): Option {
  const option = new Option(flags, help).argParser((text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message);
    }
  });
  return initial === undefined ? option : option.default(parse(initial), initial);
}

function period(text: string): number {
  const ms = parseDuration(text);
  if (ms < 1000 || ms > 3_600_000) throw new Error("give a time from 1s to 1h");
  return ms;
}

function count(text: string): number {
  if (!/^\d{1,6}$/.test(text)) throw new Error("give a whole number");
  return Number(text);
}

export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];
export const headerOption = (): Option =>
  new Option("--header <name: value>", "a header for --prometheus; may be repeated").argParser(repeated);
export const tokenOption = (): Option =>
  new Option("--token <token>", "a bearer token for --prometheus").env("UPBEAT_PROMETHEUS_TOKEN");
const choice = (flags: string, help: string, ...choices: string[]): Option =>
  new Option(flags, help).choices(choices).default(choices[0]);

export function withHistoryFlags(command: Command, from: string): Command {
  const now = Math.floor(Date.now() / 1000) * 1000;
  const time = (text: string): number => parseTime(text, now);
  return command
    .addOption(
      parsed("--from <time>", "how long ago, such as 7d, or a date such as 2026-03-01T08:00Z", time, from),
    )
    .addOption(parsed("--to <time>", "the end, in the same way", time, "now"))
    .option("--prometheus <url>", "the address to query in place of the manifest's")
    .addOption(headerOption())
    .addOption(tokenOption())
    .option("--name <name>", "the ScaledObject, if the file has several")
    .option(
      "--query <trigger=promql>",
      "a stand-in for a trigger, by its name, type or position; may be repeated",
      repeated,
    )
    .option(
      "--capacity <load>",
      "the load that a replica really carries, or TRIGGER=LOAD for each of several; default: the present threshold",
      repeated,
    )
    .addOption(parsed("--startup <duration>", "how long a new pod takes to be of use", parseDuration, "0s"))
    .addOption(parsed("--replicas <count>", "the count at the start; default: what the load asks for", count))
    .addOption(
      choice(
        "--gaps <meaning>",
        "what a time without data was: as a check of the scraped targets shows, a 0, or a failing query",
        "checked",
        "empty",
        "outage",
      ),
    )
    .addOption(choice("--early-scale-up <default>", "as the flag of upbeat serve", "on", "off"))
    .addOption(parsed("--hpa-period <duration>", "how often the HPA controller visits an HPA", period, "15s"))
    .addOption(
      parsed("--downscale-window <duration>", "the HPA controller's default window", parseDuration, "5m"),
    )
    .addOption(
      parsed("--step <duration>", "the time between samples; default: as often as upbeat queries", period),
    )
    .option("--html <file>", "also write a page with a chart that can be zoomed")
    .addOption(choice("-o, --output <format>", "the output format", "text", "json"));
}

export function defineReplay(command: Command): void {
  withHistoryFlags(command, "1d")
    .description(
      "Run a ScaledObject over Prometheus's history, with no cluster, and show what it would have done.",
    )
    .argument("<file>", "a manifest, or - for standard input")
    .argument("[other]", "a second manifest to compare it with, or schedules to try on it")
    .option("--set <field=value>", "compare with a copy that has this change; may be repeated", repeated)
    .action(async (file: string, other: string | undefined, flags: ReplayFlags) => {
      await (await import("./index.ts")).runReplay(file, other, flags);
    });
}
