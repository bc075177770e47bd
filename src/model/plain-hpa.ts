import type { Hpa, LabelSelector } from "./hpa.ts";
import type { MetricRead, Served } from "./metric-read.ts";
import type { Problem } from "./problem.ts";

// A plain HPA is one that no ScaledObject made. Its metrics come from prometheus-adapter's rules.

/** One read of the custom metrics API. */
export interface CustomRead {
  /** Empty for a cluster-scoped object, and for a namespace itself. */
  namespace: string;
  /** Such as `pods` or `ingresses.networking.k8s.io`. */
  resource: string;
  /** An object's name, or `*` for all that `selector` picks. */
  name: string;
  selector: string;
  metric: string;
  metricSelector: string;
  /** The authenticated user. */
  reader: string;
}

export type CustomServed =
  | {
      kind: "values";
      described: { kind: string; apiVersion: string };
      selector: LabelSelector | null;
      /** Each value is a Kubernetes quantity. */
      items: readonly { name: string; value: string }[];
      ageMs: number;
    }
  | Exclude<Served, { kind: "values" }>;

/** A metric as discovery lists it: `pods/METRIC`, or an external one's name. */
export interface ListedMetric {
  name: string;
  namespaced: boolean;
}

/** Answers from memory what an HPA names. Any other read may wait for a query. */
export interface RuleReader {
  readCustom(read: CustomRead): CustomServed | Promise<CustomServed>;
  readExternal(read: MetricRead): Served | Promise<Served>;
  /** May wait a few seconds for Prometheus, and then gives the last list. */
  list(): Promise<Record<"custom" | "external", readonly ListedMetric[]>>;
}

/** How one metric of an HPA gets its value, as far as it gets. */
export interface MetricTrace {
  /** The read that the HPA controller sends. */
  path?: string | undefined;
  /** Such as `rules[2]`. */
  rule?: string | undefined;
  series?: string | undefined;
  /** As it was sent. */
  query?: string | undefined;
  /** How many other metrics of the namespace's HPAs that query answers too. */
  sharedWith?: number | undefined;
  /** Other series that have the metric's name, and are not served. */
  rivals?: string[] | undefined;
  ageSeconds?: number | undefined;
  latencySeconds?: number | undefined;
  /** Each object or external series. An object that the HPA is told nothing of has no value. */
  values: { name: string; value: number | undefined }[];
  /** `lost` means that no rule serves the name. */
  state: "served" | "pending" | "lost" | "failed";
  /** Why the HPA gets no value. */
  problem?: string | undefined;
  /** What is doubtful about the values. */
  remarks: string[];
}

export interface RulesReport {
  file: string;
  /** The rules in use. */
  custom: number;
  external: number;
  /** The distinct metrics that HPAs name, and that are kept fresh. */
  metrics: number;
  problems: Pick<Problem, "severity" | "message">[];
}

/** What `explain`, `top` and `status` may know of the rules. `index` counts in the HPA's `spec.metrics`. */
export interface RulesView {
  /** Undefined for a metric that rules have no part in, such as cpu. */
  trace(hpa: Hpa, index: number): MetricTrace | undefined;
  /** Asks Prometheus where a name was lost, and for names near it. */
  whyLost(hpa: Hpa, index: number): Promise<string[]>;
  report(): RulesReport;
}
