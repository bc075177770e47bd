import { hasCode } from "../kube/errors.ts";
import type { ObjectReading } from "../model/reading.ts";
import { restampAt } from "../policy/object/cooldown.ts";
import { desiredHpa } from "../policy/hpa/manifest.ts";
import { decide, type Runnable, type Running } from "../policy/object/state.ts";
import { metricsOf, outOfStep } from "../policy/hpa/metrics.ts";
import { DESCENT_CHECK_MS, WRITE_CAUSES, type ReplicaDecision } from "../policy/object/replicas.ts";
import { describeSource } from "../policy/schedule/bounds.ts";
import { messageOf } from "../telemetry/logger.ts";
import { applyHpa, liveHpa, syncProxy } from "./apply-hpa.ts";
import { settle, type Context } from "./context.ts";
import { AT_ONCE, type Revisit } from "./controller.ts";
import { stepEarly } from "./early-step.ts";
import { describeValues, readingEvents } from "./events.ts";

/** A first status, and an HPA's new metrics, wait this long for the first reading. */
const FIRST_READING_MS = 1500;
/** Objects that woke together are not all stamped again in the same second. */
const RESTAMP_SPREAD_MS = 300_000;

/** Reconciles an object that is valid and not paused. */
export async function run(context: Context, runnable: Runnable): Promise<Revisit> {
  const { object, memory, caches } = context;
  const moment = context.clock();
  const live = liveHpa(context);
  const running = decide(object, runnable, live, memory.activity, moment);
  const { plan, target, reading, activity, record, decision } = running;
  memory.activity = record;
  const { write, idleFrom, hpaMinReplicas: minReplicas } = decision;

  // Each part is tried even if an earlier one failed: no fault elsewhere may keep a workload from waking.
  const errors: unknown[] = [];
  const attempt = <T>(work: Promise<T>): Promise<T | undefined> =>
    work.catch((error: unknown) => void errors.push(error));

  // A window's count goes first, unless the HPA's maximum would undo it.
  const timed = write?.cause === "schedule";
  const countFirst = timed && write.replicas <= (live?.content.spec.maxReplicas ?? Infinity);
  if (countFirst) await attempt(writeCount(context, running, write));
  const proxied =
    !write && (await attempt(syncProxy(context, target, () => describeValues(reading)))) !== false;
  const wanted = desiredHpa({
    object,
    plan,
    target,
    triggers: reading.triggers,
    minReplicas,
    live: live?.content,
    mark: running.scheduled?.mark,
  });
  const failedBefore = errors.length;
  const pending = reading.triggers.some(({ outcome }) => outcome.kind === "pending");
  // From Kubernetes 1.37 a new or edited HPA reads at once, and a read that fails costs it a whole period.
  const firstReadingInMs = Math.max(memory.firstSeenAt, reading.plannedAt) + FIRST_READING_MS - moment.now;
  const unread =
    !timed &&
    pending &&
    firstReadingInMs > 0 &&
    wanted &&
    (!live || outOfStep(metricsOf(plan, reading), live.content.spec));
  const hpa = wanted && !unread ? await attempt(applyHpa(context, wanted)) : undefined;
  const hpaError = errors[failedBefore];
  if (
    hpa &&
    live &&
    minReplicas < (live.content.spec.minReplicas ?? 1) &&
    minReplicas === plan.idleReplicas
  ) {
    const note = `Lowered the HPA's minimum to the idle count of ${minReplicas}: ${describeValues(reading)}`;
    context.writer.notify(object, { reason: "KEDAScaleTargetDeactivated", note, isAction: true });
  }

  if (timed && !countFirst) {
    const replicas = Math.min(write.replicas, (hpa ?? live)?.content.spec.maxReplicas ?? Infinity);
    if (replicas > target.replicas) await attempt(writeCount(context, running, { ...write, replicas }));
  }
  // The status waits at the back of the queue, behind the counts of the other selected objects.
  if (timed && errors.length === 0) return AT_ONCE;

  const deferred = !write && (unread || (pending && !object.status.conditions && firstReadingInMs > 0));
  const hpaProblem = hasCode(hpaError, 400, 403, 422)
    ? `cannot write the HPA: ${messageOf(hpaError)}`
    : undefined;
  if (!deferred && (hpaError === undefined || hpaProblem)) {
    // The stamp is stored before the wake, so that a new leader cannot find the workload awake without one.
    const cooling = idleFrom !== undefined || write?.cause === "idle" || decision.awaitsDescent === true;
    const assessment = { ...reading, activity };
    await attempt(
      settle(
        context,
        { kind: "running", plan, assessment, record, cooling, hpa: hpa ?? live, hpaProblem },
        target,
      ),
    );
  }
  noteReadings(context, reading);
  if (write && !timed) await attempt(writeCount(context, running, write));
  // The step rests on the HPA as it is stored, and on a count that no write above has outdated.
  const early = proxied ? undefined : await attempt(stepEarly(context, { ...running, hpa }));
  if (errors.length > 0) throw errors[0];

  if (write || activity !== reading.activity) return AT_ONCE;
  if (deferred || unread) return { afterMs: firstReadingInMs, urgent: false };
  if (early) return early;
  if (decision.awaitsDescent) return { afterMs: DESCENT_CHECK_MS, urgent: false };
  if (idleFrom !== undefined) {
    if (idleFrom > moment.now) return { afterMs: idleFrom - moment.now, urgent: false };
    caches.fleet.awaitFresh(object.key, idleFrom);
  }
  if (activity !== "active") return undefined;
  return { afterMs: restampAt(record) - moment.now + Math.random() * RESTAMP_SPREAD_MS, urgent: false };
}

async function writeCount(
  { object, caches, writer }: Context,
  { target, reading, scheduled }: Running,
  { replicas, cause }: NonNullable<ReplicaDecision["write"]>,
): Promise<void> {
  const forced = cause === "wake" && object.intent.forceActivation;
  const window = scheduled?.bounds.minBy ? ` (${describeSource(scheduled.bounds.minBy)})` : "";
  const why = `${forced ? "activation is forced" : WRITE_CAUSES[cause]}${window}; ${describeValues(reading)}`;
  // The calls that lead up to the write take time, in which load may return.
  const stillIdle = (): boolean => caches.fleet.of(object.key)?.activity === "idle";
  try {
    await writer.scale(object, target, replicas, cause, why, cause === "idle" ? stillIdle : undefined);
  } catch (error) {
    const reason = cause === "idle" ? "KEDAScaleTargetDeactivationFailed" : "KEDAScaleTargetActivationFailed";
    if (!hasCode(error, 409))
      writer.notify(object, { reason, note: `Could not scale to ${replicas}: ${messageOf(error)}` });
    throw error;
  }
}

function noteReadings({ object, memory, writer }: Context, reading: ObjectReading): void {
  const events = readingEvents(reading);
  const reported = events.map(({ reason }) => reason).join();
  if (reported !== memory.reported) for (const event of events) writer.notify(object, event);
  memory.reported = reported;
}
