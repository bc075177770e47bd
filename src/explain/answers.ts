import type { ExternalMetricType } from "../model/plan.ts";
import type { RulesReport } from "../model/plain-hpa.ts";
import type { Activity } from "../model/reading.ts";
import type { RecordedChange } from "../model/schemas/scaling-record.ts";
import type { CronEdge } from "../policy/cron-edge.ts";
import type { Finding } from "./findings.ts";
import type { Ownership } from "./ownership.ts";
import type { RowState } from "./row-states.ts";
import type { Windows } from "./windows.ts";

// The bodies of the explain API, which are also what `-o json` prints.

export interface TriggerAnswer {
  /** Its field in the manifest, and what a screen calls it. */
  label: string;
  name: string;
  type: string;
  query: string | undefined;
  state: "active" | "inactive" | "pending" | "failed" | "fallback";
  metrics: { name: string; value: number | undefined; threshold: number }[];
  activationThreshold: number | undefined;
  ageSeconds: number | undefined;
  latencySeconds: number | undefined;
  /** If its polls follow scrapes: the age of the newest that it holds, and how long upbeat took to get that one. */
  scrape?: { ageSeconds: number; tookSeconds: number; intervalSeconds: number } | undefined;
  /** Why it has no value, or what is doubtful about the one that it has. */
  remark: string | undefined;
  failures: number;
  lastError: { message: string; ageSeconds: number } | undefined;
  /** Oldest first; null for a failure. */
  history: (number | null)[];
  /** When a cron trigger's window next opens or shuts. */
  nextEdge?: CronEdge | undefined;
}

export interface FormulaAnswer {
  text: string;
  value: number | undefined;
  problem: string | undefined;
  target: number;
  activationTarget: number;
}

/** What the HPA makes of one metric. */
export interface Proposal {
  metric: string;
  name: string;
  value: number | undefined;
  /** Undefined for a metric that gives the HPA nothing to go by. */
  replicas: number | undefined;
  working: string;
  /** Present when the HPA is told something else: another value, or nothing. */
  told?: { value?: number | undefined; why: string } | undefined;
}

export interface Constraint {
  kind:
    | "bounds"
    | "stabilization"
    | "policy"
    | "cooldown"
    | "pause"
    | "fallback"
    | "failure"
    | "lowerBound"
    | "hpa"
    | "told"
    | "rollout";
  message: string;
  /** For a hold that ends by itself, if it is known when. */
  endsInSeconds?: number | undefined;
}

export interface Pause {
  namespace: string;
  name: string;
  message: string;
  /** It has lasted at least this long. */
  ageSeconds: number | undefined;
}

/** What a poll of a ScaledJob would do now. */
export interface JobsAnswer {
  unfinished: number;
  /** Counted only under the strategies that use it. */
  pending: number | undefined;
  create: number;
  steps: { step: string; working: string }[];
}

export interface Explanation {
  /** The object's, however it was asked for. */
  name: string;
  replica: string;
  /** Why upbeat changes nothing, if that is so. */
  observing: string | undefined;
  summary: string;
  state: "notRun" | "deleting" | "starting" | "refused" | "paused" | "running";
  /** Whether something about the object needs mending. */
  troubled: boolean;
  target: { kind: string; name: string; replicas: number | undefined; readyReplicas: number | undefined };
  bounds: ({ min: number; max: number; idle: number | undefined } & Windows) | undefined;
  activity: Activity | undefined;
  triggers: TriggerAnswer[];
  formula: FormulaAnswer | undefined;
  proposals: Proposal[];
  hpa: { name: string; desiredReplicas: number | undefined; lastScaleTime: string | undefined } | undefined;
  /** Of a ScaledJob that runs. */
  jobs?: JobsAnswer | undefined;
  holds: Constraint[];
  /** Why a step that the values ask for is left to the HPA. Only the leader can tell. */
  earlyScaleUp: string | undefined;
  /** The latest, oldest first. */
  changes: RecordedChange[];
  /** Why `changes` may be incomplete. */
  changesProblem: string | undefined;
  findings: Finding[];
}

/** One line of `upbeat top`. */
export interface OverviewRow {
  kind: string;
  namespace: string;
  name: string;
  replicas: number | undefined;
  /** Only Deployments and StatefulSets tell. */
  readyReplicas?: number | undefined;
  bounds: ({ min: number; max: number } & Windows) | undefined;
  /** The one that asks for the most replicas. */
  trigger:
    { name: string; value: number | undefined; target: number; metricType: ExternalMetricType } | undefined;
  /** The counts are absent for a change of which only the HPA's status tells. */
  lastChange: { ageSeconds: number; from?: number; to?: number } | undefined;
  /** The most pressing first. */
  states: RowState[];
}

export interface Overview {
  replica: string;
  observing: string | undefined;
  rows: OverviewRow[];
}

export interface Installation {
  replica: string;
  version: string;
  /** `namespace/name` of upbeat's Service. */
  service: string;
  observing: string | undefined;
  /** The same of the Service behind the external-metrics APIService. */
  provider: string | undefined;
  leader: string | undefined;
  /** The replica that runs the queries, and those that it streams the results to. */
  collecting: { by: string; for: string[]; problem: string | undefined };
  certificate: { notAfter: string | undefined; source: "secret" | "files" };
  /** "on", "off", or why the leader leaves every step to the HPA. */
  earlyScaleUp: string;
  hpaRoundSeconds: number | undefined;
  queries: number;
  /** The ScaledObjects that upbeat runs, by namespace. */
  objects: Record<string, number>;
  /** The same of ScaledJobs. */
  scaledJobs: Record<string, number>;
  /** The same of plain HPAs, which upbeat has a part in only with rules. */
  plainHpas: Record<string, number>;
  rules: Omit<RulesReport, "problems"> | undefined;
  keda: { namespace: string; present: boolean; running: boolean; namespaces: string[] | "all" | undefined };
  ownership: Ownership[];
  pauses: Pause[];
  findings: Finding[];
}
