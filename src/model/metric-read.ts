/** The answer to one read of the external metrics API. */
export type Served =
  | { kind: "values"; items: readonly ServedValue[] }
  /** The metric exists but has no usable value; the message names the cause. */
  | { kind: "unavailable"; message: string }
  | { kind: "unknown"; message: string }
  /** Like `unavailable`, for a metric of prometheus-adapter's rules, whose clients expect a 500. */
  | { kind: "failed"; message: string }
  /** The request itself is at fault. */
  | { kind: "invalid"; message: string };

export interface ServedValue {
  metricName: string;
  metricLabels: Readonly<Record<string, string>> | null;
  /** A Kubernetes quantity. */
  value: string;
  /** How long ago the source was asked, by the monotonic clock. */
  ageMs: number;
  window?: number;
}

export interface MetricRead {
  namespace: string;
  metric: string;
  /** The label selector as it was sent, or "". */
  selector: string;
  /** The value of the selector's `scaledobject.keda.sh/name` term, if it has one. */
  objectName: string | undefined;
  /** The authenticated user. Queries are timed to the HPA controller's reads, and not to a person's. */
  reader: string;
}

/** Kubernetes' own, with and without `--use-service-account-credentials`, and GKE's. No tenant can take these names. */
const HPA_CONTROLLERS = [
  "system:serviceaccount:kube-system:horizontal-pod-autoscaler",
  "system:kube-controller-manager",
  "system:vpa-recommender",
];

export function isKnownHpaController(reader: string): boolean {
  return HPA_CONTROLLERS.includes(reader);
}

/** A guess by its name. This times queries, and grants nothing. */
export function isHpaController(reader: string): boolean {
  return isKnownHpaController(reader) || /(horizontal-pod-autoscaler|kube-controller-manager)$/.test(reader);
}

/** Answers from memory alone. */
export interface MetricReader {
  read(request: MetricRead): Served;
}

/** The same, except that a read which no HPA names may wait for a query. */
export interface WaitingReader {
  read(request: MetricRead): Served | Promise<Served>;
}
