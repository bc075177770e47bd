import type { FallbackPlan, Plan, Planned } from "../model/plan.ts";
import { error, isError, NO_PROBLEMS, notice, type Path, type Problem } from "../model/problem.ts";
import type { ScaledObjectSpec } from "../model/schemas/scaled-object.ts";
import { quoted } from "../model/text.ts";
import type { TargetReference } from "../model/workload.ts";
import type { Claim } from "../policy/claims/rivals.ts";
import { HPA_CONFIG, planBehavior } from "./behavior.ts";
import { planModifiers, usesModifiers } from "./modifiers.ts";
import { isResourceTrigger, planTriggers } from "./triggers.ts";

export const DEFAULTS = {
  pollingInterval: 30,
  cooldownPeriod: 300,
  initialCooldownPeriod: 0,
  minReplicaCount: 0,
  maxReplicaCount: 100,
} as const;

/** The longest label value. The HPA's metric selector carries the object's name in one. */
export const MAX_NAME_LENGTH = 63;

/** Of one object. They end up in a status, an Event and a reply to kubectl. */
export const MAX_PROBLEMS = 50;

const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export interface ScaledObjectInput {
  name: string;
  namespace: string;
  spec: ScaledObjectSpec;
}

export function isObjectName(name: string): boolean {
  return OBJECT_NAME.test(name);
}

/** The target with its defaults, also of an object that has no plan. */
export function targetOf({ scaleTargetRef: given }: ScaledObjectSpec): TargetReference {
  const [apiVersion, kind] = [given?.apiVersion || "apps/v1", given?.kind || "Deployment"];
  // KEDA and the HPA controller find these two by group alone, so a version that is gone, such as v1beta2, works.
  const anyVersion = /^apps\/[^/]*$/.test(apiVersion) && (kind === "Deployment" || kind === "StatefulSet");
  return { apiVersion: anyVersion ? "apps/v1" : apiVersion, kind, name: given?.name ?? "" };
}

/** The name of the HPA, also of an object that has no plan. */
export function hpaNameOf(name: string, spec: ScaledObjectSpec): string {
  return spec.advanced?.horizontalPodAutoscalerConfig?.name || `keda-hpa-${name}`;
}

export function longNameProblems(name: string): Problem[] {
  const message = `has ${name.length} characters, but must fit in a label; shorten it to ${MAX_NAME_LENGTH}`;
  return name.length > MAX_NAME_LENGTH ? [error(["metadata", "name"], message)] : [];
}

function nameProblems({ name, spec }: ScaledObjectInput): Problem[] {
  const problems = longNameProblems(name);
  const hpaName = spec.advanced?.horizontalPodAutoscalerConfig?.name;
  if (hpaName && !isObjectName(hpaName)) {
    const message = `${quoted(hpaName)} cannot name an HPA; use lower-case letters, digits, "-" and "."`;
    problems.push(error([...HPA_CONFIG, "name"], message));
  }
  const { apiVersion, name: targetName } = targetOf(spec);
  if (!targetName) {
    problems.push(error(["spec", "scaleTargetRef", "name"], "is required; name the workload to scale"));
  }
  if (apiVersion.split("/").length > 2) {
    const message = `${quoted(apiVersion)} is not an API version; write one such as apps/v1`;
    problems.push(error(["spec", "scaleTargetRef", "apiVersion"], message));
  }
  return problems;
}

export function atLeast(least: number, value: number | undefined, ...path: Path): Problem[] {
  if (value === undefined || value >= least) return [];
  return [error(["spec", ...path], `${value} is too low; make it at least ${least}`)];
}

