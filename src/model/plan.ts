import type { HpaBehavior } from "./hpa.ts";
import type { Problem } from "./problem.ts";
import type { TargetReference } from "./workload.ts";

export interface AuthenticationReference {
  kind: "TriggerAuthentication" | "ClusterTriggerAuthentication";
  name: string;
}

/** On a ClusterTriggerAuthentication: the addresses that its credentials may go to. */
export const ALLOW_SOURCE_ANNOTATION = "upbeat.sh/allow-source";

export type ExternalMetricType = "AverageValue" | "Value";

export interface TriggerPlan {
  /** Its position among all triggers: the `i` of `s<i>-`. */
  index: number;
  name: string | undefined;
  /** Names the scaler, which alone knows the shape of `config`. */
  type: string;
  config: unknown;
  description: Description;
  /** Of no meaning for a `resource` description. */
  metricType: ExternalMetricType;
  useCachedMetrics: boolean;
  authentication: AuthenticationReference | undefined;
}

export interface FallbackPlan {
  failureThreshold: number;
  replicas: number;
  behavior:
    "static" | "currentReplicas" | "currentReplicasIfHigher" | "currentReplicasIfLower" | "scalingModifiers";
}

export type FormulaResult = { ok: true; value: number | null } | { ok: false; message: string };

export interface Formula {
  readonly text: string;
  /** Never throws. `null` stands for `nil`, going in and coming out. */
  evaluate(variables: ReadonlyMap<string, number | null>, wallMs: number): FormulaResult;
}

export interface ModifiersPlan {
  formula: Formula;
  target: number;
  activationTarget: number;
  metricType: ExternalMetricType;
}

/** A valid ScaledObject spec with every default filled in. */
export interface Plan {
  target: TargetReference;
  envSourceContainerName: string | undefined;
  pollingIntervalMs: number;
  cooldownMs: number;
  initialCooldownMs: number;
  minReplicas: number;
  maxReplicas: number;
  idleReplicas: number | undefined;
  behavior: HpaBehavior | undefined;
  fallback: FallbackPlan | undefined;
  modifiers: ModifiersPlan | undefined;
  triggers: readonly TriggerPlan[];
}

/** `plan` is absent exactly when a problem is an error. Paths start at the object's root. */
export interface Planned<P = Plan> {
  plan: P | undefined;
  problems: readonly Problem[];
}

/** What the annotations ask. */
export interface Intent {
  pause:
    | { kind: "none" }
    /** `paused`: the count stays as it is. */
    | { kind: "inPlace" }
    | { kind: "atCount"; replicas: number }
    /** `paused-replicas` holds text that is no count. */
    | { kind: "unreadable"; message: string };
  /** The annotations that must all go for the object to resume. Text that is no count is not among them. */
  pausedBy: readonly string[];
  scaleInPaused: boolean;
  scaleOutPaused: boolean;
  forceActivation: boolean;
  /** Undefined leaves it to `--early-scale-up`. */
  earlyScaleUp: boolean | undefined;
}

export interface ExternalMetric {
  /** Without the `s<index>-` prefix. */
  name: string;
  target: number;
}

export type Description =
  | { kind: "external"; metric: ExternalMetric; activationThreshold: number }
  /** Only the source can name its metrics: see `Source.describe`. */
  | { kind: "remote" }
  /** The HPA reads it from the resource metrics API; upbeat queries nothing. */
  | {
      kind: "resource";
      resource: "cpu" | "memory";
      container: string | undefined;
      target:
        { type: "Utilization"; averageUtilization: number } | { type: "AverageValue"; averageValue: string };
    };

export const COMPOSITE_METRIC = "composite-metric";

export function labelOf({ index, name, type }: TriggerPlan): string {
  return `spec.triggers[${index}] (${name ?? type})`;
}

/** The count of a workload that is idle. */
export function restingCount({
  idleReplicas,
  minReplicas,
}: Pick<Plan, "idleReplicas" | "minReplicas">): number {
  return idleReplicas ?? minReplicas;
}

/** Whether an idle workload has fewer replicas than an active one may. */
export function canRest(plan: Pick<Plan, "idleReplicas" | "minReplicas">): boolean {
  return restingCount(plan) < Math.max(1, plan.minReplicas);
}
