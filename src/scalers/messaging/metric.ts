import type { Sample } from "../../model/result.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { flag, type Fields } from "../fields.ts";
import type { Surroundings } from "../types.ts";
import { sum } from "../../model/lists.ts";

/** The keys of a trigger that can measure all the queues whose names match a pattern. */
export const PATTERN_FIELDS = {
  useRegex: flag("The name is a pattern."),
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
  return operation === "avg" ? sum(counts) / counts.length : sum(counts);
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
  badReply(`the reply has no count in ${name}`);
}
