import type { Plan } from "../../model/plan.ts";
import type { Problem } from "../../model/problem.ts";
import type { JobPlan } from "../../model/scaled-job.ts";
import type { SchedulePlan } from "../../model/schedule.ts";
import type { TriggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import type { ScaledObjectManifest } from "../../spec/review.ts";
import type { Manifest } from "./manifest.ts";

/** One of KEDA's objects, and what is known to be wrong with it. */
export interface Judged {
  manifest: Manifest;
  problems: Problem[];
  /** Of a ScaledObject that has the right shape. */
  object?: ScaledObjectManifest;
  plan?: Plan | undefined;
  /** Of a valid ScaledJob. */
  job?: JobPlan | undefined;
  /** Of an authentication object. */
  authentication?: TriggerAuthenticationSpec;
  /** Of a valid ScalingSchedule. */
  schedule?: { namespace: string; plan: SchedulePlan } | undefined;
}

export function triggersOf({ plan, job }: Judged): Plan["triggers"] {
  return (plan ?? job)?.triggers ?? [];
}
