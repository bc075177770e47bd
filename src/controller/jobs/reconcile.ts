import { isDeepStrictEqual } from "node:util";
import { hasCode } from "../../kube/errors.ts";
import { KEDA_FINALIZER } from "../../model/object.ts";
import type { Assessment } from "../../model/reading.ts";
import { conditionEvents, readingEvents } from "../../policy/events.ts";
import { EARLY_MS } from "../../policy/jobs/poll.ts";
import { JOB_STATUS_EVENTS, jobStatusAfter } from "../../policy/jobs/status.ts";
import { reasonsOf } from "../../policy/object/term.ts";
import type { JobsOf } from "../../targets/jobs.ts";
import { messageOf } from "../../telemetry/logger.ts";
import type { Revisit } from "../controller.ts";
import type { JobContext } from "./context.ts";
import { createJobs } from "./create.ts";
import { keepJobs } from "./upkeep.ts";

const NEXT_TURN: Revisit = { afterMs: 0, urgent: false };

/** Brings one ScaledJob's Jobs and status one step nearer to what it asks. `existing` is absent until they are listed. */
export async function reconcileJobs(context: JobContext, existing: JobsOf | undefined): Promise<Revisit> {
  const { object, memory, jobFleet, clock } = context;
  const { plan, deleting } = object;
  // KEDA would add a missing finalizer in a way that raises the generation, and then delete every Job.
  if (deleting === object.finalizers.includes(KEDA_FINALIZER)) return toggleFinalizer(context);
  if (deleting) return undefined;

  const assessment = jobFleet.of(object.key);
  // Each part is tried even if an earlier one failed.
  const errors: unknown[] = [];
  const failed = (error: unknown): void => void errors.push(error);
  if (existing && plan && assessment) await createJobs(context, plan, assessment, existing).catch(failed);
  const wrote = existing && (await keepJobs(context, assessment, existing.jobs).catch(failed));
  if (!assessment || (existing && assessment.askedAt > -Infinity))
    await settle(context, assessment).catch(failed);
  if (errors.length > 0) throw errors[0];

  const { burst, poll } = memory.progress;
  if (burst || wrote) return NEXT_TURN;
  // By then the poll's own query has most likely run, and no other is needed.
  const afterMs = poll?.open ? poll.since + 2 * EARLY_MS - clock().now : 0;
  return afterMs > 0 ? { afterMs, urgent: false } : undefined;
}

async function toggleFinalizer({ object, writer }: JobContext): Promise<Revisit> {
  const others = object.finalizers.filter((finalizer) => finalizer !== KEDA_FINALIZER);
  await writer.setFinalizers(object, object.deleting ? others : [...others, KEDA_FINALIZER]);
  if (!object.deleting) return NEXT_TURN;
  writer.notify(object, { reason: "ScaledJobDeleted", note: "The ScaledJob was deleted" });
  return undefined;
}

async function settle(context: JobContext, assessment: Assessment | undefined): Promise<void> {
  const { object, memory, writer, clock } = context;
  const { progress } = memory;
  const events = assessment ? readingEvents(assessment) : [];
  if (object.warning) events.push({ reason: "KEDAScalerInfo", note: object.warning });
  const reported = reasonsOf(events);
  if (reported !== progress.reported) for (const event of events) writer.notify(object, event);
  progress.reported = reported;

  const status = jobStatusAfter(object, { assessment, refusal: progress.refusal?.message }, clock().wallMs);
  if (isDeepStrictEqual(status, object.status)) return;
  await writer.setStatus(object, status).catch((error: unknown) => {
    if (!hasCode(error, 404, 409))
      writer.notify(object, { reason: "ScaledJobUpdateFailed", note: messageOf(error) });
    throw error;
  });
  for (const event of conditionEvents(JOB_STATUS_EVENTS, object.status, status)) writer.notify(object, event);
}
