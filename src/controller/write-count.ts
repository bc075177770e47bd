import type { Caches } from "../fleet/fleet.ts";
import { SCALED_OBJECTS } from "../kube/resources.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { Clock } from "../model/time.ts";
import type { Target } from "../model/workload.ts";
import { decide } from "../policy/object/decide.ts";
import type { CountWrite } from "../policy/object/writes.ts";
import { scalePath, type Scalable } from "../targets/workloads.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Recorder } from "./recorder.ts";
import { mayHaveLanded, outdated, type Writer } from "./writer.ts";

/** One visit of the leader to one object. */
export interface Visit extends Caches {
  object: ScaledObject;
  writer: Writer;
  recorder: Pick<Recorder, "writing">;
  metrics: Metrics;
  clock: Clock;
}

/** Fails with a conflict unless the object, the count and the decision are all still what they were. */
export async function writeCount(write: CountWrite, visit: Visit): Promise<void> {
  const { object, writer, objects, targets, fleet, steps, recorder, metrics } = visit;
  const { key } = object;
  const { target, replicas, cause, why, step } = write;
  const stepBefore = fleet.memoryOf(key).step;
  let replied: ((landed: boolean) => void) | undefined;
  try {
    if (step && !(await steps.publish(key, step))) throw outdated("not every replica has the early step");
    const [scale] = await Promise.all([
      requireCount(target, target.replicas, visit),
      writer.confirm(SCALED_OBJECTS, object, objects),
    ]);
    if (!isStillWanted(write, visit)) throw outdated("the readings have changed");
    replied = recorder.writing(key, { to: replicas, cause, why });
    // The Scale has the resource version that was just read.
    targets.observeScale(
      key,
      target,
      await writer.send("PUT", scalePath(target), { body: { ...scale, spec: { replicas } } }),
    );
  } catch (error) {
    if (replied && mayHaveLanded(error)) throw error;
    replied?.(false);
    if (step) void steps.publish(key, stepBefore);
    throw error;
  }
  replied(true);
  metrics.replicaWrites.inc({ cause });
}

/** Reads `/scale` afresh, and fails with a conflict if it has another count. */
export async function requireCount(
  target: Target,
  replicas: number,
  { object, targets }: Visit,
): Promise<Scalable> {
  const scale = await targets.readScale(object.key, target);
  if ((scale.spec?.replicas ?? 0) !== replicas) throw outdated("the target's count has changed");
  return scale;
}

/** The calls that lead up to a write take time, in which load may return or the HPA may read. */
function isStillWanted({ cause, replicas }: CountWrite, { object, objects, fleet, clock }: Visit): boolean {
  const state = fleet.stateOf(objects.get(object.key) ?? object);
  const { writes } = decide(state, fleet.memoryOf(object.key), clock());
  return writes
    .flat()
    .some((again) => again.kind === "count" && again.cause === cause && again.replicas >= replicas);
}
