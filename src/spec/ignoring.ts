import { isProblemCode, PROBLEM_CODES } from "../model/problem-codes.ts";
import { codeOf, notice, type Problem } from "../model/problem.ts";
import { quoted } from "../model/text.ts";
import { nearest } from "../scalers/fields.ts";

/** The codes of the problems that an object's author does not want to hear of, between commas. */
export const IGNORE_ANNOTATION = "upbeat.sh/ignore";

type Annotations = Readonly<Record<string, unknown>> | undefined;

export function codesIn(text: unknown): string[] {
  return typeof text === "string" ? text.split(/[\s,]+/).filter(Boolean) : [];
}

/** Undefined if every one is a code. */
export function explainUnknownCode(codes: readonly string[]): string | undefined {
  const unknown = codes.find((code) => !isProblemCode(code));
  if (unknown === undefined) return undefined;
  const guess = nearest(unknown, Object.keys(PROBLEM_CODES));
  const remedy = guess ? `did you mean ${guess}?` : "use one that upbeat check prints in square brackets";
  return `${quoted(unknown)} is not a problem's code; ${remedy}`;
}

export function ignoreProblems(annotations: Annotations): Problem[] {
  const fault = explainUnknownCode(codesIn(annotations?.[IGNORE_ANNOTATION]));
  return fault ? [notice("doubtful-annotation", ["metadata", "annotations", IGNORE_ANNOTATION], fault)] : [];
}

/** The annotation hides no error, since the object would still be refused. */
export function unsilenced(problems: readonly Problem[], annotations: Annotations): Problem[] {
  const codes = new Set(codesIn(annotations?.[IGNORE_ANNOTATION]));
  return problems.filter((problem) => problem.severity === "error" || !codes.has(codeOf(problem)));
}
