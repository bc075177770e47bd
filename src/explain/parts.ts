import type { Caches } from "../fleet/fleet.ts";
import type { JobFleet } from "../fleet/job-fleet.ts";
import type { KubeApi } from "../kube/types.ts";
import type { RulesView } from "../model/plain-hpa.ts";
import type { Clock } from "../model/time.ts";
import type { ScaledJobs } from "../objects/scaled-jobs.ts";
import type { Scope } from "../objects/scope.ts";
import type { Installation } from "./answers.ts";

export interface ExplainerParts extends Caches {
  scope: Caches["scope"] & Pick<Scope, "provider" | "kedaNamespace">;
  kube: Pick<KubeApi, "request" | "find">;
  scaledJobs: Pick<ScaledJobs, "get" | "values">;
  jobFleet: Pick<JobFleet, "of">;
  rules?: RulesView | undefined;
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
