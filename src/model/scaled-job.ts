import type { Snapshot } from "./object.ts";
import type { TriggerPlan } from "./plan.ts";
import type { ScaledObject } from "./scaled-object.ts";
import type { ScaledJobSpec, ScaledJobStatus } from "./schemas/scaled-job.ts";

export const SCALED_JOB = { apiVersion: "keda.sh/v1alpha1", kind: "ScaledJob" } as const;

/** On each Job and its pods. */
export const JOB_OWNER_LABEL = "scaledjob.keda.sh/name";
/** KEDA deletes a Job on which this is not the ScaledJob's generation. */
export const GENERATION_ANNOTATION = "scaledjob.keda.sh/generation";
/** The digest of the `jobTargetRef` that a Job was made from, or was allowed to outlast. */
export const TEMPLATE_ANNOTATION = "upbeat.sh/job-template";

export type JobStrategy =
  { name: "default" | "accurate" | "eager" } | { name: "custom"; deduction: number; runningShare: number };

/** A valid ScaledJob spec with every default filled in. */
export interface JobPlan {
  jobSpec: ScaledJobSpec["jobTargetRef"];
  envSourceContainerName: string | undefined;
  pollingIntervalMs: number;
  /** Never above `maxJobs`. */
  minJobs: number;
  maxJobs: number;
  historyLimits: Record<JobEnd, number>;
  rollout: "immediate" | "gradual";
  propagation: "Background" | "Foreground";
  strategy: JobStrategy;
  combine: "max" | "min" | "avg" | "sum";
  pendingPodConditions: readonly string[];
  triggers: readonly TriggerPlan[];
}

type Common = "deleting" | "labels" | "annotations" | "finalizers" | "problem" | "warning" | "pausedAtWallMs";

export interface ScaledJob extends Snapshot, Pick<ScaledObject, Common> {
  paused: boolean;
  /** Absent when the spec is invalid; `problem` then says why. */
  plan: JobPlan | undefined;
  /** A digest of `jobTargetRef`. */
  template: string;
  status: ScaledJobStatus;
}

export type JobEnd = "Complete" | "Failed";

export interface Job {
  name: string;
  uid: string;
  ownerUid: string | undefined;
  deleting: boolean;
  /** Undefined while it is unfinished. */
  end: JobEnd | undefined;
  endedAtWallMs: number;
  /** Its two annotations. A Job that KEDA made has no `template`. */
  generation: number;
  template: string | undefined;
}

export interface JobPod {
  /** `namespace/name` of its Job. */
  job: string;
  /** Running or Succeeded. */
  started: boolean;
  /** The types of those that are True. */
  conditions: readonly string[];
}
