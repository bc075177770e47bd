import type { Condition, KubeObject, OwnerReference } from "./object.ts";
import { workloadKey, type TargetReference } from "./workload.ts";

export interface ScalingRules {
  stabilizationWindowSeconds?: number;
  selectPolicy?: string;
  policies?: { type: string; value: number; periodSeconds: number }[];
  tolerance?: string | number;
}

export interface HpaBehavior {
  scaleUp?: ScalingRules;
  scaleDown?: ScalingRules;
}

export interface MetricTarget {
  type: string;
  value?: string;
  averageValue?: string;
  averageUtilization?: number;
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface NamedMetric {
  metric: { name: string; selector?: LabelSelector };
  target: MetricTarget;
}

export interface MetricSpec {
  type: string;
  external?: NamedMetric;
  pods?: NamedMetric;
  object?: NamedMetric & { describedObject: { apiVersion?: string; kind: string; name: string } };
  resource?: { name: string; target: MetricTarget };
  containerResource?: { name: string; container: string; target: MetricTarget };
}

export interface HpaSpec {
  scaleTargetRef: { apiVersion?: string; kind: string; name: string };
  minReplicas?: number;
  maxReplicas: number;
  metrics?: MetricSpec[];
  behavior?: HpaBehavior;
}

export interface RawHpa extends KubeObject {
  spec: HpaSpec;
  status?: {
    currentReplicas?: number;
    desiredReplicas?: number;
    lastScaleTime?: string;
    currentMetrics?: CurrentMetric[];
    conditions?: (Condition & { lastTransitionTime?: string })[];
  };
}

/** The selector label by which an HPA names the ScaledObject that a metric belongs to. */
export const OBJECT_NAME_LABEL = "scaledobject.keda.sh/name";
/** In a metric's selector: the earliest version of the ScaledObject whose values suit this HPA. */
export const GENERATION_LABEL = "upbeat.sh/generation";

/**
 * On an HPA: the schedules that its bounds come from. It is empty while the workload comes down from them. Bounds never
 * come from it; it tells a new leader what must not be lowered in doubt.
 */
export const SCHEDULES_ANNOTATION = "upbeat.sh/schedules";

/** On an HPA: a cooldown that upbeat has lengthened, such as `{"seconds":600,"until":"2030-01-02T03:00:00Z"}`. */
export const COOLDOWN_ANNOTATION = "upbeat.sh/longer-cooldown";

/** The part of an HPA that its owner writes. */
export interface HpaContent {
  labels: Readonly<Record<string, string>>;
  annotations: Readonly<Record<string, string>>;
  ownerReferences: readonly OwnerReference[];
  spec: HpaSpec;
}

export interface Hpa {
  namespace: string;
  name: string;
  uid: string;
  /** The name of the ScaledObject that owns it. */
  owner: string | undefined;
  /** The same object for as long as nothing in it changes. */
  content: HpaContent;
  scalingActive: (Pick<Condition, "status" | "reason"> & { sinceWallMs: number }) | undefined;
  /** The count that its latest sync left the workload with; 0 before its first. */
  desiredReplicas: number;
  /** Whether a window or a policy kept that sync from the count that the metrics asked for. */
  isHeld: boolean;
  lastScale?: HpaScale | undefined;
}

/** The HPA's own account of its latest step. All but the time is gone from its status at the next sync. */
export interface HpaScale {
  wallMs: number;
  to?: number | undefined;
  /** The reason of the condition `ScalingLimited`. */
  limit?: string | undefined;
  /** The values of cpu and memory, which upbeat does not serve. */
  currentMetrics?: CurrentMetric[] | undefined;
}

type Current = Omit<MetricTarget, "type">;

/** A value that the HPA controller read last. */
interface CurrentMetric {
  external?: { metric: { name: string }; current: Current };
  resource?: { name: string; container?: undefined; current: Current };
  containerResource?: { name: string; container: string; current: Current };
}

/** An HPA as kube-apiserver has it now. The cache keeps little of its status. */
export type LiveHpa = RawHpa;

export function targetOf({ content }: Hpa): TargetReference {
  return { ...content.spec.scaleTargetRef, apiVersion: content.spec.scaleTargetRef.apiVersion ?? "" };
}

export function targetKeyOf({ namespace, content }: Hpa): string {
  return workloadKey(namespace, content.spec.scaleTargetRef);
}
