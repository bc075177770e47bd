import type { Command } from "commander";
import { format, resolveConfig } from "prettier";
import { createProgram } from "../../src/cli/program.ts";
import { SERVE_FLAGS, spellFlag, type Flag } from "../../src/app/flags.ts";
import { FINDING_KINDS } from "../../src/explain/findings.ts";
import { JOB_CONDITION_REASONS, JOB_EVENT_REASONS } from "../../src/model/job-reasons.ts";
import { PROBLEM_CODES } from "../../src/model/problem-codes.ts";
import { CONDITION_REASONS, EVENT_REASONS } from "../../src/model/reasons.ts";
import { SCALERS, type Field, type Fields } from "../../src/scalers/index.ts";
import {
  KEDA_METRICS,
  METRICS,
  OBJECT_METRICS,
  type MetricDefinition,
} from "../../src/telemetry/catalogue.ts";
import { LIMITS } from "./limits.ts";

export const REFERENCE_PATH = "docs/reference.md";

const code = (text: string): string => `\`${text}\``;

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

function flagRow([name, { value, help, initial }]: [string, Flag<unknown>]): string[] {
  const hasDefault = typeof initial === "string" || typeof initial === "number";
  return [
    code(`${spellFlag(name).flag} ${value}`),
    hasDefault ? code(`${initial}`) : "",
    help.replaceAll("*", "\\*"),
  ];
}

function commandTable(command: Command): string {
  const help = command.createHelp();
  return table(
    [code(`upbeat ${command.name()}`), "Meaning"],
    [
      ...command.registeredArguments.map((one) => [code(one.name().toUpperCase()), one.description]),
      ...command.options.map((option) => [code(option.flags), help.optionDescription(option)]),
    ],
  );
}

function findingTable(): string {
  const rows = Object.entries(FINDING_KINDS).map(([kind, { mend, title }]) => [
    code(kind),
    mend ? "warning" : "note",
    title,
  ]);
  return table(["Kind", "Severity", "Meaning"], rows);
}

function fieldRow([key, field]: [string, Field]): string[] {
  const { aliases = [], oneOf, kind, required, description } = field;
  const initial = field.default === undefined ? "" : code(field.default);
  return [
    [key, ...aliases].map(code).join(", "),
    oneOf?.map(code).join(", ") ?? kind,
    required ? "required" : initial,
    description,
  ];
}

function keysOf(type: string, fields: Fields): string {
  const first = SCALERS.find((scaler) => scaler.fields === fields)?.type;
  if (first !== type) return `The same keys as [${first}](#${first}).`;
  return table(["Key", "Kind", "Default", "Meaning"], Object.entries(fields).map(fieldRow));
}

function metricTable(metrics: readonly MetricDefinition[]): string {
  const rows = metrics.map(({ name, type, labels, help }) => [code(name), type, labels.join(", "), help]);
  return table(["Metric", "Type", "Labels", "Meaning"], rows);
}

function conditionTable(types: Record<string, Record<string, { status: string; meaning: string }>>): string {
  const rows = Object.entries(types).flatMap(([type, reasons]) =>
    Object.entries(reasons).map(([reason, { status, meaning }]) => [type, status, code(reason), meaning]),
  );
  return table(["Type", "Status", "Reason", "Meaning"], rows);
}

function eventTable(reasons: Record<string, { type: string; meaning: string }>): string {
  const rows = Object.entries(reasons).map(([reason, { type, meaning }]) => [code(reason), type, meaning]);
  return table(["Reason", "Type", "Meaning"], rows);
}

/** The reference page, made from the lists that the code itself runs on. */
export async function referencePage(): Promise<string> {
  const metrics: MetricDefinition[] = [
    ...Object.values(METRICS),
    ...Object.values(OBJECT_METRICS),
    ...Object.values(KEDA_METRICS),
  ];
  const blocks = [
    "# Reference",
    "`npm run generate` writes this page from the code. `kubectl explain scaledobject.spec` describes the fields of the custom resources.",
    "## Flags of `upbeat serve`",
    "Each flag also reads a variable, as `--secure-port` reads `UPBEAT_SECURE_PORT`. For a repeatable flag, separate the variable's values with commas, or with spaces for `--cluster-target`. `POD_NAME` names the replica.",
    table(["Flag", "Default", "Meaning"], Object.entries(SERVE_FLAGS).map(flagRow)),
    "## Other commands",
    ...createProgram()
      .commands.filter((command) => command.name() !== "serve")
      .map(commandTable),
    "## Codes of `upbeat check`",
    "An error makes the exit code 1, and so does a warning under `--strict`. A fault that a stored object already runs with may be a warning under an error's code.",
    table(
      ["Code", "Severity", "Meaning"],
      Object.entries(PROBLEM_CODES).map(([name, { severity, meaning }]) => [code(name), severity, meaning]),
    ),
    "## Findings of `upbeat status`",
    "A warning makes the exit code 1.",
    findingTable(),
    "## Trigger metadata",
    "Values are strings, and are trimmed; an empty one counts as absent. A `target` is a number of at least 0.001, a `duration` is like `1m30s` or whole milliseconds, a `list` is `a,b`, and a `map` is `k=v,k=v`.",
    ...SCALERS.flatMap(({ type, fields }) => [`### ${type}`, keysOf(type, fields)]),
    "## Conditions",
    conditionTable(CONDITION_REASONS),
    "Of a ScaledJob:",
    conditionTable(JOB_CONDITION_REASONS),
    "## Events",
    "Events are reported as `keda-operator`, so that existing filters match. At most 20 a second are sent, changes of count first, and the same complaint is not repeated within 5 minutes.",
    eventTable(EVENT_REASONS),
    "A ScaledJob has those about triggers, and these:",
    eventTable(JOB_EVENT_REASONS),
    "## Metrics",
    "Every replica serves these on `/metrics`, beside Node's own `process_` and `nodejs_` metrics.",
    metricTable(metrics.filter(({ name }) => name.startsWith("upbeat_"))),
    "The leader serves KEDA's names too, unless it only observes. The two `keda_webhook_` counters are on the replica that took the request.",
    metricTable(metrics.filter(({ name }) => name.startsWith("keda_"))),
    "## Limits",
    table(["What", "Limit", "Past it"], LIMITS),
  ];
  return format(blocks.join("\n\n"), { ...(await resolveConfig(REFERENCE_PATH)), parser: "markdown" });
}
