import { isDeepStrictEqual } from "node:util";
import type { Caches } from "../fleet/view.ts";
import type { Hpa, HpaContent } from "../model/hpa.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { Clock } from "../model/time.ts";
import { workloadKey, type Target } from "../model/workload.ts";
import type { ActivityRecord } from "../policy/object/cooldown.ts";
import { statusAfter, type Outcome } from "../policy/object/status.ts";
import { statusEvents } from "./events.ts";
import type { Writer } from "./writer.ts";

/** What the leader remembers of one UID. It may be lost at any time, at no cost but a longer wait. */
export interface Memory {
  readonly uid: string;
  readonly firstSeenAt: number;
  activity?: ActivityRecord;
  /** The key of the target that the object named when it was last seen. */
  lastTarget?: string;
  /** The count that was noted as the original, and the key of its target. */
  original?: { target: string; replicas: number };
  /** The HPA that we deleted last, which the cache may still hold. */
  deletedHpaUid?: string;
  /** A write to the HPA got no reply, so the cache may be wrong about it. */
  hpaInDoubt?: boolean;
  /** Until then, a sync of a deleted HPA may still write a count. */
  hpaSilentAt?: number;
  /** An HPA that kube-apiserver or a webhook stored otherwise than we asked. Asking again would change nothing. */
  altered?: { asked: HpaContent; stored: HpaContent };
  /** The reasons of the Events about readings that were last recorded. */
  reported?: string;
  /** The restore of the count on deletion. */
  restore?: { since: number; failures: number };
  /** Repairs of the HPA in quick succession, and the time of the last. */
  repairs?: { count: number; at: number };
}

/** One reconcile of one object. */
export interface Context {
  object: ScaledObject;
  memory: Memory;
  caches: Caches;
  writer: Writer;
  clock: Clock;
}

export function ownHpas({ object, memory, caches }: Context): Hpa[] {
  return caches.hpas.ownedBy(object.key).filter(({ uid }) => uid !== memory.deletedHpaUid);
}

export function namedTarget({ object }: Context): string {
  return workloadKey(object.namespace, object.target);
}

/** The original count in memory, if it is that of the target that the object names now. */
export function notedCount(context: Context): number | undefined {
  const { original } = context.memory;
  return original?.target === namedTarget(context) ? original.replicas : undefined;
}

/** Writes the status if the outcome changes it. */
export async function settle(context: Context, outcome: Outcome, target: Target | undefined): Promise<void> {
  const { object, writer } = context;
  const status = statusAfter(object, outcome, target, notedCount(context));
  if (isDeepStrictEqual(status, object.status)) return;
  await writer.setStatus(object, status);
  for (const event of statusEvents(object.status, status)) writer.notify(object, event);
}
