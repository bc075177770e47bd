// What becomes of the Jobs that exist.

import type { Assessment } from "../../model/reading.ts";
import type { Job, ScaledJob } from "../../model/scaled-job.ts";
import { haveWholeValues } from "./count.ts";

export interface Upkeep {
  /** Unfinished Jobs of another template, which the immediate strategy ends. */
  outdated: Job[];
  /** Unfinished Jobs that stay, and must say so: to us after a later edit, and to a KEDA that comes back. */
  restamp: Job[];
  /** Finished Jobs beyond the history limits, oldest first. */
  prune: Job[];
}

/** Work is not ended until the triggers that would start it again are known to give whole values. */
export function mayReplace(assessment: Assessment | undefined): boolean {
  return assessment !== undefined && haveWholeValues(assessment.triggers);
}

export function upkeepOf({ plan, paused, template, generation }: ScaledJob, jobs: readonly Job[]): Upkeep {
  const present = jobs.filter(({ deleting }) => !deleting);
  const behind = present.filter(
    (job) => !job.end && (job.template !== template || job.generation !== generation),
  );
  // An invalid spec is soon replaced, so its template is nobody's.
  const stays = (job: Job): boolean =>
    job.template === template ||
    (plan !== undefined && (job.template === undefined || plan.rollout === "gradual"));
  const restamp = behind.filter(stays);
  if (!plan || paused) return { outdated: [], restamp, prune: [] };
  const prune = Object.entries(plan.historyLimits).flatMap(([end, limit]) => {
    const ended = present.filter((job) => job.end === end);
    if (ended.length <= limit) return [];
    return ended.sort((a, b) => a.endedAtWallMs - b.endedAtWallMs).slice(0, ended.length - limit);
  });
  return { outdated: behind.filter((job) => !stays(job)), restamp, prune };
}
