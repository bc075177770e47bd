import type { Resource } from "./object.ts";
import type { ScaleProxySpec, ScaleProxyStatus } from "./schemas/scale-proxy.ts";
export interface TargetReference {
  apiVersion: string;
  kind: string;
  name: string;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf("/");
  return { group: apiVersion.slice(0, Math.max(0, slash)), version: apiVersion.slice(slash + 1) };
}

/** As an HPA may write it. */
export type LooseReference = Omit<TargetReference, "apiVersion"> & { apiVersion?: string | undefined };

/** Equal for all spellings of one workload: the version and the kind's case play no part, and no group means `apps`. */
export function workloadKey(namespace: string, { apiVersion, kind, name }: LooseReference): string {
  return [namespace, splitApiVersion(apiVersion || "apps/v1").group, kind.toLowerCase(), name].join("/");
}

export function isSameWorkload(a: LooseReference, b: LooseReference): boolean {
  if (a.name !== b.name) return false;
  return (a.apiVersion === b.apiVersion && a.kind === b.kind) || workloadKey("", a) === workloadKey("", b);
}

export const SCALE_PROXY = { apiVersion: "upbeat.sh/v1alpha1", kind: "ScaleProxy" } as const;

export interface Kind extends Resource {
  /** As the server spells it. */
  kind: string;
  namespaced: boolean;
  hasScale: boolean;
  /** Whether its `/scale` is meant to give a selector, even if one object's is still empty. */
  declaresSelector: boolean;
  /** Where its objects keep `replicas` and `currentReplicas`, such as `.spec.replicas`. */
  paths?: { spec: string; status: string } | undefined;
}

export interface Counts {
  /** `spec.replicas`. */
  replicas: number;
  /** `status.replicas`. */
  currentReplicas: number;
  /** For a kind that is read through `/scale`, which does not tell, the same as `currentReplicas`. */
  readyReplicas: number;
  /** While fewer are ready than it should have: since when no more have become so. */
  shortSince?: number | undefined;
}

export interface Target extends Counts {
  kind: Kind;
  /** Undefined for a cluster-scoped kind. */
  namespace: string | undefined;
  name: string;
  /** Its kind is not watched, so the counts may be one polling interval old. */
  polled?: boolean;
}

export type TargetProblem = "unknownKind" | "noScale" | "notAllowed" | "missing" | "unreadable";

export type TargetState =
  | { phase: "pending" }
  | { phase: "found"; target: Target }
  | { phase: "problem"; problem: TargetProblem; message: string };

/** The HPA controller reaches only a namespaced target whose `/scale` has a selector. */
export function needsProxy({ namespaced, declaresSelector }: Kind): boolean {
  return !namespaced || !declaresSelector;
}

/** The counts that the HPA divides by. A ScaleProxy's status never lags. */
export function countsForHpa(target: Target): Counts {
  return needsProxy(target.kind) ? { ...target, currentReplicas: target.replicas } : target;
}

export function apiVersionOf({ group, version }: Pick<Kind, "group" | "version">): string {
  return group ? `${group}/${version}` : version;
}

export interface ScaleProxy {
  uid: string;
  resourceVersion: string;
  ownerUid: string | undefined;
  spec: ScaleProxySpec;
  status: ScaleProxyStatus;
}
