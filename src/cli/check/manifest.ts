import { PROBLEM_CODES, type ProblemCode } from "../../model/problem-codes.ts";
import type { Path, Problem } from "../../model/problem.ts";
import { fieldsOf, valueAt } from "../../net/json.ts";

export interface Place {
  file?: string;
  line?: number;
  column?: number;
}

export type Mapping = Record<string, unknown>;

/** A Kubernetes object from a file or a cluster. Nothing about its shape has been checked. */
export interface Manifest {
  value: Mapping;
  /** It is in a cluster already. */
  stored: boolean;
  /** A kustomization lists its file as a patch. */
  isPatch?: boolean;
  /** Where the field is or, if it is absent, the nearest one around it. */
  locate(path: Path): Place;
}

export interface LocatedProblem extends Place {
  severity: Problem["severity"];
  code: ProblemCode;
  /** Such as `ScaledObject shop/web`. */
  object?: string;
  field?: string;
  message: string;
}

/** A problem of the input itself, outside any object. */
export function inputProblem(code: ProblemCode, place: Place, message: string): LocatedProblem {
  return { ...place, severity: PROBLEM_CODES[code].severity, code, message };
}

export function textAt(value: unknown, ...path: string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === "string" && found !== "" ? found : undefined;
}

/** Empty where there is none. */
export function mappingAt(value: unknown, ...path: string[]): Mapping {
  return fieldsOf(valueAt(value, ...path));
}

export function titleOf({ value }: Manifest): string {
  const name = [textAt(value, "metadata", "namespace"), textAt(value, "metadata", "name")].filter(Boolean);
  return `${textAt(value, "kind") ?? ""} ${name.join("/")}`.trim().slice(0, 400);
}
