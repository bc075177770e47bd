import { PROBLEM_CODES, type ProblemCode, type Severity } from "./problem-codes.ts";

/** Something wrong with a manifest. The message says what, and the remedy. */
export interface Problem {
  severity: Severity;
  /** Absent for one that `codeOf` tells by its place. */
  code?: ProblemCode;
  /** Where, such as `["metadata", "threshold"]` within a trigger. */
  path: readonly (string | number)[];
  message: string;
}

export type Path = Problem["path"];

/** Shared, because most of the plans that are kept have no problem. */
export const NO_PROBLEMS: readonly Problem[] = Object.freeze([]);

export function error(path: Path, message: string): Problem {
  return { severity: "error", path, message };
}

/** A problem with a code of its own, which gives its severity. */
export function notice(code: ProblemCode, path: Path, message: string): Problem {
  return { severity: PROBLEM_CODES[code].severity, code, path, message };
}

/** The path must start at the object's root. */
export function codeOf({ code, severity, path: [, field, within, key] }: Problem): ProblemCode {
  if (code) return code;
  if (field !== "triggers") return within === "scalingModifiers" ? "invalid-formula" : "invalid-field";
  if (severity !== "error") return "doubtful-trigger";
  return key === "type" ? "unsupported-trigger" : "invalid-trigger";
}

export function isError({ severity }: Problem): boolean {
  return severity === "error";
}

export function asWarning(problem: Problem): Problem {
  return { ...problem, code: codeOf(problem), severity: "warning" };
}

/** Such as `spec.triggers[0].metadata.threshold` or `metadata.annotations["upbeat.sh/x"]`. */
export function describePath(path: Path): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[\w-]{1,100}$/.test(step) ? `.${step}` : `[${JSON.stringify(step.slice(0, 100))}]`;
  });
  return steps.join("").replace(/^\./, "");
}

/** The message, to follow the path. A scaler's starts with its key, which the path has just said. */
export function describeFault({ path, message }: Problem): string {
  const key = `${path.at(-1)} `;
  return message.startsWith(key) ? message.slice(key.length) : message;
}

/** One line that names the field, the fault and the remedy. */
export function describeProblem(problem: Problem): string {
  return problem.path.length > 0
    ? `${describePath(problem.path)}: ${describeFault(problem)}`
    : problem.message;
}

/** The errors on one line and the warnings on another, as a status and an Event give them. */
export function describeProblems(
  problems: readonly Problem[],
): Record<"problem" | "warning", string | undefined> {
  const describe = (severity: Problem["severity"]): string | undefined =>
    problems
      .filter((problem) => problem.severity === severity)
      .map(describeProblem)
      .join("; ") || undefined;
  return { problem: describe("error"), warning: describe("warning") };
}
