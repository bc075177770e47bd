// The report as SARIF 2.1.0, and as GitHub Actions' workflow commands.

import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { PROBLEM_CODES } from "../../model/problem-codes.ts";
import { plain } from "../../model/text.ts";
import { VERSION } from "../../telemetry/version.ts";
import { STDIN_LABEL } from "./inputs.ts";
import type { LocatedProblem } from "./manifest.ts";
import { summaryOf, type Report } from "./report.ts";

const textOf = ({ object, field, message }: LocatedProblem): string =>
  plain([object, field, message].filter(Boolean).join(": "));

/** Both match files to a repository's by the path from the current folder. One outside it stays as it was given. */
function pathOf(file: string): string {
  const within = relative(".", file);
  return within.split(sep)[0] === ".." || isAbsolute(within) ? file : within.replaceAll(sep, "/") || ".";
}

function uriOf(file: string): string {
  if (file === STDIN_LABEL) return "stdin";
  const path = pathOf(file);
  return isAbsolute(path) ? pathToFileURL(path).href : path.split("/").map(encodeURIComponent).join("/");
}

function locationsOf({ file, line, column, object }: LocatedProblem): object[] {
  if (file === undefined && object === undefined) return [];
  const region = line ? { startLine: line, startColumn: column } : undefined;
  return [
    {
      physicalLocation: file === undefined ? undefined : { artifactLocation: { uri: uriOf(file) }, region },
      logicalLocations: object === undefined ? undefined : [{ fullyQualifiedName: object, kind: "resource" }],
    },
  ];
}

export function sarifOf({ problems }: Report): object {
  const rules = Object.entries(PROBLEM_CODES).map(([id, { severity, meaning }]) => ({
    id,
    shortDescription: { text: meaning },
    defaultConfiguration: { level: severity },
  }));
  const results = problems.map((problem) => ({
    ruleId: problem.code,
    level: problem.severity,
    message: { text: textOf(problem) },
    locations: locationsOf(problem),
  }));
  return {
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "upbeat", version: VERSION, rules } }, results }],
  };
}

function command(problem: LocatedProblem): string {
  const { file, line, column, code, severity } = problem;
  const place = file === undefined || file === STDIN_LABEL ? {} : { file: pathOf(file), line, col: column };
  const properties = Object.entries({ ...place, title: code })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${plain(`${value}`).replace(/[%:,]/g, encodeURIComponent)}`);
  const level = severity === "note" ? "notice" : severity;
  return `::${level} ${properties.join(",")}::${textOf(problem).replaceAll("%", "%25")}`;
}

export function githubCommands(report: Report): string {
  return [...report.problems.map(command), summaryOf(report)].join("\n");
}
