import { SCALED_JOB, type Job, type ScaledJob } from "../model/scaled-job.ts";
import { countJobs } from "../policy/jobs/count.ts";
import type { OverviewRow } from "./answers.ts";
import type { ExplainerParts } from "./parts.ts";
import { ranked, statesOfTroubles } from "./row-states.ts";
import { jobTroubles, standstill } from "./scaled-job.ts";

export function scaledJobRow(
  parts: ExplainerParts,
  object: ScaledJob,
  jobs: readonly Job[] | undefined,
): OverviewRow {
  const unfinished = jobs?.filter(({ end }) => !end).length;
  const { namespace, name, plan } = object;
  const assessment = parts.jobFleet.of(object.key);
  const states = new Set(statesOfTroubles(jobTroubles(parts, object, jobs), "failing"));
  if (!assessment) states.add(standstill(parts, object)[0]);
  else if (assessment.triggers.some(({ outcome }) => outcome.kind === "pending")) states.add("starting");
  else if (assessment.activity === "idle" && unfinished === 0) states.add("asleep");

  const asks = plan && assessment ? countJobs(plan, assessment, { unfinished: 0, pending: 0 }).asks : [];
  const [deciding] = asks.toSorted((a, b) => b.jobs - a.jobs);
  if (plan && deciding && (unfinished ?? 0) >= plan.maxJobs) states.add("atMaximum");
  return {
    kind: SCALED_JOB.kind,
    namespace,
    name,
    replicas: unfinished,
    bounds: plan && { min: plan.minJobs, max: plan.maxJobs },
    trigger: deciding && {
      name: deciding.trigger.name ?? deciding.trigger.type,
      value: deciding.value,
      target: deciding.target,
      metricType: "AverageValue",
    },
    lastChange: undefined,
    states: ranked(states),
  };
}
