// Readings in the words of Events, conditions and `explain`.

import { labelOf } from "../../model/plan.ts";
import type { Assessment, TriggerOutcome, TriggerReading } from "../../model/reading.ts";
import type { Sample } from "../../model/result.ts";
import { figure } from "../../model/text.ts";
import { lowerBoundOf } from "./assess.ts";
import { triggerName } from "./demand.ts";

/** A condition names the field to mend. A screen uses `triggerName` throughout. */
const fieldOf = ({ plan }: TriggerReading): string => labelOf(plan);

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

/** Names each trigger that has no value, and why. */
export function describeFailures({ triggers, composite }: Assessment, nameOf = fieldOf): string | undefined {
  const failures = triggers.flatMap((trigger) =>
    trigger.outcome.kind === "failed" ? `${nameOf(trigger)}: ${trigger.outcome.message}` : [],
  );
  if (composite?.kind === "failed")
    failures.push(`spec.advanced.scalingModifiers.formula: ${composite.message}`);
  return failures.join("; ") || undefined;
}

/** Names each trigger that gives only a lower bound, with the cause and the remedy. */
export function describeLowerBounds({ triggers }: Assessment, nameOf = fieldOf): string | undefined {
  const bounds = triggers.filter(lowerBoundOf);
  return bounds.map((trigger) => `${nameOf(trigger)}: ${lowerBoundOf(trigger)}`).join("; ") || undefined;
}

/** The values behind a change of count, such as `s0-prometheus = 37.5 (target 10, active)`. */
export function describeValues({ triggers, composite }: Assessment): string {
  const values = triggers.map((trigger) => {
    const { outcome, metrics = [], active, fallingBack, pushed } = trigger;
    if (fallingBack || pushed)
      return `${triggerName(trigger)} ${pushed ? "pushed an activation" : "is in fallback"}`;
    if (outcome.kind !== "value") return `${triggerName(trigger)} has no value`;
    const targets = metrics.map(({ target }) => figure(target)).join(" and ");
    // Under a formula, a trigger's own target and activity play no part.
    const own = composite
      ? ""
      : ` (target ${targets}, ${active ? "active" : active === false ? "inactive" : "activity unknown"})`;
    return `${triggerName(trigger)} ${valueInWords(outcome.sample.values.map(figure).join(" and "), outcome)}${own}`;
  });
  if (composite?.kind === "value") values.push(`formula = ${figure(composite.value)}`);
  return values.join(", ") || "it has only cpu or memory triggers";
}
