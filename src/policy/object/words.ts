// Readings in the words of Events, conditions and `explain`.

import type { TriggerOutcome } from "../../model/reading.ts";
import type { Sample } from "../../model/result.ts";

const CAVEATS = {
  empty: "the query gave no series or NaN, which counts as 0",
  partial: "the result may be incomplete, and is used as it is",
};

/** What is doubtful about a value, if anything is. */
export function describeCaveat({ caveat, lowerBound }: Sample): string | undefined {
  return lowerBound ? `it can only raise the count, as ${lowerBound}` : caveat && CAVEATS[caveat];
}

/** Such as `= 37.5`, `is at least 37.5` or `is empty`. */
export function valueInWords(value: string, outcome: TriggerOutcome | undefined): string {
  const { caveat, lowerBound } = outcome?.kind === "value" ? outcome.sample : {};
  if (caveat === "empty" && value === "0") return "is empty";
  return `${lowerBound ? "is at least" : "="} ${value}`;
}
