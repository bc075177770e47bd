import type { Plan } from "../../../src/model/plan.ts";
import type { TriggerReading } from "../../../src/model/reading.ts";
import type { Counts, Target } from "../../../src/model/workload.ts";
import { toScaledObject } from "../../../src/objects/scaled-object.ts";
import { assess } from "../../../src/policy/object/assess.ts";
import { NO_STATE } from "../../../src/readings/trigger-state.ts";
import { WATCHED_KINDS } from "../../../src/targets/workloads.ts";
import type { Json } from "../kube/memory-api.ts";
import { trigger } from "./world.ts";

/** A valid ScaledObject, created at wall time 0. */
export function objectWith(spec: Json = {}, metadata: Json = {}) {
  const identity = { namespace: "shop", name: "web", uid: "uid-1", resourceVersion: "1" };
  const object = toScaledObject({
    metadata: { ...identity, creationTimestamp: new Date(0).toISOString(), ...metadata },
    spec: { scaleTargetRef: { name: "web" }, triggers: [trigger("a")], ...spec },
  });
  if (!object.plan) throw new Error(object.problem);
  return { ...object, plan: object.plan };
}

export function targetAt(replicas: number, counts: Partial<Counts> = {}): Target {
  const place = { kind: WATCHED_KINDS[0]!, namespace: "shop", name: "web" };
  return { ...place, replicas, currentReplicas: replicas, readyReplicas: replicas, ...counts };
}

export type State = number | "pending" | "failed" | "fallback";

/** What the plan's queried triggers add up to when they are in these states. */
export function assessmentOf(plan: Plan, states: readonly State[]) {
  const queried = plan.triggers.flatMap((it) =>
    it.description.kind === "external" ? { it, ...it.description } : [],
  );
  const triggers = queried.map(({ it, metric }, position): TriggerReading => {
    const state = states[position]!;
    const times = { askedAt: 0, latencyMs: 1 };
    const common = {
      plan: it,
      metrics: [{ ...metric, name: `s${it.index}-${metric.name}` }],
      pushed: false,
      fallingBack: state === "fallback",
      log: { ...NO_STATE.log, failures: { failed: 1, fallback: 1000 }[state as string] ?? 0 },
      active: state === "fallback" || undefined,
    };
    if (typeof state === "number")
      return {
        ...common,
        active: state > 0,
        outcome: { kind: "value", sample: { values: [state] }, ...times },
      };
    if (state === "pending") return { ...common, outcome: { kind: "pending", message: "not yet" } };
    return {
      ...common,
      outcome: { kind: "failed", cause: "timeout", message: "no answer \ud83d", ...times },
    };
  });
  return { ...assess(plan, triggers, false, 0), plan, scheduled: undefined };
}
