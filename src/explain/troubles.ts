import { labelOf } from "../model/plan.ts";
import type { Assessment } from "../model/reading.ts";
import { conditionOf, type ScaledObject } from "../model/scaled-object.ts";
import { cut } from "../model/text.ts";
import { demandOf } from "../policy/object/outlook.ts";
import type { Reasons } from "../policy/object/reasons.ts";
import type { Stopped } from "../policy/object/state.ts";
import { describeCaveat } from "../policy/object/words.ts";
import type { Finding, FindingKind } from "./findings.ts";
import { upperBound } from "./windows.ts";

/** Keeps the answer for a fleet that fails as one to a few megabytes. */
export const MAX_FINDING_LENGTH = 600;

export type Remark = [kind: FindingKind, message: string, cause?: string];

export function findingsAbout(
  { namespace, name }: Pick<ScaledObject, "namespace" | "name">,
  remarks: readonly Remark[],
): Finding[] {
  return remarks.map(([kind, whole, cause]) => {
    const message = cut(whole, MAX_FINDING_LENGTH);
    return { kind, namespace, name, message, ...(cause && { cause: cut(cause, MAX_FINDING_LENGTH) }) };
  });
}

/** What is amiss with one object. While upbeat observes, the status and the HPA are another's work and say nothing of it. */
export function troublesOf(
  object: ScaledObject,
  state: Stopped | Reasons,
  observing: boolean,
  shortfall?: string,
): Finding[] {
  if (state.state === "notRun" || state.state === "deleting") return [];
  if (state.state === "refused") return findingsAbout(object, [["refused", state.message]]);
  const remarks =
    state.state === "running" ? readingRemarks(state.assessment, observing, state.target.replicas > 0) : [];
  const { pause } = object.intent;
  const ready = conditionOf(object.status, "Ready");
  if (pause.kind === "unreadable") remarks.push(["refused", pause.message]);
  // Only the leader learns that kube-apiserver turns a write down.
  else if (!observing && ready?.reason === "ScaledObjectCheckFailed")
    remarks.push(["refused", ready.message ?? ""]);

  if (state.state === "starting" && observing)
    remarks.push(["unchecked", "its target has not been read yet"]);
  const capacity: Remark[] = shortfall ? [["capacity", shortfall]] : [];
  if (state.state !== "running" || observing) return findingsAbout(object, [...capacity, ...remarks]);
  const { hpa, plan, target } = state;
  const { status, reason } = hpa?.scalingActive ?? {};
  if (remarks.length === 0 && status === "False" && reason !== "ScalingDisabled")
    remarks.push(["hpaFailing", `${reason}; kubectl describe hpa ${hpa?.name} says more`]);
  const asked = target.replicas === plan.maxReplicas ? (demandOf(state).asked ?? 0) : 0;
  if (asked > plan.maxReplicas)
    remarks.push(["atMaximum", `its values ask for ${asked}, and ${upperBound(state)}`]);
  return findingsAbout(object, [...capacity, ...remarks]);
}

export function readingRemarks(
  { triggers, composite }: Assessment,
  observing: boolean,
  holdsCount = false,
): Remark[] {
  const remarks = triggers.flatMap(({ plan, outcome, fallingBack }): Remark[] => {
    const label = labelOf(plan);
    if (outcome.kind === "pending") return observing ? [["unchecked", `${label}: ${outcome.message}`]] : [];
    if (outcome.kind === "value") {
      const caveat = describeCaveat(outcome.sample);
      const kind = outcome.sample.lowerBound && holdsCount ? "held" : "doubtfulValue";
      return caveat ? [[kind, `${label}: ${caveat}`, caveat]] : [];
    }
    const kind =
      outcome.cause === "credentials" || outcome.cause === "unauthorized" ? "credentials" : "source";
    return [[kind, `${label}${fallingBack ? ", in fallback" : ""}: ${outcome.message}`, outcome.message]];
  });
  if (composite?.kind === "failed") remarks.push(["source", `the formula failed: ${composite.message}`]);
  return remarks;
}
