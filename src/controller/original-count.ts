import { conditionOf, isFullyPaused } from "../model/scaled-object.ts";
import { workloadKey, type Target } from "../model/workload.ts";
import { foreignHpa, hpaOnTarget, rivalHpa, strayHpa } from "../policy/claims/refusals.ts";
import { pausedTarget } from "../policy/object/status.ts";
import { namedTarget, notedCount, type Context } from "./context.ts";

/**
 * Drops a stored count that was another target's. The status does not name its target,
 * so the next leader could not tell. Gives whether it wrote the status.
 */
export async function dropOldTargetsCount(context: Context): Promise<boolean> {
  const { object, memory, writer } = context;
  const { originalReplicaCount: stored, ...rest } = object.status;
  const retargeted = isRetargeted(context);
  const isDue = retargeted && stored !== undefined;
  if (isDue) await writer.setStatus(object, rest);
  memory.lastTarget = namedTarget(context);
  // Remembered, so that a mistyped name does not cost the count.
  if (!retargeted && stored !== undefined) memory.original = { target: memory.lastTarget, replicas: stored };
  return isDue;
}

/** Notes the count that a target has when the object first gets it. Gives whether it wrote the status. */
export async function recordOriginalCount(context: Context, target: Target): Promise<boolean> {
  const { object, memory, writer } = context;
  if (object.status.originalReplicaCount !== undefined || awaitsHandover(context)) return false;
  const replicas = notedCount(context) ?? target.replicas;
  memory.original = { target: namedTarget(context), replicas };
  // Stored before anything can scale the target, in case we die in between.
  if (object.restoresOnDelete)
    await writer.setStatus(object, { ...object.status, originalReplicaCount: replicas });
  return object.restoresOnDelete;
}

/** The count to leave behind on deletion. There is none if it was another target's, or another HPA scales this one. */
export function countToRestore(context: Context, target: Target | undefined): number | undefined {
  const { object, caches } = context;
  // No HPA wakes a workload from zero.
  const handedOver = target && target.replicas > 0 && foreignHpa(object, caches);
  const applies = object.restoresOnDelete && !isRetargeted(context) && !handedOver;
  return applies ? object.status.originalReplicaCount : undefined;
}

/** The count that matters is the one at which another HPA lets go. */
function awaitsHandover({ object, caches }: Context): boolean {
  if (!foreignHpa(object, caches) || hpaOnTarget(object, caches)) return false;
  return isFullyPaused(object) || rivalHpa(object, caches) !== undefined;
}

/** A new leader has no memory, but the HPA, the proxy or the message of a pause still names the old target. */
function isRetargeted(context: Context): boolean {
  const { key, namespace } = context.object;
  const { lastTarget } = context.memory;
  if (lastTarget !== undefined) return lastTarget !== namedTarget(context);
  const { message = "" } = conditionOf(context.object.status, "Paused") ?? {};
  if (message.endsWith(")") && !message.endsWith(pausedTarget(context.object))) return true;
  const proxied = context.caches.proxies.get(key)?.spec.targetRef;
  if (proxied && workloadKey(namespace, proxied) !== namedTarget(context)) return true;
  return strayHpa(context.object, context.caches.hpas) !== undefined;
}
