#!/usr/bin/env node
import { CommanderError } from "commander";
import { plain } from "../model/text.ts";
import { matchIpv6Certificates } from "../net/server-identity.ts";
import { tuneV8 } from "./serve/v8.ts";

// As in `upbeat status | head`: a reader that has had enough is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

if (process.argv[2] === "serve") tuneV8();
matchIpv6Certificates();

try {
  // Loaded after V8 is tuned, or it might already have doubled the young generation.
  const program = (await import("./program.ts")).createProgram();
  // The library adds the commands for completion, which only they and the list of commands need.
  if (!program.commands.some((command) => command.name() === process.argv[2]))
    (await import("@bomb.sh/tab/commander")).default(program, { completionCommandName: "completion" });
  // kubectl takes `-n=shop`, which Commander would read as the namespace "=shop".
  await program.parseAsync(process.argv.map((word) => word.replace(/^(-[a-z])=(?=.)/, "$1")));
} catch (error) {
  // Commander has already said what is wrong.
  if (!(error instanceof CommanderError))
    console.error(`upbeat: ${plain(error instanceof Error ? error.message : String(error))}`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
}
