import { LRUCache } from "lru-cache";
import { unless } from "../kube/errors.ts";
import { listOf } from "../kube/list.ts";
import { pathOf, SCALED_JOBS } from "../kube/resources.ts";
import { keyOf } from "../model/object.ts";
import { SCALED_JOB, type Job, type ScaledJob } from "../model/scaled-job.ts";
import { conditionOf } from "../model/scaled-object.ts";
import { counted } from "../model/text.ts";
import { whyJobsAreOff } from "../objects/scaled-jobs.ts";
import { censusOf, countJobs } from "../policy/jobs/count.ts";
import { upkeepOf } from "../policy/jobs/upkeep.ts";
import { triggerName } from "../policy/object/demand.ts";
import { describeFailures } from "../policy/object/words.ts";
import { listAllJobs, listJobs } from "../targets/jobs.ts";
import type { Constraint, Explanation, Pause } from "./answers.ts";
import { jobShortfallOf, lookAtPods } from "./capacity.ts";
import type { ExplainerParts } from "./parts.ts";
import { triggerAnswer } from "./explanation.ts";
import { needsMending, type Finding } from "./findings.ts";
import { jobsAnswer, whyThatMany } from "./job-count.ts";
import { jobPauseOf } from "./pauses.ts";
import type { RowState } from "./row-states.ts";
import { findingsAbout, readingRemarks, type Remark } from "./troubles.ts";
import { summaryOf } from "./words.ts";

/** Only the leader watches Jobs. However many people watch `top`, a replica lists them once in this time. */
const JOBS_KEPT_MS = 15_000;

/** Gives each one's Jobs from one listing, or none if that fails, and looks at the pods of those that are busy. */
export async function lookAtJobs(
  parts: ExplainerParts,
  objects: readonly ScaledJob[],
): Promise<(object: ScaledJob) => readonly Job[] | undefined> {
  if (objects.length === 0) return () => undefined;
  const listings = (parts.kept.jobs ??= new LRUCache({ ttl: JOBS_KEPT_MS, ttlAutopurge: true }));
  const listing = listings.get("all") ?? listAllJobs(parts.kube).catch(() => undefined);
  listings.set("all", listing, { noUpdateTTL: true });
  const all = await listing;
  const busy = objects.filter(({ uid }) => all?.get(uid).some(({ end }) => !end));
  await lookAtPods(parts, [], busy);
  return ({ uid }) => all?.get(uid);
}

export function jobTroubles(parts: ExplainerParts, object: ScaledJob, jobs: readonly Job[] = []): Finding[] {
  const { scope, jobFleet } = parts;
  if (!scope.runs(object.namespace) || object.deleting) return [];
  const observing = scope.observing !== undefined;
  const assessment = jobFleet.of(object.key);
  const ready = conditionOf(object.status, "Ready");
  // Only the leader learns that kube-apiserver turns a Job down.
  const refusal = object.problem ?? (!observing && ready?.reason === "ScaledJobCheckFailed" && ready.message);
  const remarks: Remark[] = assessment ? readingRemarks(assessment, observing) : [];
  const shortfall = observing ? undefined : jobShortfallOf(parts, object, jobs);
  if (shortfall) remarks.unshift(["capacity", shortfall]);
  if (refusal) remarks.unshift(["refused", refusal]);
  return findingsAbout(object, remarks).map((finding) => ({ ...finding, objectKind: SCALED_JOB.kind }));
}

export function standstill(
  { scope }: ExplainerParts,
  object: ScaledJob,
): [Explanation["state"] & RowState, why: string] {
  if (!scope.runs(object.namespace)) return ["notRun", "--watch-namespace leaves its namespace out"];
  if (object.deleting) return ["deleting", "it is being deleted"];
  if (object.problem) return ["refused", `none is created or deleted, since ${object.problem}`];
  return ["paused", "it is paused, so none is created or deleted"];
}

function rolloutHolds(object: ScaledJob, jobs: readonly Job[]): Constraint[] {
  const { length } = upkeepOf(object, jobs).outdated;
  const message = `${counted(length, "Job")} of an older template will be deleted once every trigger has a value and kube-apiserver accepts the new one`;
  return length > 0 ? [{ kind: "rollout", message }] : [];
}

