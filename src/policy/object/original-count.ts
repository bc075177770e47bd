// `status.originalReplicaCount`: the count that a target had when its object got it, for a restore on deletion.

import { KEDA_FINALIZER } from "../../model/object.ts";
import {
  conditionOf,
  isFullyPaused,
  ORIGINAL_TARGET_ANNOTATION,
  type ScaledObject,
} from "../../model/scaled-object.ts";
import { plain } from "../../model/text.ts";
import { workloadKey, type LooseReference } from "../../model/workload.ts";
import { foreignHpa, hpaOnTarget, isStray, rivalHpa } from "../claims/refusals.ts";
import type { ObjectState } from "./state.ts";
import type { Write } from "./writes.ts";

export interface OriginalCount {
  /** The target that the stored count belongs to. */
  storedFor: string | undefined;
  /** It outlasts a change of target, so that a mistyped name does not cost the count. */
  noted: { target: string; replicas: number } | undefined;
}

export const NO_ORIGINAL: OriginalCount = { storedFor: undefined, noted: undefined };

/** Such as `apps/deployment/web`. */
const nameOf = (target: LooseReference): string => workloadKey("", target).replace(/^\/+/, "");

export function originalAfter(before: OriginalCount, state: ObjectState): OriginalCount {
  const stored = state.object.status.originalReplicaCount;
  if (stored !== undefined && isRetargeted(before, state)) return before;
  const target = nameOf(state.object.target);
  const replicas =
    stored ?? notedCount(before, state.object) ?? (hasTarget(state) ? state.target?.replicas : undefined);
  return { storedFor: target, noted: replicas === undefined ? before.noted : { target, replicas } };
}

export function notedCount({ noted }: OriginalCount, { target }: ScaledObject): number | undefined {
  return noted?.target === nameOf(target) ? noted.replicas : undefined;
}

/** What must be stored before anything scales the target, so that any leader can restore the right count. */
export function originalCountWrite(original: OriginalCount, state: ObjectState): Write | undefined {
  const { object } = state;
  const { originalReplicaCount: stored, ...status } = object.status;
  if (stored !== undefined && isRetargeted(original, state)) return { kind: "status", status };
  const { restoresOnDelete: restores, annotations, finalizers } = object;
  const target = restores ? nameOf(object.target) : undefined;
  if (restores !== finalizers.includes(KEDA_FINALIZER) || annotations[ORIGINAL_TARGET_ANNOTATION] !== target)
    return {
      ...finalizerWrite(object, restores),
      annotations: { [ORIGINAL_TARGET_ANNOTATION]: target ?? null },
    };
  const replicas =
    restores && stored === undefined && hasTarget(state) ? notedCount(original, object) : undefined;
  return replicas === undefined
    ? undefined
    : { kind: "status", status: { ...status, originalReplicaCount: replicas } };
}

export function finalizerWrite({ finalizers }: ScaledObject, present: boolean): Write & { kind: "metadata" } {
  const others = finalizers.filter((finalizer) => finalizer !== KEDA_FINALIZER);
  return { kind: "metadata", finalizers: present ? [...others, KEDA_FINALIZER] : others };
}

/** The count to leave behind on deletion. There is none if it was another target's, or another HPA scales this one. */
export function countToRestore(original: OriginalCount, state: ObjectState): number | undefined {
  const { object, facts, target } = state;
  // No HPA wakes a workload from zero.
  const handedOver = target && target.replicas > 0 && foreignHpa(object, facts);
  const applies = object.restoresOnDelete && !isRetargeted(original, state) && !handedOver;
  return applies ? object.status.originalReplicaCount : undefined;
}

/** While another autoscaler has the target, its count is not yet the one to keep. */
function hasTarget(state: ObjectState): boolean {
  const { object, facts, target } = state;
  if (!target || (state.state === "refused" && state.cause === "rival")) return false;
  if (!foreignHpa(object, facts) || hpaOnTarget(object, facts)) return true;
  return !isFullyPaused(object) && rivalHpa(object, facts) === undefined;
}

/** Whether the stored count is of another target than the one that the object names now. */
function isRetargeted({ storedFor }: OriginalCount, { object, facts, ownHpas }: ObjectState): boolean {
  const named = nameOf(object.target);
  const known = storedFor ?? object.annotations[ORIGINAL_TARGET_ANNOTATION];
  if (known !== undefined) return known !== named;
  // Format version 2 has the target at the end of the Paused message, until the status is next written.
  const { message = "" } = conditionOf(object.status, "Paused") ?? {};
  if (message.endsWith(")") && !message.endsWith(plain(` (${named})`))) return true;
  const proxied = facts.proxies.get(object.key)?.spec.targetRef;
  return (proxied !== undefined && nameOf(proxied) !== named) || ownHpas.some((hpa) => isStray(hpa, object));
}
