import { Option, type Command } from "commander";
import { parsed, withHistoryFlags } from "../replay/command.ts";
import { CHOICES, type TuneFlags } from "./flags.ts";

function share(text: string): number {
  const percent = Number(text.replace(/%$/, ""));
  if (!(percent >= 10 && percent <= 1000)) throw new Error("give a share from 10% to 1000%, such as 120%");
  return percent / 100;
}

function minorVersion(text: string): number {
  const [, minor] = /^v?1\.(\d+)(?:[.+-].*)?$/.exec(text) ?? [];
  if (minor === undefined) throw new Error("give a version such as 1.33");
  return Number(minor);
}

export function defineTune(command: Command): void {
  command
    .description("Search a ScaledObject's history for settings that cost less or fall short less often.")
    .argument("<file>", "a manifest, - for standard input, or a folder whose objects are to be ranked")
    .addOption(
      parsed(
        "--spend <percent>",
        "find the least shortage for this share of the present replica-hours",
        share,
      ),
    )
    .addOption(
      new Option("--choice <name>", "the one to show a diff for; default: same-cost, or else cheaper")
        .choices(Object.keys(CHOICES))
        .conflicts("spend"),
    )
    .option("--write", "apply the diff to the file")
    .option("--timezone <zone>", "the IANA zone by whose clocks the load recurs, for a schedule", "UTC")
    .option("--no-schedule", "propose no ScalingSchedule")
    .addOption(parsed("--kubernetes <version>", "leave out settings that this version lacks", minorVersion));
  withHistoryFlags(command, "14d").action(async (file: string, flags: TuneFlags) => {
    await (await import("./index.ts")).runTune(file, flags);
  });
}
