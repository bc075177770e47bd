import type { KubeEvent } from "../kube/events.ts";
import { labelOf } from "../model/plan.ts";
import type { Assessment } from "../model/reading.ts";
import { EVENT_REASONS, type EventReason } from "../model/reasons.ts";
import { conditionOf, type ScaledObject } from "../model/scaled-object.ts";
import type { ScaledObjectStatus } from "../model/schemas/scaled-object.ts";
import { figure } from "../model/text.ts";
import { describeCaveat, valueInWords } from "../policy/object/words.ts";
import { describeFailures } from "../policy/object/status.ts";

/** An Event to be recorded on a ScaledObject. */
export interface ObjectEvent {
  reason: EventReason;
  note: string;
  /** A record of something that upbeat did. */
  isAction?: boolean;
  wallMs?: number;
}

export type EventSubject = Pick<ScaledObject, "namespace" | "name" | "uid">;
export type SubjectType = Record<"apiVersion" | "kind", string>;

export function eventOn(
  { namespace, name, uid }: EventSubject,
  event: ObjectEvent,
  type: SubjectType = { apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject" },
): KubeEvent {
  const regarding = { ...type, namespace, name, uid };
  return { regarding, type: EVENT_REASONS[event.reason].type, ...event };
}

export function statusEvents(before: ScaledObjectStatus, after: ScaledObjectStatus): ObjectEvent[] {
  const events: ObjectEvent[] = [];
  const [wasReady, ready] = [conditionOf(before, "Ready"), conditionOf(after, "Ready")];
  const failedCheck = (reason = ""): boolean =>
    ["ScaledObjectCheckFailed", "ErrorGettingCurrentReplicas"].includes(reason);
  if (failedCheck(ready?.reason)) {
    if (ready?.message !== wasReady?.message)
      events.push({ reason: "ScaledObjectCheckFailed", note: ready?.message ?? "" });
  } else if (ready && (!wasReady || failedCheck(wasReady.reason))) {
    events.push({ reason: "ScaledObjectReady", note: "ScaledObject is ready for scaling" });
  }
  const switches = [
    ["Paused", "ScaledObjectPaused", "ScaledObjectUnpaused"],
    ["Fallback", "ScaledObjectFallbackActivated", "ScaledObjectFallbackDeactivated"],
  ] as const;
  for (const [type, on, off] of switches) {
    const { status, message = "" } = conditionOf(after, type) ?? {};
    if ((status === "True") === (conditionOf(before, type)?.status === "True")) continue;
    events.push({ reason: status === "True" ? on : off, note: message, isAction: true });
  }
  return events;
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

/** The values behind a change of count, such as `spec.triggers[0] (prometheus) = 37.5 (target 10, active)`. */
export function describeValues({ triggers, composite }: Assessment): string {
  const values = triggers.map(({ plan, outcome, metrics = [], active, fallingBack, pushed }) => {
    if (fallingBack || pushed)
      return `${labelOf(plan)} ${pushed ? "pushed an activation" : "is in fallback"}`;
    if (outcome.kind !== "value") return `${labelOf(plan)} has no value`;
    const targets = metrics.map(({ target }) => figure(target)).join(" and ");
    // Under a formula, a trigger's own target and activity play no part.
    const own = composite
      ? ""
      : ` (target ${targets}, ${active ? "active" : active === false ? "inactive" : "activity unknown"})`;
    return `${labelOf(plan)} ${valueInWords(outcome.sample.values.join(" and "), outcome)}${own}`;
  });
  if (composite?.kind === "value") values.push(`formula = ${composite.value}`);
  return values.join(", ") || "it has only cpu or memory triggers";
}