/** The CRD checks the lower bounds too, but KEDA's older CRDs do not. */
function countProblems(spec: ScaledObjectSpec): Problem[] {
  const { minReplicaCount: min, idleReplicaCount: idle } = spec;
  const max = spec.maxReplicaCount ?? DEFAULTS.maxReplicaCount;
  const problems = [
    ...atLeast(1, spec.pollingInterval, "pollingInterval"),
    ...atLeast(0, spec.cooldownPeriod, "cooldownPeriod"),
    ...atLeast(0, spec.initialCooldownPeriod, "initialCooldownPeriod"),
    ...atLeast(0, min, "minReplicaCount"),
    ...atLeast(1, max, "maxReplicaCount"),
    ...atLeast(0, idle, "idleReplicaCount"),
    ...atLeast(0, spec.fallback?.failureThreshold, "fallback", "failureThreshold"),
    ...atLeast(0, spec.fallback?.replicas, "fallback", "replicas"),
  ];
  if (min !== undefined && min > max) {
    const message = `${min} is above maxReplicaCount (${max}); lower it, or raise maxReplicaCount`;
    problems.push(error(["spec", "minReplicaCount"], message));
  }
  // As in KEDA, an explicit minimum of 0 counts as 1 here, and an absent one as 0.
  if (idle !== undefined && idle >= (min === undefined ? 0 : Math.max(1, min))) {
    const message = `${idle} is not below minReplicaCount (${min ?? "not set"}); remove it, or raise minReplicaCount`;
    problems.push(error(["spec", "idleReplicaCount"], message));
  }
  return problems;
}

/** Whether the object has a metric that upbeat serves, and that can therefore fail. */
export function servesMetrics(spec: ScaledObjectSpec): boolean {
  return usesModifiers(spec) || !(spec.triggers ?? []).every(isResourceTrigger);
}

function planFallback(spec: ScaledObjectSpec, problems: Problem[]): FallbackPlan | undefined {
  if (!spec.fallback) return undefined;
  const { failureThreshold, replicas, behavior } = spec.fallback;
  if (behavior === "scalingModifiers" && !usesModifiers(spec)) {
    const message = "scalingModifiers needs advanced.scalingModifiers.formula; add one, or use static";
    problems.push(error(["spec", "fallback", "behavior"], message));
  }
  return servesMetrics(spec) ? { failureThreshold, replicas, behavior: behavior || "static" } : undefined;
}

function mostPressing(problems: Problem[]): Problem[] {
  if (problems.length <= MAX_PROBLEMS) return problems;
  const shown = problems.toSorted((a, b) => Number(isError(b)) - Number(isError(a))).slice(0, MAX_PROBLEMS);
  const message = `has ${problems.length - MAX_PROBLEMS} more problems; mend these to see them`;
  return [...shown, notice("more-problems", ["spec"], message)];
}

/** Refuses only what cannot run. The further rules for a new manifest are in `reviewScaledObject`. */
export function planScaledObject(object: ScaledObjectInput): Planned {
  const { name, namespace, spec } = object;
  const problems = [...nameProblems(object), ...countProblems(spec)];
  const reachesZero = (spec.idleReplicaCount ?? spec.minReplicaCount ?? DEFAULTS.minReplicaCount) === 0;
  const context = { namespace, objectName: name, underFormula: usesModifiers(spec), reachesZero };
  const plan: Plan = {
    target: targetOf(spec),
    envSourceContainerName: spec.scaleTargetRef?.envSourceContainerName || undefined,
    pollingIntervalMs: (spec.pollingInterval ?? DEFAULTS.pollingInterval) * 1000,
    cooldownMs: (spec.cooldownPeriod ?? DEFAULTS.cooldownPeriod) * 1000,
    initialCooldownMs: (spec.initialCooldownPeriod ?? DEFAULTS.initialCooldownPeriod) * 1000,
    minReplicas: spec.minReplicaCount ?? DEFAULTS.minReplicaCount,
    maxReplicas: spec.maxReplicaCount ?? DEFAULTS.maxReplicaCount,
    idleReplicas: spec.idleReplicaCount,
    behavior: planBehavior(spec.advanced?.horizontalPodAutoscalerConfig?.behavior, problems),
    fallback: planFallback(spec, problems),
    modifiers: planModifiers(spec, problems),
    triggers: planTriggers(spec.triggers ?? [], context, problems),
  };
  return {
    plan: problems.some(isError) ? undefined : plan,
    problems: problems.length === 0 ? NO_PROBLEMS : mostPressing(problems),
  };
}

export function claimOf({ namespace, name, spec }: ScaledObjectInput): Claim {
  return { namespace, name, target: targetOf(spec), hpaName: hpaNameOf(name, spec) };
}
