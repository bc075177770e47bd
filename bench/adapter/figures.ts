import { brief, table } from "../results.ts";

/** Each goal is a share of the adapter's figure. */
const FIGURES = {
  readP50Ms: { label: "The HPA's wait, median (ms)", goal: 0.05 },
  loadToScaleP50S: { label: "More load to more replicas, median (s)", goal: 1.25 },
  oneWorkerLoadToScaleP50S: { label: "The same with one worker (s)", goal: 0.35 },
  oneWorkerRoundS: { label: "The HPA's round with one worker (s)", goal: 0.27 },
  queriesPerHpaMin: { label: "Queries per HPA and minute", goal: 1.3 },
  prometheusMiBPerMin: { label: "Bytes from Prometheus a minute (MiB)", goal: 0.15 },
  apiCallsPerHpaMin: { label: "API calls per HPA and minute", goal: 0.05 },
  cpuCores: { label: "CPU (cores)", goal: 0.6 },
  peakMiB: { label: "Peak memory (MiB)", goal: 0.45 },
  failedReads: { label: "Failed reads", goal: 0 },
};

export type Figures = Partial<Record<keyof typeof FIGURES | "hpaRoundS", number>>;
export type SubjectName = "upbeat" | "adapter";

export interface Settings {
  objects: number;
  /** Of each query, in milliseconds. */
  delay: number;
  series: number;
  /** Besides the two of each HPA. */
  otherPods: number;
  window: number;
  /** Whether a second run has one worker in the HPA controller, in the place of the stock five. */
  oneWorker: boolean;
}

export interface AdapterResults {
  settings: Settings;
  subjects: Partial<Record<SubjectName, Figures>>;
}

export function comparison({ subjects: { upbeat, adapter } }: AdapterResults): string {
  const rows = Object.entries(FIGURES).map(([name, { label, goal }]) => {
    const [ours = NaN, theirs = NaN] = [upbeat, adapter].map((figures) => figures?.[name as keyof Figures]);
    const verdict = Number.isNaN(ours + theirs) ? "" : ours <= goal * theirs ? "met" : "MISSED";
    return [label, brief(ours), brief(theirs), brief(ours / theirs), brief(goal), verdict];
  });
  return table(["", "upbeat", "prometheus-adapter", "Share", "Goal", ""], rows);
}
