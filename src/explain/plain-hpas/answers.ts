import type { MetricTrace } from "../../model/plain-hpa.ts";

export const HPA_KIND = "HorizontalPodAutoscaler";

export interface HpaMetricAnswer extends Partial<MetricTrace> {
  /** Such as `spec.metrics[0] (Pods)`. */
  label: string;
  name: string;
  /** In words, such as "10 per pod". */
  target: string;
  /** What the HPA controller says that it read last. */
  lastRead: string | undefined;
  /** Who serves it, if rules do not. */
  servedBy: string | undefined;
  /** For a name that is lost: where, and the names near it. */
  clues: string[];
}

/** What the explain API gives for an HPA that no ScaledObject made. */
export interface PlainHpaExplanation {
  objectKind: typeof HPA_KIND;
  name: string;
  replica: string;
  summary: string;
  troubled: boolean;
  target: { kind: string; name: string; replicas: number | undefined };
  bounds: { min: number; max: number };
  hpa: { name: string; desiredReplicas: number | undefined; lastScaleTime: string | undefined };
  metrics: HpaMetricAnswer[];
  /** The HPA controller's own words, where it is held back or fails. */
  conditions: { reason: string; message: string }[];
}
