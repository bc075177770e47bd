import { hasCode } from "../../kube/errors.ts";
import type { Assessment } from "../../model/reading.ts";
import type { Job, JobPlan } from "../../model/scaled-job.ts";
import { mayReplace, upkeepOf } from "../../policy/jobs/upkeep.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { inBatch, type JobContext } from "./context.ts";
import { newJobName, noteRefusal } from "./create.ts";

/** Does one batch of what the existing Jobs need. True if it wrote, so that more may be left. */
export async function keepJobs(
  context: JobContext,
  assessment: Assessment | undefined,
  jobs: readonly Job[],
): Promise<boolean> {
  const { object, memory, writer, clock } = context;
  const { deleted, progress } = memory;
  const cached = new Set(deleted.size > 0 ? jobs.map(({ uid }) => uid) : []);
  for (const uid of deleted) if (!cached.has(uid)) deleted.delete(uid);
  const { outdated, restamp, prune } = upkeepOf(
    object,
    jobs.filter(({ uid }) => !deleted.has(uid)),
  );
  if (outdated.length === 0 && progress.replaced !== undefined) {
    const note = `Deleted ${progress.replaced} jobs of an older template`;
    writer.notify(object, { reason: "ScaledJobRolloutCleanupCompleted", note, isAction: true });
    progress.replaced = undefined;
  }
  const { plan } = object;
  // A refused create puts off no trial, since a quota may be full of the very Jobs that are to go.
  const backingOff = clock().now < (progress.trialAt ?? 0);
  const replaces = plan && outdated.length > 0 && mayReplace(assessment) && !backingOff;
  if (!replaces && restamp.length + prune.length === 0) return false;

  await writer.confirm(object);
  if (replaces) await replace(context, plan, outdated);
  // Neither may starve the other if kube-apiserver keeps refusing it.
  await inBatch(
    [
      () => inBatch(restamp, (job) => writer.restamp(object, job)),
      () =>
        inBatch(prune, async (job) => {
          await writer.delete(object, job, "Background", "pruned");
          deleted.add(job.uid);
        }),
    ],
    (part) => part(),
  );
  return true;
}

async function replace(context: JobContext, plan: JobPlan, outdated: readonly Job[]): Promise<void> {
  const { object, memory, writer } = context;
  const { progress, deleted } = memory;
  if (progress.replaced === undefined) {
    try {
      await writer.tryOut(object, plan, newJobName(object));
    } catch (error) {
      if (hasCode(error, 409)) throw error;
      noteRefusal(context, error);
      progress.trialAt = progress.refusal?.until;
      return;
    }
    Object.assign(progress, { replaced: 0, refusal: undefined });
    const note = `Deleting ${outdated.length} unfinished jobs, since jobTargetRef has changed and the rollout strategy is immediate`;
    writer.notify(object, { reason: "ScaledJobRolloutCleanupStarted", note, isAction: true });
  }
  try {
    await inBatch(outdated, async (job) => {
      await writer.delete(object, job, plan.propagation, "replaced");
      deleted.add(job.uid);
      progress.replaced = (progress.replaced ?? 0) + 1;
    });
  } catch (error) {
    if (!hasCode(error, 409))
      writer.notify(object, { reason: "ScaledJobRolloutCleanupFailed", note: messageOf(error) });
    throw error;
  }
}
