import { PASS, type Decision } from "../../model/admission.ts";
import type { Hpa } from "../../model/hpa.ts";
import type { KubeObject } from "../../model/object.ts";

export const REPLICA_GUARD_MODES = ["scaled-objects", "all-hpas", "off"] as const;
export type ReplicaGuardMode = (typeof REPLICA_GUARD_MODES)[number];

export const KEEP_REPLICAS_ANNOTATION = "upbeat.sh/keep-replicas";

export interface Workload extends KubeObject {
  spec?: { replicas?: number | null };
}

export interface GuardFacts {
  mode: ReplicaGuardMode;
  observing: boolean;
  /** Whether upbeat runs the workload's namespace. */
  runsNamespace: boolean;
  kind: string;
  live: Workload;
  incoming: Workload;
  /** The HPAs that name this workload. */
  hpas: readonly Pick<Hpa, "name" | "owner">[];
}

export function isGuardedKind(group: string, kind: string): boolean {
  if (group === "apps") return kind === "Deployment" || kind === "StatefulSet";
  return group === "argoproj.io" && kind === "Rollout";
}

function reasonToKeep({ mode, kind, incoming, hpas }: GuardFacts, dropped: boolean): string | undefined {
  const choice = incoming.metadata.annotations?.[KEEP_REPLICAS_ANNOTATION]?.trim().toLowerCase();
  if (choice === "false") return undefined;
  const owner = hpas.find((hpa) => hpa.owner !== undefined)?.owner;
  if (owner !== undefined) return `ScaledObject ${owner} scales it`;
  if (hpas[0] && (mode === "all-hpas" || choice === "true")) return `HPA ${hpas[0].name} scales it`;
  if (choice === "true") return "its annotation asks for that";
  return dropped && kind === "Rollout" ? "it would fall to 1 before an autoscaler could act" : undefined;
}

/** Keeps the live count through a write that drops or lowers it. It never refuses. */
export function guardReplicas(facts: GuardFacts): Decision {
  const { mode, observing, runsNamespace, kind, live, incoming } = facts;
  if (mode === "off" || (mode === "scaled-objects" && !runsNamespace)) return PASS;
  const count = live.spec?.replicas;
  if (typeof count !== "number" || !incoming.spec || incoming.metadata.deletionTimestamp) return PASS;

  // Only a Rollout arrives without the field. The other kinds have been given their default of 1 by now,
  // which cannot be told from a written 1.
  const wanted = incoming.spec.replicas ?? undefined;
  if (wanted !== undefined && (wanted <= 0 || wanted >= count)) return PASS;
  const reason = reasonToKeep(facts, wanted === undefined);
  if (reason === undefined) return PASS;

  const kept = `${kind} ${incoming.metadata.name} at ${count} replicas${wanted ? `, not ${wanted}` : ""}: ${reason}`;
  if (observing && mode !== "all-hpas") return { warnings: [`upbeat only observes, but would keep ${kept}`] };
  return {
    patch: [{ op: "add", path: "/spec/replicas", value: count }],
    warnings: [
      `upbeat kept ${kept}. To change the count, use kubectl scale or annotate it ${KEEP_REPLICAS_ANNOTATION}: "false"`,
    ],
  };
}
