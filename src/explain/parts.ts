import type { LRUCache } from "lru-cache";
import type { LimitFunction } from "p-limit";
import type { Caches } from "../fleet/fleet.ts";
import type { JobFleet } from "../fleet/job-fleet.ts";
import { Multimap } from "../kube/multimap.ts";
import type { KubeApi } from "../kube/types.ts";
import type { RulesView } from "../model/plain-hpa.ts";
import type { Job } from "../model/scaled-job.ts";
import type { RecordedChange } from "../model/schemas/scaling-record.ts";
import type { Clock } from "../model/time.ts";
import type { ScaledJobs } from "../objects/scaled-jobs.ts";
import type { Scope } from "../objects/scope.ts";
import type { Installation } from "./answers.ts";

/** By the UID of the ScaledObject. */
export type LastChanges = Map<string, Pick<RecordedChange, "time" | "from" | "to">>;

export interface ExplainerParts extends Caches {
  scope: Caches["scope"] & Pick<Scope, "provider" | "kedaNamespace">;
  kube: KubeApi;
  scaledJobs: Pick<ScaledJobs, "get" | "values">;
  jobFleet: Pick<JobFleet, "of">;
  rules?: RulesView | undefined;
  /** What this replica keeps from one answer to the next. Each part is made when it is first needed. */
  kept: {
    podFaults?: LRUCache<string, { at: number; fault: string | undefined }>;
    lastChanges?: { changes: LastChanges; done: Promise<unknown> } | undefined;
    jobs?: LRUCache<"all", Promise<Multimap<Job> | undefined>>;
    oneAtATime?: LimitFunction;
  };
  replica: string;
  clock: Clock;
  election: { readonly holder: string | undefined; readonly leading: boolean };
  collector: { readonly roundMs: number | undefined; load(): { queries: number } };
  peers: { collecting(): NonNullable<Installation["collecting"]> };
  certificates: {
    report(): Installation["certificate"] & {
      caBundleProblems: string[];
      renewalProblem: string | undefined;
    };
  };
  settings: {
    namespace: string;
    earlyScaleUp: string;
    watchNamespace: readonly string[];
    forwardUrl: string | undefined;
  };
}
