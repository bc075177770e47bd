// The Events that follow from a change of status, and from readings.

import type { Condition } from "../model/object.ts";
import { labelOf } from "../model/plan.ts";
import type { Assessment } from "../model/reading.ts";
import type { ObjectEvent } from "../model/reasons.ts";
import { conditionOf } from "../model/scaled-object.ts";
import { describeCaveat, describeFailures } from "./object/words.ts";

/** The Events for a condition that begins or ceases to hold. */
export interface ConditionEvent {
  type: string;
  holds?: (condition: Condition) => boolean;
  begins: ObjectEvent["reason"];
  ends?: ObjectEvent["reason"];
  /** Whether another message is another beginning. */
  repeats?: boolean;
  isAction?: boolean;
}

type Status = { conditions?: Condition[] | undefined };

/** The stored status keeps a new leader from telling anything twice. */
export function conditionEvents(
  rules: readonly ConditionEvent[],
  before: Status,
  after: Status,
): ObjectEvent[] {
  return rules.flatMap(
    ({ type, holds = ({ status }) => status === "True", begins, ends, repeats, isAction }) => {
      const [old, fresh] = [conditionOf(before, type), conditionOf(after, type)];
      const [held, holdsNow] = [old, fresh].map((condition) => condition !== undefined && holds(condition));
      const reason = holdsNow ? begins : ends;
      const isNew = held !== holdsNow || (holdsNow && repeats && old?.message !== fresh?.message);
      return reason && isNew ? { reason, note: fresh?.message ?? "", ...(isAction && { isAction }) } : [];
    },
  );
}

/** What is amiss with the readings now. */
export function readingEvents(assessment: Assessment): ObjectEvent[] {
  const failures = describeFailures(assessment);
  const events: ObjectEvent[] = [];
  if (failures)
    events.push({
      reason: assessment.composite ? "KEDAMetricSourceFailed" : "KEDAScalerFailed",
      note: failures,
    });
  for (const { plan, outcome } of assessment.triggers) {
    const note = outcome.kind === "value" && describeCaveat(outcome.sample);
    if (!note) continue;
    const reason = outcome.sample.caveat === "empty" ? "EmptyResult" : "PartialResult";
    events.push({ reason, note: `${labelOf(plan)}: ${note}` });
  }
  return events;
}
