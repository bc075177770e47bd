import { LRUCache } from "lru-cache";
import { SCALED_JOB, type ScaledJob } from "../model/scaled-job.ts";
import { countJobs } from "../policy/jobs/count.ts";
import { countUnfinished } from "../targets/jobs.ts";
import type { OverviewRow } from "./answers.ts";
import type { ExplainerParts } from "./parts.ts";
import { ranked, statesOfTroubles } from "./row-states.ts";
import { jobTroubles, standstill } from "./scaled-job.ts";

type Counts = Awaited<ReturnType<typeof countUnfinished>>;

// Only the leader watches Jobs. However many people watch `top`, a replica lists them once in this time.
const listings = new LRUCache<ExplainerParts["kube"], Promise<Counts | undefined>>({
  ttl: 15_000,
  ttlAutopurge: true,
});

/** Makes rows with the counts of one listing, or with none if that fails. */
export async function scaledJobRows(parts: ExplainerParts): Promise<(object: ScaledJob) => OverviewRow> {
  const { kube } = parts;
  const listing = listings.get(kube) ?? countUnfinished(kube).catch(() => undefined);
  listings.set(kube, listing, { noUpdateTTL: true });
  const counts = await listing;
  return (object) => rowOf(parts, object, counts && (counts.get(object.uid) ?? 0));
}

function rowOf(parts: ExplainerParts, object: ScaledJob, unfinished: number | undefined): OverviewRow {
  const { namespace, name, plan } = object;
  const assessment = parts.jobFleet.of(object.key);
  const states = new Set(statesOfTroubles(jobTroubles(parts, object), "failing"));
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
