import type { Plan } from "../model/plan.ts";
import { asWarning, error, notice, type Problem } from "../model/problem.ts";
import { strayAnnotations } from "./annotations.ts";
import { HPA_CONFIG } from "./behavior.ts";
import { intentProblems } from "./intent.ts";
import {
  hpaNameOf,
  MAX_NAME_LENGTH,
  planScaledObject,
  servesMetrics,
  targetOf,
  type ScaledObjectInput,
} from "./scaled-object.ts";
import { isResourceTrigger } from "./triggers.ts";

export interface ScaledObjectManifest extends ScaledObjectInput {
  annotations?: Readonly<Record<string, string>> | undefined;
}

export interface Review {
  /** Present if the object could run, even where a problem refuses the manifest. */
  plan: Plan | undefined;
  problems: readonly Problem[];
}

/** Mistakes that KEDA's webhook refuses, although an object that is already stored runs in spite of them. */
function entryProblems({ name, spec }: ScaledObjectInput): Problem[] {
  const problems: Problem[] = [];
  if (name.length <= MAX_NAME_LENGTH && hpaNameOf(name, spec).length > MAX_NAME_LENGTH) {
    const message = `the HPA's name would be over ${MAX_NAME_LENGTH} characters long; set a shorter one here`;
    problems.push(error([...HPA_CONFIG, "name"], message));
  }
  if (!spec.triggers?.length || !spec.triggers.every(isResourceTrigger)) return problems;
  if (spec.fallback && !servesMetrics(spec)) {
    problems.push(error(["spec", "fallback"], "has no effect on cpu and memory triggers; remove it"));
  }
  if (!spec.minReplicaCount) {
    const { apiVersion, kind } = targetOf(spec);
    const isBuiltIn = apiVersion === "apps/v1" && ["Deployment", "StatefulSet"].includes(kind);
    const message = "cpu and memory alone cannot scale to zero; set it to 1 or more, or add another trigger";
    const path = ["spec", "minReplicaCount"];
    problems.push(isBuiltIn ? error(path, message) : notice("unreachable-count", path, message));
  }
  return problems;
}

function advice({ spec }: ScaledObjectInput): Problem[] {
  const neverIdle = (spec.minReplicaCount ?? 0) > 0 && spec.idleReplicaCount === undefined;
  if (!neverIdle || spec.cooldownPeriod === undefined) return [];
  const message =
    "has no effect, since this workload never goes idle; to slow a scale-down, set the HPA's behavior.scaleDown";
  return [notice("unused-cooldown", ["spec", "cooldownPeriod"], message)];
}

export function annotationProblems(annotations: ScaledObjectManifest["annotations"]): Problem[] {
  return [...intentProblems(annotations), ...strayAnnotations("ScaledObject", annotations)];
}

/**
 * The plan, with everything that a manifest's author should hear. A mistake that the `stored` object already
 * runs with is only a warning, so that it does not stand in the way of other edits.
 */
export function reviewScaledObject(manifest: ScaledObjectManifest, stored?: ScaledObjectInput): Review {
  const { plan, problems } = planScaledObject(manifest);
  const inherited = new Set(stored && entryProblems(stored).map(({ message }) => message));
  return {
    plan,
    problems: [
      ...problems,
      ...entryProblems(manifest).map((found) => (inherited.has(found.message) ? asWarning(found) : found)),
      ...advice(manifest),
      ...annotationProblems(manifest.annotations),
    ],
  };
}