export async function explainScaledJob(
  parts: ExplainerParts,
  namespace: string,
  asked: string,
): Promise<Explanation | undefined> {
  const name = asked.replace(/^(sj|scaledjobs?(\.keda\.sh)?):/i, "");
  const object = parts.scaledJobs.get(keyOf({ namespace, name }));
  if (!object) return undefined;
  const { jobs, podsOf } = await listJobs(parts.kube, object);
  await lookAtPods(parts, [], jobs.some(({ end }) => !end) ? [object] : []);
  const { plan } = object;
  const assessment = parts.jobFleet.of(object.key);
  const count = plan && assessment && countJobs(plan, assessment, censusOf(plan, jobs, podsOf));
  const adds = count?.create ? `, so a poll adds ${count.create}` : "";
  const [state, why] = count
    ? (["running", whyThatMany(plan, count) + adds] as const)
    : standstill(parts, object);
  const unfinished = jobs.filter(({ end }) => !end).length;
  const findings = jobTroubles(parts, object, jobs);
  const failures = assessment && describeFailures(assessment, triggerName);
  const faults = findings
    .filter(({ kind }) => kind === "capacity" || (kind === "refused" && count))
    .map(({ message }) => message);
  const but = [...faults, ...(failures ? [`this fails: ${failures}`] : [])].join("; ");
  return {
    name,
    replica: parts.replica,
    observing: parts.scope.observing,
    summary: summaryOf(`ScaledJob ${name} has ${counted(unfinished, "unfinished Job")}`, but, why),
    state,
    troubled: findings.some(needsMending),
    target: { kind: SCALED_JOB.kind, name, replicas: unfinished, readyReplicas: undefined },
    bounds: plan && { min: plan.minJobs, max: plan.maxJobs, idle: undefined },
    activity: assessment?.activity,
    triggers: assessment?.triggers.map((trigger) => triggerAnswer(trigger, parts.clock())) ?? [],
    formula: undefined,
    proposals: [],
    hpa: undefined,
    earlyScaleUp: undefined,
    changes: [],
    changesProblem: undefined,
    jobs: count && jobsAnswer(plan, count),
    holds: rolloutHolds(object, jobs),
    findings,
  };
}

export interface ScaledJobSurvey {
  /** Those that have a ScaledJob, whoever runs it. */
  namespaces: string[];
  /** The ScaledJobs that upbeat runs, by namespace. */
  counts: Record<string, number>;
  pauses: Pause[];
  findings: Finding[];
}

export async function surveyScaledJobs(parts: ExplainerParts): Promise<ScaledJobSurvey> {
  const { kube, scope, scaledJobs } = parts;
  const off = await whyJobsAreOff(kube);

  const all = off
    ? ((await unless(
        404,
        listOf(kube, pathOf(SCALED_JOBS), ({ metadata }) => metadata),
      )) ?? [])
    : [...scaledJobs.values()];
  const jobsOf = await lookAtJobs(parts, [...scaledJobs.values()]);
  const counts = new Map<string, number>();
  const pauses: Pause[] = [];
  const findings: Finding[] = off ? [{ kind: "jobsOff", message: off }] : [];
  for (const { namespace = "", name } of all) {
    const object = scaledJobs.get(keyOf({ namespace, name }));
    if (!scope.runs(namespace)) {
      const message = "a ScaledJob, in a namespace that upbeat leaves out";
      findings.push({ kind: "leftToOthers", namespace, name, message });
    } else if (off || !object) {
      const message = `${off}, or keep its namespace on KEDA: --watch-namespace '!${namespace}'`;
      findings.push({ kind: "scaledJob", namespace, name, message });
    } else {
      counts.set(namespace, (counts.get(namespace) ?? 0) + 1);
      if (object.paused) pauses.push(jobPauseOf(object, parts.clock().wallMs));
      findings.push(...jobTroubles(parts, object, jobsOf(object)));
    }
  }
  return {
    namespaces: all.map(({ namespace = "" }) => namespace),
    counts: Object.fromEntries(counts),
    pauses,
    findings,
  };
}
