import { ALLOW_SOURCE_ANNOTATION } from "../model/plan.ts";
import { notice, type Problem } from "../model/problem.ts";
import { quoted } from "../model/text.ts";
import { EXCLUDED_LABELS } from "../policy/hpa/manifest.ts";
import { EXCLUDED_LABELS as EXCLUDED_JOB_LABELS } from "../policy/jobs/manifest.ts";
import { KEEP_REPLICAS_ANNOTATION } from "../policy/claims/replica-guard.ts";
import { OWNERSHIP_ANNOTATION, TRANSFER_ANNOTATION } from "../policy/claims/rivals.ts";
import { IGNORE_ANNOTATION, ignoreProblems } from "./ignoring.ts";
import { INTENT_ANNOTATIONS } from "./intent.ts";
import { misspellingOf } from "../lang/spelling.ts";

/** Of one object's annotations, of which a tenant may write thousands. */
const MAX_KEYS_EXAMINED = 200;

export const WORKLOAD_KINDS = ["Deployment", "StatefulSet", "Rollout"];

/** The annotations that users write, and the kinds on which each is read. */
const HOMES = new Map<string, readonly string[]>([
  // A ScaledJob has its own words for those of these that it ignores.
  ...Object.values(INTENT_ANNOTATIONS).map((key) => [key, ["ScaledObject", "ScaledJob"]] as const),
  [TRANSFER_ANNOTATION, ["ScaledObject"]],
  [OWNERSHIP_ANNOTATION, ["ScaledObject"]],
  [EXCLUDED_LABELS, ["ScaledObject"]],
  [EXCLUDED_JOB_LABELS, ["ScaledJob"]],
  [KEEP_REPLICAS_ANNOTATION, WORKLOAD_KINDS],
  [ALLOW_SOURCE_ANNOTATION, ["ClusterTriggerAuthentication"]],
  // It is read on every kind.
  [IGNORE_ANNOTATION, ["ScaledObject", "ScaledJob"]],
]);

const split = (key: string): [prefix: string, name: string] => {
  const at = key.lastIndexOf("/");
  return [key.slice(0, Math.max(0, at)), key.slice(at + 1)];
};
const BY_NAME = new Map([...HOMES.keys()].map((key) => [split(key)[1], key]));
const NAMES = [...BY_NAME.keys()];
const PREFIXES = [...new Set([...HOMES.keys()].map((key) => split(key)[0])), "keda.sh"];

function annotationMeant(key: string): string | undefined {
  const [prefix, given] = split(key);
  // The HPA says up and down where the pauses say out and in.
  const name = /^pause/i.test(given) ? given.replace(/up$/i, "out").replace(/down$/i, "in") : given;
  const meant = BY_NAME.get(misspellingOf(name, NAMES) ?? name);
  const isOurs = PREFIXES.includes(prefix) || /^(autoscal\w*\.)?(keda|upbeat)\.\w+$/.test(prefix);
  // Other tools have a `paused` of their own, with their prefix or with none.
  return isOurs || misspellingOf(prefix, PREFIXES) || (!prefix && meant?.includes("-")) ? meant : undefined;
}

function annotationFault(kind: string, key: string): string | undefined {
  const homes = HOMES.get(key);
  if (key === IGNORE_ANNOTATION) return undefined;
  if (homes)
    return homes.includes(kind) ? undefined : `has no effect on a ${kind}; put it on the ${homes[0]}`;
  const meant = annotationMeant(key);
  return meant && `${quoted(key)} is not an annotation that upbeat reads; did you mean ${meant}?`;
}

type Keyed = Readonly<Record<string, unknown>>;

/** Annotations that have no effect, because of their spelling or of where they stand. */
export function strayAnnotations(kind: string, annotations: Keyed = {}): Problem[] {
  const strays = Object.keys(annotations)
    .slice(0, MAX_KEYS_EXAMINED)
    .flatMap((key) => {
      const fault = annotationFault(kind, key);
      return fault ? notice("doubtful-annotation", ["metadata", "annotations", key], fault) : [];
    });
  return [...strays, ...ignoreProblems(annotations)];
}

/** A label that repeats an annotation may be there to select by. */
export function annotationsAsLabels(kind: string, labels: Keyed = {}, annotations: Keyed = {}): Problem[] {
  return [...HOMES]
    .filter(([key, homes]) => homes.includes(kind) && key in labels && !(key in annotations))
    .map(([key]) =>
      notice(
        "doubtful-annotation",
        ["metadata", "labels", key],
        "has no effect as a label; make it an annotation",
      ),
    );
}
