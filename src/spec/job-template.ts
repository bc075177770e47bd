// The CRD keeps jobTargetRef as it is written, so its fields are checked here.

import { misspellingOf } from "../lang/spelling.ts";
import { error, notice, type Path, type Problem } from "../model/problem.ts";
import { quoted } from "../model/text.ts";
import JOB_FIELDS from "./job-fields.json" with { type: "json" };

/** The deepest field of a Job is 15 levels down, counting lists. */
export const MAX_TEMPLATE_DEPTH = 32;
/** Each costs a search for the field that was meant. */
const MAX_UNKNOWN_FIELDS = 20;
const ROOT = ["spec", "jobTargetRef"];
const TYPES: Readonly<Record<string, Readonly<Record<string, string>>>> = JOB_FIELDS;

export function isTooDeep(value: unknown, room = MAX_TEMPLATE_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1));
}

/** A name that is like no other may be a newer Kubernetes' field, so the cluster has the last word on it. */
function unknownField(key: string, known: readonly string[], path: Path): Problem {
  const meant = misspellingOf(key, known);
  const fault = `${quoted(key)} is not a field here`;
  if (meant) return notice("unknown-field", path, `${fault}; did you mean ${meant}?`);
  const remedy = "check its indentation, or remove it";
  return notice(
    "unknown-job-field",
    path,
    `${fault}, so no Job starts unless your Kubernetes is newer; ${remedy}`,
  );
}

export function jobFieldProblems(jobSpec: unknown): Problem[] {
  if (isTooDeep(jobSpec))
    return [error(ROOT, `is nested over ${MAX_TEMPLATE_DEPTH} levels deep; flatten it`)];
  const problems: Problem[] = [];
  const walk = (value: unknown, type: string, path: Path): void => {
    const fields = TYPES[type];
    if (!fields || typeof value !== "object" || value === null) return;
    if (Array.isArray(value)) return value.forEach((item, at) => walk(item, type, [...path, at]));
    for (const [key, inner] of Object.entries(value)) {
      if (Object.hasOwn(fields, key)) walk(inner, fields[key] ?? "", [...path, key]);
      else if (problems.length < MAX_UNKNOWN_FIELDS)
        problems.push(unknownField(key, Object.keys(fields), [...path, key]));
    }
  };
  walk(jobSpec, "JobSpec", ROOT);
  return problems;
}
