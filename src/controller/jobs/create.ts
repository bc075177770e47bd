import { randomInt } from "node:crypto";
import { backoffMs } from "../../kube/backoff.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import type { Assessment } from "../../model/reading.ts";
import type { JobPlan, ScaledJob } from "../../model/scaled-job.ts";
import { censusOf, countJobs } from "../../policy/jobs/count.ts";
import { jobNamePrefix } from "../../policy/jobs/manifest.ts";
import * as polls from "../../policy/jobs/poll.ts";
import type { JobsOf } from "../../targets/jobs.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { describeValues } from "../../policy/object/words.ts";
import { mayHaveLanded } from "../writer.ts";
import { BATCH, inBatch, type Burst, type JobContext } from "./context.ts";

export const LONGEST_BACKOFF_MS = 60_000;
/** As in the names that kube-apiserver makes: no vowel, so no word. */
const ALPHABET = "bcdfghjklmnpqrstvwxz2456789";

export function newJobName(object: ScaledJob): string {
  const suffix = Array.from({ length: 5 }, () => ALPHABET.charAt(randomInt(ALPHABET.length)));
  return jobNamePrefix(object) + suffix.join("");
}

/** Notes why a Job was not created, and backs off. */
export function noteRefusal(
  { object, memory: { progress }, writer, clock }: JobContext,
  error: unknown,
): void {
  // Without the random name, the same refusal gives the same status and no second Event.
  const cause = messageOf(error).replace(/(?<=batch |Job )"[^"]*" /, "");
  const message = `cannot create Jobs from spec.jobTargetRef, and will try again: ${cause}`;
  const count = (progress.refusal?.count ?? 0) + 1;
  const retryAfterMs = (error instanceof ApiError && error.retryAfterMs) || 0;
  const until = clock().now + retryAfterMs + backoffMs(count, 1000, LONGEST_BACKOFF_MS, clock.random());
  progress.refusal = { message, count, until };
  writer.notify(object, { reason: "KEDAJobCreateFailed", note: message });
}

/** Takes a poll if one is due, and creates the next batch of what it asks for. */
export async function createJobs(
  context: JobContext,
  plan: JobPlan,
  assessment: Assessment,
  { jobs, podsOf }: JobsOf,
): Promise<void> {
  const { object, memory, jobFleet, writer, clock } = context;
  const { progress, unsure } = memory;
  if (unsure.size > 0) for (const { name } of jobs) unsure.delete(name);
  if (!progress.burst) {
    const { now } = clock();
    const poll = polls.advancePoll(progress.poll ?? polls.firstPoll(now), assessment.triggers);
    progress.poll = poll;
    if (!polls.isComplete(poll, assessment.triggers, now)) {
      if (poll.open && now >= poll.since) jobFleet.refresh(object.key, poll.since);
      return;
    }
    const { create } = countJobs(plan, assessment, censusOf(plan, jobs, podsOf));
    progress.poll = polls.pollAfterNothing(now);
    if (create === 0) {
      // While Jobs of an older template are kept, a refusal is the reason why.
      if (jobs.every((job) => job.end || job.template === object.template)) progress.refusal = undefined;
      return;
    }
    const polledAt = Math.max(assessment.askedAt, poll.since);
    progress.burst = { polledAt, owed: create, made: 0, why: describeValues(assessment) };
  }

  const { burst } = progress;
  try {
    await writer.confirm(object);
  } catch (error) {
    // By the time that kube-apiserver answers again, the values will be old.
    endBurst(context, plan, burst, 0);
    throw error;
  }
  try {
    await createBatch(context, plan, burst);
    if (burst.owed > 0) return;
    progress.refusal = undefined;
  } catch (error) {
    if (!hasCode(error, 409)) noteRefusal(context, error);
  }
  endBurst(context, plan, burst, progress.refusal?.until ?? 0);
}

function createBatch({ object, memory, writer }: JobContext, plan: JobPlan, burst: Burst): Promise<void> {
  const { unsure } = memory;
  const reused = [...unsure];
  // One Job goes first, so that a quota or a bad template costs one call.
  const length = Math.min(burst.owed, burst.made === 0 ? 1 : BATCH);
  const names = Array.from({ length }, (_, at) => reused[at] ?? newJobName(object));
  return inBatch(names, async (name) => {
    try {
      await writer.create(object, plan, name);
    } catch (error) {
      // A conflict is also what the end of a term, or a Job of this name that cannot be found yet, looks like.
      if (mayHaveLanded(error) || hasCode(error, 409)) unsure.add(name);
      throw error;
    }
    unsure.delete(name);
    burst.owed--;
    burst.made++;
  });
}

function endBurst(
  context: JobContext,
  plan: JobPlan,
  { polledAt, made, why }: Burst,
  notBefore: number,
): void {
  const { object, memory, writer, clock } = context;
  memory.progress.burst = undefined;
  memory.progress.poll = polls.pollAfterCreating(
    polledAt,
    plan.pollingIntervalMs,
    Math.max(notBefore, clock().now),
  );
  if (made > 0)
    writer.notify(object, {
      reason: "KEDAJobsCreated",
      note: `Created ${made} jobs: ${why}`,
      isAction: true,
    });
}
