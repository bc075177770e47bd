import { hasCode } from "../kube/errors.ts";
import { figure } from "../model/text.ts";
import { earlyStep } from "../policy/object/early-step.ts";
import type { Running } from "../policy/object/state.ts";
import type { Context } from "./context.ts";
import { AT_ONCE, type Revisit } from "./controller.ts";
import { describeValues } from "./events.ts";

const LIMITS = {
  bounds: "maxReplicaCount",
  stabilization: "the scale-up window",
  policy: "the limit on one step",
};

/** Raises the count without waiting for the HPA, if `policy` has a step to make. */
export async function stepEarly(context: Context, running: Running): Promise<Revisit> {
  const { object, caches, writer, clock } = context;
  const { key } = object;
  const facts = caches.fleet.earlyFacts(key);
  const { now } = clock();
  const step = facts && earlyStep(object, running, facts, now);
  if (!facts || !step) return undefined;
  if (step.kind === "left")
    return step.retryAt === undefined ? undefined : { afterMs: step.retryAt - now, urgent: true };

  const { aim, replicas, limitedBy, record } = step;
  const limit = limitedBy ? `, of which ${LIMITS[limitedBy]} allows ${replicas}` : "";
  const why = `${aim.metric.name} asks for ${aim.replicas} at a target of ${figure(aim.metric.target)}${limit}; ${describeValues(running.reading)}`;
  // A sync that read just before the followers had the step could overwrite it with a lower count.
  const isUnrivalled = (): boolean => caches.fleet.earlyFacts(key)?.syncAt === facts.syncAt;
  const withdraw = (): void => void caches.steps.set(key, facts.record);
  if (!(await caches.steps.set(key, record))) {
    withdraw();
    return undefined;
  }
  try {
    await writer.scale(object, running.target, replicas, "early", why, isUnrivalled);
  } catch (error) {
    // Any other failure may have come after the write landed.
    if (hasCode(error, 400, 403, 404, 409, 422, 429)) withdraw();
    throw error;
  }
  return AT_ONCE;
}
