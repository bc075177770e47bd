import type { ProblemCode } from "../../model/problem-codes.ts";
import type { Path, Problem } from "../../model/problem.ts";
import type { ScaledJobSpec } from "../../model/schemas/scaled-job.ts";
import type { ScaledObjectSpec } from "../../model/schemas/scaled-object.ts";
import type { Trigger } from "../triggers.ts";

/** A ScaledObject or ScaledJob that the last release or KEDA runs now. It need not be valid any more. */
export type Stored = {
  annotations?: Readonly<Record<string, string>> | undefined;
  /** What its review found. */
  problems: readonly Problem[];
} & ({ kind: "ScaledObject"; spec: ScaledObjectSpec } | { kind: "ScaledJob"; spec: ScaledJobSpec });

export const CHANGE_CODES = ["needs-edit", "changed", "differs-from-keda"] as const satisfies ProblemCode[];

/** One way in which an object that nobody edits will behave differently. */
export interface Change {
  code: (typeof CHANGE_CODES)[number];
  /** What happens now, and the edit. It is the same for every object, so that a report can say it once. */
  message: string;
  /** The fields of an object that it concerns. */
  find(object: Stored): Path[];
}

const changeOf =
  (code: Change["code"]) =>
  (message: string, find: Change["find"]): Change => ({ code, message, find });
export const needsEdit = changeOf("needs-edit");
export const changed = changeOf("changed");
export const differs = changeOf("differs-from-keda");

export type Metadata = Readonly<Record<string, string | undefined>>;

export function reachesZero(object: Stored): boolean {
  return (
    object.kind === "ScaledObject" && (object.spec.idleReplicaCount ?? object.spec.minReplicaCount ?? 0) === 0
  );
}

/** Finds the triggers whose type matches in whole, and for which `holds`. */
export function triggers(
  types: string,
  holds: (metadata: Metadata, object: Stored, trigger: Trigger) => unknown = () => true,
): Change["find"] {
  const pattern = new RegExp(`^(${types})$`);
  return (object) =>
    object.spec.triggers.flatMap((trigger, index) =>
      pattern.test(trigger.type) && holds(trigger.metadata ?? {}, object, trigger)
        ? [["spec", "triggers", index]]
        : [],
    );
}

export function scaledJobs(field: Path, holds: (spec: ScaledJobSpec) => unknown): Change["find"] {
  return ({ kind, spec }) => (kind === "ScaledJob" && holds(spec) ? [["spec", ...field]] : []);
}

export function scaledObjects(
  field: Path,
  holds: (spec: ScaledObjectSpec, object: Stored) => unknown,
): Change["find"] {
  return (object) =>
    object.kind === "ScaledObject" && holds(object.spec, object) ? [["spec", ...field]] : [];
}

export function annotations(keys: readonly string[], holds: (text: string) => boolean): Change["find"] {
  return (object) =>
    keys.flatMap((key) => {
      const text = object.annotations?.[key];
      return text !== undefined && holds(text) ? [["metadata", "annotations", key]] : [];
    });
}
