import type { Absence, Sample } from "../model/result.ts";
import { withPatience } from "../net/deadline.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { ReadContext, Surroundings } from "./types.ts";

/** A verdict that stays the same is kept for 2, 4, 8… polls, and at last for this many. */
export const MOST_POLLS_PER_VERDICT = 32;
/** The witnesses are given up before the query's deadline, so that a slow one makes no failure of a result. */
const SHARE_OF_DEADLINE = 0.8;

export const ACCEPT_EMPTY = 'if empty means 0, set ignoreNullValues: "true"';

export type EmptyRule = Surroundings["emptyResult"];

export type Verdict = Omit<Absence, "keptFor" | "pollsLeft">;

export const IGNORE_NULL_VALUES = {
  kind: "boolean",
  description: "Count an empty or NaN result as 0, or as an error. If absent, --empty-result decides.",
} as const;

/** An explicit `ignoreNullValues` outranks the process's flag. */
export function emptyRule(
  ignoreNullValues: boolean | undefined,
  { emptyResult }: Pick<Surroundings, "emptyResult">,
): EmptyRule {
  return ignoreNullValues === undefined ? emptyResult : ignoreNullValues ? "zero" : "error";
}

export interface Inquiry {
  /** The value that stands in for an empty result. */
  standIn: number;
  signal: AbortSignal;
  timeoutMs: number;
  /** When the query that gave the empty result began, by `performance.now()`. */
  startedAt: number;
  askWitnesses(signal: AbortSignal): Promise<Verdict>;
}

/**
 * The sample for an empty result under the rule `hold`. The verdict travels in the sample, so the source keeps
 * nothing, and a new leader goes on where the old one stopped.
 */
export async function witnessed(inquiry: Inquiry, context: ReadContext | undefined): Promise<Sample> {
  const { previous, thorough = true } = context ?? {};
  const empty = { values: [inquiry.standIn], caveat: "empty" } as const;
  if (!thorough) return { ...empty, absence: { kind: "unchecked", keptFor: 0, pollsLeft: 0 } };
  const before = previous?.absence;
  const sampleOf = (verdict: Verdict, keptFor: number, pollsLeft: number): Sample => ({
    ...empty,
    absence: { ...verdict, keptFor, pollsLeft },
    ...(verdict.lowerBound && { lowerBound: verdict.lowerBound }),
  });
  if (before && before.pollsLeft > 0) return sampleOf(before, before.keptFor, before.pollsLeft - 1);
  const verdict = await verdictOf(inquiry);
  const keptFor = before?.kind === verdict.kind ? Math.min(2 * before.keptFor, MOST_POLLS_PER_VERDICT) : 2;
  return sampleOf(verdict, keptFor, keptFor - 1);
}

function verdictOf(inquiry: Inquiry): Promise<Verdict> {
  const leftMs = inquiry.startedAt + inquiry.timeoutMs * SHARE_OF_DEADLINE - performance.now();
  return withPatience(Math.max(1, leftMs), inquiry.signal, (patience) =>
    inquiry.askWitnesses(patience),
  ).catch((error) => unknown(`the check of its cause failed (${messageOf(error)})`));
}

export function unknown(cause: string, remedy?: string): Verdict {
  return { kind: "unknown", lowerBound: blind(cause, remedy) };
}

export function blind(cause: string, remedy?: string): string {
  return `the result is empty, and ${cause}; ${remedy ? `${remedy}, or ` : ""}${ACCEPT_EMPTY}`;
}
