import type { Description, ExternalMetric } from "../../model/plan.ts";
import type { Problem } from "../../model/problem.ts";
import type { Sample } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { problemAt, type Fields } from "../fields.ts";
import { metricName } from "../settings.ts";
import type { Surroundings } from "../types.ts";

/** Named as KEDA names it, so that an HPA stays as it is. */
export function metricOf(name: string, target: number): ExternalMetric {
  return { name: metricName(name), target };
}

export function described(metric: ExternalMetric, activationThreshold: number): Description {
  return { kind: "external", metric, activationThreshold };
}

/** For a target with a default, which a written 0 leaves absent. */
export function zeroTargetProblems(key: string, target: number | undefined): Problem[] {
  return target === undefined ? [problemAt("error", key, "must be above 0; raise it, or remove it")] : [];
}

/** The keys of a trigger that can measure all the queues whose names match a pattern. */
export const PATTERN_FIELDS = {
  useRegex: { kind: "boolean", default: "false", description: "The name is a pattern." },
  operation: {
    kind: "string",
    oneOf: ["sum", "avg", "max"],
    default: "sum",
    description: "How the queues that match are combined.",
  },
  ignoreNullValues: {
    kind: "boolean",
    description: "Count a pattern that matches nothing as 0. If absent, --empty-result decides.",
  },
} as const satisfies Fields;

export type Operation = (typeof PATTERN_FIELDS.operation.oneOf)[number];

/** An average keeps its fraction: one message in two queues must still wake a workload. */
export function combine(operation: Operation, counts: readonly number[]): number {
  if (operation === "max") return counts.reduce((most, count) => Math.max(most, count), 0);
  const sum = counts.reduce((total, count) => total + count, 0);
  return operation === "avg" ? sum / counts.length : sum;
}

/** The broker has answered and lists no such queue, so there is no work, and nothing to hold a count for. */
export function takesNoMatchAsZero(ignoreNullValues: boolean | undefined, usual: Surroundings): boolean {
  return ignoreNullValues ?? usual.emptyResult !== "error";
}

export function noMatch(asZero: boolean): Sample {
  if (asZero) return { values: [0], caveat: "empty" };
  throw new SourceError("empty", 'the pattern matches nothing; correct it, or set ignoreNullValues: "true"');
}

/** A count that is absent is unknown, and never 0. */
export function countIn(text: unknown, name: string): number {
  if (typeof text === "string" && /^\d{1,15}$/.test(text)) return Number(text);
  throw new SourceError("badReply", `the reply has no count in ${name}`);
}
