import type { Kind, TargetReference, TargetState } from "../../model/workload.ts";

/** One `--cluster-target RESOURCE.GROUP[=NAMESPACE,…]`. */
export interface ClusterTargetRule {
  resource: string;
  /** The namespaces whose ScaledObjects may name it; undefined means all. */
  namespaces: readonly string[] | undefined;
}

export function parseClusterTarget(text: string): ClusterTargetRule {
  const match = /^([a-z0-9-]+\.[a-z0-9.-]+)(?:=([a-z0-9-]+(?:,[a-z0-9-]+)*))?$/.exec(text);
  if (!match?.[1]) throw new Error("write RESOURCE.GROUP[=NAMESPACE,…], such as pools.example.com=team-a");
  return { resource: match[1], namespaces: match[2]?.split(",") };
}

/** Why no object of this kind can be the target of a ScaledObject in this namespace, if that is so. */
export function refuseKind(
  kind: Kind | undefined,
  reference: TargetReference,
  namespace: string,
  rules: readonly ClusterTargetRule[],
): Extract<TargetState, { phase: "problem" }> | undefined {
  const named = `${reference.kind} (${reference.apiVersion})`;
  if (!kind) {
    const message = `spec.scaleTargetRef: the kind ${named} is unknown to this cluster; install its CRD, or correct kind and apiVersion`;
    return { phase: "problem", problem: "unknownKind", message };
  }
  if (!kind.hasScale) {
    const message = `spec.scaleTargetRef: the kind ${named} has no /scale subresource; add one to its CRD, or name a workload that has one`;
    return { phase: "problem", problem: "noScale", message };
  }
  const resource = `${kind.resource}.${kind.group}`;
  const allowed = rules.some(
    (rule) => rule.resource === resource && (rule.namespaces?.includes(namespace) ?? true),
  );
  if (kind.namespaced || allowed) return undefined;
  const message = `spec.scaleTargetRef: the kind ${named} is cluster-scoped and not allowed from this namespace; an administrator can start upbeat with --cluster-target ${resource}=${namespace}`;
  return { phase: "problem", problem: "notAllowed", message };
}
