import type { Caches } from "../fleet/fleet.ts";
import type { JobFleet } from "../fleet/job-fleet.ts";
import type { KubeApi } from "../kube/types.ts";
import type { LabelSelector } from "../model/hpa.ts";
import type { Clock } from "../model/time.ts";
import type { ScaledJobs } from "../objects/scaled-jobs.ts";
import type { Scope } from "../objects/scope.ts";
import type { Explanation, Installation } from "./answers.ts";

export interface ExplainerParts extends Caches {
  scope: Caches["scope"] & Pick<Scope, "provider" | "kedaNamespace">;
  kube: Pick<KubeApi, "request" | "find">;
  scaledJobs: Pick<ScaledJobs, "get" | "values">;
  jobFleet: Pick<JobFleet, "of">;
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

export interface Explainer {
  explanation(namespace: string, name: string): Promise<Explanation | undefined>;
  installation(): Promise<Installation>;
  /** As pieces of JSON text, which start with the fields of `envelope`. */
  overview(envelope: object, namespace: string | undefined, selector: LabelSelector): AsyncIterable<string>;
}

/** The code behind the answers is loaded at the first question. */
export function createExplainer(parts: ExplainerParts): Explainer {
  let survey: Promise<Installation> | undefined;
  return {
    explanation: async (namespace, name) =>
      (await (await import("./explanation.ts")).explain(parts, namespace, name)) ??
      (await import("./scaled-job.ts")).explainScaledJob(parts, namespace, name),
    async *overview(...question) {
      yield* (await import("./overview.ts")).overviewText(parts, ...question);
    },
    // A survey visits every object, so callers who come while one is under way share it.
    installation: () =>
      (survey ??= import("./installation.ts")
        .then(({ surveyInstallation }) => surveyInstallation(parts))
        .finally(() => (survey = undefined))),
  };
}
