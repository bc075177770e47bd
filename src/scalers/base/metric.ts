import type { Description, ExternalMetric } from "../../model/plan.ts";
import type { Problem } from "../../model/problem.ts";
import { errorIf } from "../fields.ts";
import type { ParseContext } from "../types.ts";

/** Describes a trigger that has no target of its own. The HPA sees only the formula's. */
export const UNUSED_TARGET = 1;

/** Named as KEDA names it, so that an HPA stays as it is. */
export function metricOf(name: string, target = UNUSED_TARGET): ExternalMetric {
  return { name: name.replace(/[/.:%()]/g, "-"), target };
}

export function described(
  name: string,
  target: number | undefined,
  activationThreshold: number,
): Description {
  return { kind: "external", metric: metricOf(name, target), activationThreshold };
}

/** For a target that may be absent, or 0, only under a formula. */
export function targetProblems(key: string, target: number | undefined, context: ParseContext): Problem[] {
  const message = "is required and must be above 0, unless scalingModifiers has a formula";
  return errorIf(target === undefined && !context.underFormula, key, message);
}

/** For a target with a default, which a written 0 leaves absent. */
export function zeroTargetProblems(key: string, target: number | undefined): Problem[] {
  return errorIf(target === undefined, key, "must be above 0; raise it, or remove it");
}
