import { hasCode } from "../kube/errors.ts";
import { KEDA_FINALIZER, SCALED_OBJECTS } from "../kube/resources.ts";
import { conditionOf } from "../model/scaled-object.ts";
import type { Target } from "../model/workload.ts";
import { stateOf } from "../policy/object/state.ts";
import { rivalObject } from "../policy/claims/refusals.ts";
import { pausedTarget, pauseMessage, type Outcome } from "../policy/object/status.ts";
import { messageOf } from "../telemetry/logger.ts";
import { ownHpas, settle, type Context } from "./context.ts";
import { AT_ONCE, type Revisit } from "./controller.ts";
import { fixCount, stopAutoscaling } from "./fixed-count.ts";
import { countToRestore, dropOldTargetsCount, recordOriginalCount } from "./original-count.ts";
import { run } from "./run.ts";

/** A restore that keeps failing must not keep the object, or its namespace, from being deleted. */
const RESTORE_ATTEMPTS = 5;
/** Unless the restore is refused outright, it is also tried for this long. */
const RESTORE_PATIENCE_MS = 15_000;

/** Brings one object's HPA, count and status in line with its spec and annotations. */
export async function reconcile(context: Context): Promise<Revisit> {
  const { object, caches } = context;
  const state = stateOf(object, caches, ownHpas(context).length > 0);
  const { target } = state;
  if (state.state === "deleting") return finalize(context, target);
  if (object.restoresOnDelete !== object.finalizers.includes(KEDA_FINALIZER)) {
    await setFinalizer(context, object.restoresOnDelete);
    return AT_ONCE;
  }
  if (await dropOldTargetsCount(context)) return AT_ONCE;
  const isOurs = state.state !== "refused" || state.cause !== "rival";
  if (target && isOurs && (await recordOriginalCount(context, target))) return AT_ONCE;

  if (state.state === "running") return run(context, state);
  if (state.state === "paused") return pause(context, target);
  if (state.state !== "refused") return undefined;
  if (state.endsAutoscaling) await stopAutoscaling(context);
  const reason = state.cause === "unreadableTarget" ? "ErrorGettingCurrentReplicas" : undefined;
  return refuse(context, state.message, target, reason);
}

async function pause(context: Context, target: Target | undefined): Promise<Revisit> {
  const { object, memory } = context;
  const { intent, status } = object;
  memory.activity = undefined;
  if (intent.pause.kind === "atCount" && !target) return void (await stopAutoscaling(context));
  const wanted =
    intent.pause.kind === "atCount" && target
      ? ({
          target,
          replicas: intent.pause.replicas,
          cause: "pause",
          why: "paused-replicas asks for it",
        } as const)
      : undefined;
  const paused = conditionOf(status, "Paused");
  const reported =
    paused?.status === "True" &&
    paused.message === pauseMessage(intent) + pausedTarget(object) &&
    ownHpas(context).length === 0;
  let revisit: Revisit;
  try {
    revisit = await fixCount(context, wanted, reported);
  } catch (error) {
    if (hasCode(error, 400, 403, 422)) await refuse(context, `cannot pause: ${messageOf(error)}`, target);
    else if (paused?.status === "True") await settle(context, { kind: "paused", holds: false }, target);
    throw error;
  }
  // While the pause takes hold, the status needs a write only if it claims one.
  if (!revisit || paused?.status === "True")
    await settle(context, { kind: "paused", holds: !revisit }, target);
  return revisit;
}

async function finalize(context: Context, target: Target | undefined): Promise<Revisit> {
  const { object, memory, caches } = context;
  if (!object.finalizers.includes(KEDA_FINALIZER)) return undefined;
  const state = caches.targets.stateOf(object.key);
  const replicas = countToRestore(context, target);
  if (replicas !== undefined && !(target && rivalObject(object, target, caches))) {
    const { now } = context.clock();
    const restore = (memory.restore ??= { since: now, failures: 0 });
    const patient = now - restore.since < RESTORE_PATIENCE_MS;
    const mayAppear =
      state.phase === "pending" || (state.phase === "problem" && state.problem === "unreadable");
    if (mayAppear && patient) return { afterMs: 1000, urgent: true };
    if (target) {
      const why = "the ScaledObject is being deleted, and restoreToOriginalReplicaCount is set";
      try {
        const revisit = await fixCount(context, { target, replicas, cause: "restore", why }, false);
        if (revisit && patient) return revisit;
      } catch (error) {
        const mayPass = patient && !hasCode(error, 400, 403, 404, 422);
        if (++restore.failures < RESTORE_ATTEMPTS || mayPass) throw error;
      }
    }
  }
  await setFinalizer(context, false);
  return undefined;
}

function setFinalizer({ object, writer }: Context, present: boolean): Promise<void> {
  const others = object.finalizers.filter((finalizer) => finalizer !== KEDA_FINALIZER);
  return writer.setFinalizers(SCALED_OBJECTS, object, present ? [...others, KEDA_FINALIZER] : others);
}

async function refuse(
  context: Context,
  message: string,
  target: Target | undefined,
  reason: Extract<Outcome, { kind: "refused" }>["reason"] = "ScaledObjectCheckFailed",
): Promise<Revisit> {
  context.memory.activity = undefined;
  await settle(context, { kind: "refused", reason, message }, target);
  return undefined;
}
