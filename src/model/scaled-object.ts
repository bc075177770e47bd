import type { Condition, Snapshot } from "./object.ts";
import type { Intent, Plan } from "./plan.ts";
import type { ScaledObjectStatus } from "./schemas/scaled-object.ts";
import type { TargetReference } from "./workload.ts";

export const SCALED_OBJECT = { apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject" } as const;

/** On an object that restores its count on deletion: the workload that `status.originalReplicaCount` is of. */
export const ORIGINAL_TARGET_ANNOTATION = "upbeat.sh/original-target";

/** What follows from the spec alone, worked out once per generation. */
export interface FromSpec {
  /** Known even when the spec is invalid, since a pause and a restore still need it. */
  target: TargetReference;
  hpaName: string;
  restoresOnDelete: boolean;
  /** Absent when the spec is invalid; `problem` then says why. */
  plan: Plan | undefined;
  problem: string | undefined;
  warning: string | undefined;
}

export interface ScaledObject extends Snapshot, FromSpec {
  createdAtWallMs: number;
  deleting: boolean;
  labels: Readonly<Record<string, string>>;
  annotations: Readonly<Record<string, string>>;
  finalizers: readonly string[];
  intent: Intent;
  /** Its present pause, of any kind, has been asked for since this time, or longer. */
  pausedAtWallMs: number | undefined;
  status: ScaledObjectStatus;
}

export function conditionOf(
  { conditions }: Pick<ScaledObjectStatus, "conditions">,
  type: string,
): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/** Under `paused` or a readable `paused-replicas`, nothing is queried and there is no HPA. */
export function isFullyPaused({ intent }: ScaledObject): boolean {
  return intent.pausedBy.length > 0;
}

/** The version of an object whose metrics its HPA is being given. Until then, an earlier one gives no value. */
export interface Edit {
  uid: string;
  createdAtWallMs: number;
  generation: number;
  until: number;
}
