import { Command, InvalidArgumentError, Option } from "commander";
import { VERSION } from "../telemetry/version.ts";
import { CHECK_FORMATS, defineCheck } from "./check/command.ts";
import type { ClusterFlags } from "./cluster-flags.ts";
import { defineReplay } from "./replay/command.ts";
import { SERVE_FLAGS, spellFlag, type Flag, type ServeFlags } from "../app/flags.ts";
import { exitIfStoppedEarly } from "./serve/signals.ts";
import type { CompareFlags } from "./compare/index.ts";
import type { TopFlags } from "./top/index.ts";
import { defineTune } from "./tune/command.ts";

const ALL_NAMESPACES = "-A, --all-namespaces";

/** Each command's code is loaded only when it runs, so `serve` carries none of the others'. */
export function createProgram(): Command {
  const program = new Command("upbeat")
    .description("A Kubernetes autoscaler that runs KEDA's ScaledObjects from fresh, cached metrics.")
    .version(VERSION)
    .exitOverride()
    .addHelpText(
      "after",
      "\nExit codes: 0 all is well, 1 something needs mending, 2 the command could not run.",
    );

  const checkExamples = [
    "check --strict --exclude charts/ manifests/",
    "helm template . | upbeat check -",
    "check --cluster -A",
  ];
  defineCheck(clusterCommand(program, "check", checkExamples, CHECK_FORMATS));

  clusterCommand(program, "explain", ["explain orders -n shop --since 8h", "explain hpa/web -n shop -o json"])
    .description("Say why a workload has the count that it has.")
    .argument(
      "<name>",
      "the ScaledObject, ScaledJob or plain HPA, or KIND/NAME of it, its workload or its HPA",
    )
    .option(
      "--since <time>",
      "every change since then, such as 8h or 2030-03-01T03:00Z; default: the last 20",
    )
    .action(async (name: string, flags: ClusterFlags & { since?: string }) => {
      process.exitCode = await (await import("./explain/index.ts")).runExplain(name, flags);
    });

  clusterCommand(program, "top", ["top -n shop", "top -A -l team=checkout --watch"])
    .description("Show each object's count, load and state, with trouble first.")
    .option(ALL_NAMESPACES, "show objects of every namespace")
    .option("-l, --selector <labels>", "only objects with these labels, as in kubectl")
    .option("-w, --watch", "show it afresh every 5 s")
    .action(async (flags: TopFlags) => {
      process.exitCode = await (await import("./top/index.ts")).runTop(flags);
    });

  clusterCommand(program, "compare", ["compare", "compare -n shop --tolerance 1"])
    .description("Before a switch, compare upbeat's answers with prometheus-adapter's for every plain HPA.")
    .option(ALL_NAMESPACES, "compare the HPAs of every namespace (the default)")
    .option(
      "--tolerance <percent>",
      "how far a value may lie outside the range that the adapter gave",
      percent,
      5,
    )
    .action(async (flags: CompareFlags) => {
      process.exitCode = await (await import("./compare/index.ts")).runCompare(flags);
    });

  clusterCommand(program, "status", ["status", "status -n shop", "status -o json"])
    .description("Show the installation and the objects in trouble. Beside KEDA, this is the pre-flight.")
    .option(ALL_NAMESPACES, "list objects of every namespace (the default)")
    .action(async (flags: ClusterFlags) => {
      process.exitCode = await (await import("./status/index.ts")).runStatus(flags);
    });

  clusterCommand(program, "cleanup", ["cleanup", "cleanup -n autoscaling"])
    .description(
      "After an uninstall, remove what upbeat left: finalizers, Secrets, its Lease and APIServices.",
    )
    .action(async (flags: ClusterFlags) => {
      process.exitCode = await (await import("./cleanup/index.ts")).runCleanup(flags);
    });

  defineReplay(
    withExamples(program.command("replay"), [
      "replay orders.yaml --prometheus http://localhost:9090 --from 7d",
      "replay orders.yaml --from 7d --set threshold=50 --startup 90s --html orders.html",
    ]),
  );

  defineTune(
    withExamples(program.command("tune"), [
      "tune orders.yaml --prometheus http://localhost:9090 --startup 90s --html orders.html",
      "tune orders.yaml --startup 90s --spend 120% --write",
      "tune manifests/ --startup 90s",
    ]),
  );

  const serve = withExamples(program.command("serve"), [
    "serve --kubeconfig ~/.kube/config --log-level debug",
  ])
    .description("Run the autoscaler.")
    .action(async (flags: ServeFlags) => {
      exitIfStoppedEarly();
      await (await import("./serve/index.ts")).runServe(flags);
    });
  for (const [name, flag] of Object.entries(SERVE_FLAGS)) serve.addOption(toOption(name, flag));

  withExamples(program.command("demo"), ["demo", "demo --keep"])
    .description("Scale a Deployment from zero and back on a local control plane and a real Prometheus.")
    .option("--keep", "leave the cluster up to try things on")
    .action(async (options: { keep?: boolean }) => {
      process.exitCode = await (await import("../../dev/demo.ts")).runDemo(options);
    });
  return program;
}

function clusterCommand(
  program: Command,
  name: string,
  examples: string[],
  formats: readonly string[] = ["text", "json"],
): Command {
  return withExamples(program.command(name), examples)
    .option("--kubeconfig <file>", "the kubeconfig; default: KUBECONFIG or ~/.kube/config")
    .option("--context <name>", "the kubeconfig's context")
    .option("-n, --namespace <name>", "the namespace")
    .addOption(new Option("-o, --output <format>", "the output format").choices(formats).default("text"));
}

function withExamples(command: Command, examples: string[]): Command {
  const lines = examples.map((example) => `  ${example.includes("upbeat") ? example : `upbeat ${example}`}`);
  return command.addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}

function percent(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text) || Number(text) > 100)
    throw new InvalidArgumentError("give a number from 0 to 100");
  return Number(text);
}

function toOption(name: string, definition: Flag<unknown>): Option {
  const { flag, variable } = spellFlag(name);
  const { value, help, initial, preset } = definition;
  return new Option(preset ? `${flag} [${value}]` : `${flag} <${value}>`, help)
    .preset(preset)
    .env(variable)
    .default(initial, Array.isArray(initial) ? "none" : undefined)
    .argParser((text, previous) => {
      try {
        return definition.parse(text, previous);
      } catch (error) {
        throw new InvalidArgumentError((error as Error).message);
      }
    });
}
