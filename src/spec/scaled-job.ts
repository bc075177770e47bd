import type { Planned } from "../model/plan.ts";
import { error, isError, notice, type Problem } from "../model/problem.ts";
import type { JobPlan } from "../model/scaled-job.ts";
import type { ScaledJobSpec } from "../model/schemas/scaled-job.ts";
import { quoted } from "../model/text.ts";
import { strayAnnotations } from "./annotations.ts";
import { INTENT_ANNOTATIONS, intentProblems, readIntent } from "./intent.ts";
import { planStrategy } from "./job-strategy.ts";
import { jobFieldProblems } from "./job-template.ts";
import { atLeast, DEFAULTS, longNameProblems } from "./scaled-object.ts";
import { isResourceTrigger, planTriggers, type Trigger } from "./triggers.ts";

const DEFAULT_HISTORY_LIMIT = 100;
const POD_SPEC = ["spec", "jobTargetRef", "template", "spec"];
const LEAST = {
  pollingInterval: 1,
  minReplicaCount: 0,
  maxReplicaCount: 1,
  successfulJobsHistoryLimit: 0,
  failedJobsHistoryLimit: 0,
} as const;

export interface ScaledJobInput {
  name: string;
  namespace: string;
  spec: ScaledJobSpec;
  annotations?: Readonly<Record<string, string>> | undefined;
}

/** The CRD checks the lower bounds too, but KEDA's older CRDs do not. */
function countProblems(spec: ScaledJobSpec): Problem[] {
  const problems = Object.entries(LEAST).flatMap(([field, least]) =>
    atLeast(least, spec[field as keyof typeof LEAST], field),
  );
  const { minReplicaCount: min = 0, maxReplicaCount: max = Infinity } = spec;
  const message = `${min} is above maxReplicaCount, so ${max} is used; lower it, or raise maxReplicaCount`;
  return min > max
    ? [...problems, notice("unreachable-count", ["spec", "minReplicaCount"], message)]
    : problems;
}

function templateProblems({ jobTargetRef, envSourceContainerName: source }: ScaledJobSpec): Problem[] {
  const { containers = [], restartPolicy } = jobTargetRef?.template?.spec ?? {};
  if (containers.length === 0) return [error([...POD_SPEC, "containers"], "is required; add a container")];
  const problems: Problem[] = [];
  if (restartPolicy && restartPolicy !== "Never" && restartPolicy !== "OnFailure") {
    const message = `${quoted(restartPolicy)} is not allowed in a Job; use Never or OnFailure`;
    problems.push(error([...POD_SPEC, "restartPolicy"], message));
  }
  if (source && !containers.some(({ name }) => name === source)) {
    const message = `the template has no container ${quoted(source)}; correct the name`;
    problems.push(error(["spec", "envSourceContainerName"], message));
  }
  return problems;
}

function triggerProblems(trigger: Trigger, index: number): Problem[] {
  const path = ["spec", "triggers", index];
  if (isResourceTrigger(trigger))
    return [error([...path, "type"], `${trigger.type} cannot start Jobs; use a trigger that counts work`)];
  if (trigger.metricType) return [error([...path, "metricType"], "has no meaning for Jobs; remove it")];
  return trigger.useCachedMetrics
    ? [notice("no-effect", [...path, "useCachedMetrics"], "has no effect on a ScaledJob; remove it")]
    : [];
}

export function planScaledJob({ name, namespace, spec }: ScaledJobInput): Planned<JobPlan> {
  const given = spec.triggers ?? [];
  const problems = [
    ...longNameProblems(name),
    ...countProblems(spec),
    ...templateProblems(spec),
    ...jobFieldProblems(spec.jobTargetRef),
    ...given.flatMap(triggerProblems),
  ];
  const { minReplicaCount: min = 0, maxReplicaCount = Math.max(min, DEFAULTS.maxReplicaCount) } = spec;
  // A Job ends by itself, so no trigger has to keep it alive.
  const context = { namespace, objectName: name, underFormula: false, reachesZero: false };
  const rollout = spec.rolloutStrategy || spec.rollout?.strategy;
  const triggers = given.map((trigger) => ({ ...trigger, metricType: undefined, useCachedMetrics: false }));
  const plan: JobPlan = {
    jobSpec: spec.jobTargetRef,
    envSourceContainerName: spec.envSourceContainerName || undefined,
    pollingIntervalMs: (spec.pollingInterval ?? DEFAULTS.pollingInterval) * 1000,
    minJobs: Math.min(min, maxReplicaCount),
    maxJobs: maxReplicaCount,
    historyLimits: {
      Complete: spec.successfulJobsHistoryLimit ?? DEFAULT_HISTORY_LIMIT,
      Failed: spec.failedJobsHistoryLimit ?? DEFAULT_HISTORY_LIMIT,
    },
    rollout: rollout === "immediate" || rollout === "default" ? "immediate" : "gradual",
    propagation: spec.rollout?.propagationPolicy === "foreground" ? "Foreground" : "Background",
    strategy: planStrategy(spec, problems),
    combine: spec.scalingStrategy?.multipleScalersCalculation || "max",
    pendingPodConditions: spec.scalingStrategy?.pendingPodConditions ?? [],
    // cpu and memory would only add complaints about the metricType that they may not have here.
    triggers: given.some(isResourceTrigger) ? [] : planTriggers(triggers, context, problems),
  };
  if (spec.rolloutStrategy)
    problems.push(
      notice("outdated-field", ["spec", "rolloutStrategy"], "is outdated; move it to rollout.strategy"),
    );
  return { plan: problems.some(isError) ? undefined : plan, problems };
}

export function isJobPaused(annotations: ScaledJobInput["annotations"]): boolean {
  return readIntent(annotations).pausedBy.includes(INTENT_ANNOTATIONS.paused);
}

/** Annotations that will not do what their author probably meant. */
export function jobAnnotationProblems(annotations: ScaledJobInput["annotations"] = {}): Problem[] {
  const { paused, ...others } = INTENT_ANNOTATIONS;
  const ignored = Object.values(others).filter((key) => key in annotations);
  return [
    ...intentProblems(annotations).filter(({ path }) => path.at(-1) === paused),
    ...strayAnnotations("ScaledJob", annotations),
    ...ignored.map((key) =>
      notice(
        "doubtful-annotation",
        ["metadata", "annotations", key],
        `has no effect on a ScaledJob; to pause one, use ${paused}`,
      ),
    ),
  ];
}

/** The plan, with everything that a manifest's author should hear. */
export function reviewScaledJob(manifest: ScaledJobInput): Planned<JobPlan> {
  const { plan, problems } = planScaledJob(manifest);
  return { plan, problems: [...problems, ...jobAnnotationProblems(manifest.annotations)] };
}
