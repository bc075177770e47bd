import { Option, type Command } from "commander";
import { headerOption, repeated, tokenOption } from "../replay/command.ts";
import type { CheckOptions } from "./index.ts";

export const CHECK_FORMATS = ["text", "json", "sarif", "github"] satisfies CheckOptions["output"][];

export function defineCheck(command: Command): void {
  command
    .description("Validate manifests by the rules that upbeat runs them by.")
    .argument("[files...]", "files, folders, or - for standard input")
    .option("--strict", "also fail on a warning, and when there is nothing to check")
    .option("--ignore <code>", "leave out the problems with this code; may be repeated", repeated)
    .option(
      "--exclude <pattern>",
      "leave out files and folders, as a line of .gitignore would; may be repeated",
      repeated,
    )
    .option("--query", "also run each query and show its value")
    .addOption(
      new Option(
        "--prometheus <url>",
        "as --query, with this address in place of the manifests' Prometheus",
      ).implies({ query: true }),
    )
    .addOption(headerOption())
    .addOption(tokenOption())
    .option("--cluster", "check the objects in the cluster instead of files")
    .option("-A, --all-namespaces", "with --cluster, look in every namespace")
    .action(async (files: string[], options: CheckOptions) => {
      process.exitCode = await (await import("./index.ts")).runCheck(files, options);
    });
}
