import type { OwnCause } from "../model/count-change.ts";
import type { Target } from "../model/workload.ts";
import { SYNC_IN_FLIGHT_MS } from "../policy/object/early-step.ts";
import { ownHpas, type Context } from "./context.ts";
import type { Revisit } from "./controller.ts";

export interface FixedCount {
  target: Target;
  replicas: number;
  cause: OwnCause;
  why: string;
}

/** Deletes the object's HPA and its proxy. */
export async function stopAutoscaling(context: Context): Promise<void> {
  const { object, memory, caches, writer } = context;
  for (const hpa of ownHpas(context)) {
    memory.hpaInDoubt = true;
    try {
      await writer.deleteHpa(hpa);
    } finally {
      // A call that failed may have landed at any time until now.
      memory.hpaSilentAt = context.clock().now + SYNC_IN_FLIGHT_MS;
    }
    memory.deletedHpaUid = hpa.uid;
  }
  const proxy = caches.proxies.get(object.key);
  if (proxy) await writer.deleteProxy(object, proxy);
}

/**
 * Ends autoscaling and sets the count, if one is given. It gives undefined once kube-apiserver itself,
 * and no cache, has shown both to be so after any HPA sync in flight; `confirmed` says that it did before.
 */
export async function fixCount(
  context: Context,
  wanted: FixedCount | undefined,
  confirmed: boolean,
): Promise<Revisit> {
  const { object, memory, caches, writer } = context;
  await stopAutoscaling(context);
  if (wanted && wanted.target.replicas !== wanted.replicas) {
    await writer.scale(object, wanted.target, wanted.replicas, wanted.cause, wanted.why);
  }
  if (confirmed && memory.hpaSilentAt === undefined && !memory.hpaInDoubt) return undefined;
  // The leader before us may have deleted the HPA just before it went.
  const waitMs = (memory.hpaSilentAt ?? memory.firstSeenAt + SYNC_IN_FLIGHT_MS) - context.clock().now;
  if (waitMs > 0) return { afterMs: waitMs, urgent: true };

  const [hpa, scale] = await Promise.all([
    writer.findHpa(object),
    wanted && caches.targets.readScale(object.key, wanted.target),
  ]);
  if (hpa?.owner === object.name || (scale && (scale.spec?.replicas ?? 0) !== wanted?.replicas)) {
    return { afterMs: SYNC_IN_FLIGHT_MS, urgent: true };
  }
  memory.hpaSilentAt = undefined;
  memory.hpaInDoubt = false;
  return undefined;
}
