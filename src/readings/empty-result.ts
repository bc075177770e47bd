import type { Sample } from "../model/result.ts";
import { blind } from "../scalers/empty.ts";

const UNCHECKED = "the result is empty, and upbeat has yet to find out why";
const VANISHED = blind(
  "the trigger had data that the source knows nothing of",
  "check the latest edit of its labels, and whether the source has lost its data",
);

/** Whether the trigger has had data whose end nothing explains. */
export function expectsDataAfter(expected: boolean, { absence }: Sample): boolean {
  if (!absence || absence.kind === "lost") return true;
  // A workload that rests may take its series with it.
  return absence.kind === "ended" || absence.kind === "unchecked" ? false : expected;
}

/**
 * An empty result as one trigger must take it. Others may share the query, but not the trigger's past, nor its
 * workload: `thorough` says whether that has a replica to lose.
 */
export function forTrigger(sample: Sample, thorough: boolean, expectsData: boolean): Sample {
  const { absence, caveat, lowerBound } = sample;
  if (!absence) return sample;
  if (!thorough) return lowerBound && caveat === "empty" ? { ...sample, lowerBound: undefined } : sample;
  if (absence.kind === "unchecked") return { ...sample, lowerBound: UNCHECKED };
  return absence.kind === "unseen" && expectsData ? { ...sample, lowerBound: VANISHED } : sample;
}
