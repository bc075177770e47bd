// Reading a JSON reply. A part that is absent is an error, and never 0 or an empty list.
import type { Sample } from "../../model/result.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { valueAt } from "../../net/json.ts";
import type { EmptyRule } from "../empty.ts";

export function listAt(document: unknown, ...path: string[]): unknown[] {
  const list = valueAt(document, ...path);
  if (Array.isArray(list)) return list as unknown[];
  badReply(`the reply has no list ${path.join(".")}`.trim() + "; check the address");
}

/** For a list that an API leaves out when it is empty. */
export function itemsAt(document: unknown, ...path: string[]): unknown[] {
  return (valueAt(document, ...path) ?? undefined) === undefined ? [] : listAt(document, ...path);
}

export function numberAt(document: unknown, ...path: string[]): number {
  const value = valueAt(document, ...path);
  if (typeof value === "number" && Number.isFinite(value)) return value;
  badReply(`the reply has no number at ${path.join(".")}`);
}

/** A value that leaves something out. `why` is a clause with the cause and its remedy. */
export function atLeast(value: number, why: string): Sample {
  return { values: [value], caveat: "partial", lowerBound: why };
}

/** The one value of a query. Of several, no single one stands for all, so the highest may only raise the count. */
export function soleValue(values: readonly number[], remedy: string): Sample {
  const highest = values.reduce((most, value) => Math.max(most, value));
  return values.length === 1
    ? { values: [highest] }
    : atLeast(highest, `the query gives ${values.length} values; ${remedy}`);
}

/** For a result with no number, at a source that cannot show why. `why` is a clause with the remedy. */
export function emptySample(rule: EmptyRule, why: string): Sample {
  if (rule === "error") throw new SourceError("empty", why);
  return { values: [0], caveat: "empty", ...(rule === "hold" && { lowerBound: why }) };
}
