/** All that `upbeat status` reports, in the order shown. `mend` makes its exit code 1. */
export const FINDING_KINDS = {
  installation: { mend: true, title: "The installation" },
  caBundle: { mend: true, title: "A caBundle is not as it should be" },
  rules: { mend: true, title: "Errors in the rules" },
  slowRound: { mend: true, title: "The HPA round is long" },
  unprotected: { mend: true, title: "Not protected from the removal of KEDA" },
  runByBoth: { mend: true, title: "Namespaces that both KEDA and upbeat run" },
  runByNeither: { mend: true, title: "Namespaces that neither KEDA nor upbeat runs" },
  refused: { mend: true, title: "Objects that upbeat refuses" },
  credentials: { mend: true, title: "Credentials that upbeat cannot use" },
  source: { mend: true, title: "Triggers that give upbeat no value" },
  capacity: { mend: true, title: "Capacity that has not arrived" },
  held: { mend: true, title: "Counts that are held, as a value may be too low" },
  hpaFailing: { mend: true, title: "HPAs that cannot scale" },
  plainHpa: { mend: true, title: "Plain HPAs that get no value" },
  countChange: { mend: true, title: "Counts that would change" },
  hpaChange: { mend: true, title: "HPAs that would change" },
  scaledJob: { mend: true, title: "ScaledJobs that upbeat cannot run" },
  unserved: { mend: true, title: "HPAs on external metrics that upbeat does not serve" },
  unchecked: { mend: true, title: "Could not be checked" },
  stream: { mend: false, title: "The stream between replicas" },
  jobsOff: { mend: false, title: "ScaledJobs are turned off" },
  rulesNote: { mend: false, title: "About the rules" },
  hpaMetadata: { mend: false, title: "HPAs of which only the metadata would change" },
  leftToOthers: { mend: false, title: "Left to KEDA or to the provider behind upbeat" },
  doubtfulValue: { mend: false, title: "Values from empty or partial results" },
  schedule: { mend: false, title: "Schedules that do less than they say" },
  atMaximum: { mend: false, title: "Workloads held at their maximum" },
  limitedView: { mend: false, title: "Beyond your rights" },
} as const;

export type FindingKind = keyof typeof FINDING_KINDS;

export interface Finding {
  kind: FindingKind;
  /** Absent for what concerns the whole cluster. */
  namespace?: string;
  name?: string;
  /** Present where the name could be taken for that of a ScaledObject. */
  objectKind?: string;
  message: string;
  /** The part of the message that other objects may share. */
  cause?: string;
}

export function needsMending({ kind }: Finding): boolean {
  return FINDING_KINDS[kind].mend;
}
