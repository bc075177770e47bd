// The step that the HPA would make at its next visit, made now. It only ever raises a count.

import { isDeepStrictEqual } from "node:util";
import type { StepRecord } from "../../model/early-step.ts";
import type { Hpa } from "../../model/hpa.ts";
import type { ScaledObject } from "../../model/scaled-object.ts";
import { isSameWorkload, isWatched, needsProxy } from "../../model/workload.ts";
import { metricsOf, outOfStep } from "../hpa/metrics.ts";
import { longestPeriodMs, recommendedIn, SYNC_IN_FLIGHT_MS, windowsOf, type HpaStep } from "../hpa/step.ts";
import { asksOf, decidingAsk, settled, type Ask } from "./demand.ts";
import type { ObjectMemory } from "./memory.ts";
import { allowedCount, DOUBLING_MS, hasOwnPolicy, subjectOf } from "./scale-up-policy.ts";
import type { Running } from "./state.ts";

/** A regular read that is due this soon would only race with a step. */
export const READ_DUE_MS = 2000;

export type EarlyStep =
  | { kind: "step"; ask: Ask; limitedBy: Exclude<HpaStep["limitedBy"], "failure">; record: StepRecord }
  /** Left to the HPA, for now or for good. */
  | { kind: "left"; why: string; retryAt?: number };

export function wantsEarlySteps({ intent }: ScaledObject, byDefault: boolean): boolean {
  return (intent.earlyScaleUp ?? byDefault) && !intent.scaleOutPaused;
}

/** Whether the readings ask for more than a running workload has, and than its HPA's maximum forbids. */
export function asksForMore(
  { asked, replicas = 0 }: Pick<ObjectMemory, "asked" | "replicas">,
  hpa: Hpa | undefined,
): boolean {
  return replicas > 0 && Math.min(asked, hpa?.content.spec.maxReplicas ?? 0) > replicas;
}

/** Undefined if no `AverageValue` metric asks for more. */
export function earlyStep(running: Running, memory: ObjectMemory, now: number): EarlyStep | undefined {
  const { object, facts, plan, target, hpa } = running;
  const current = target.replicas;
  const ask = decidingAsk(asksOf(running, settled(target)).filter(({ type }) => type === "AverageValue"));
  const asked = Math.min(ask?.replicas ?? 0, plan.maxReplicas);
  if (!hpa || !ask || !asksForMore({ asked, replicas: current }, hpa)) return undefined;
  const { byDefault, doubt, nextReadAt } = facts.fleet.earlyFacts(object.key);
  if (!wantsEarlySteps(object, byDefault)) return undefined;

  const { spec } = hpa.content;
  const why = doubt ?? reasonToLeave(running, hpa);
  if (why) return { kind: "left", why };
  const periodMs = spec.behavior ? longestPeriodMs(spec.behavior.scaleUp) : DOUBLING_MS;
  if (spec.behavior && now - memory.watchedSince < periodMs)
    return { kind: "left", why: "this replica is too new to know what the scale-up policy has left" };
  if (now - memory.syncAt < SYNC_IN_FLIGHT_MS)
    return {
      kind: "left",
      why: "the HPA may be writing a count",
      retryAt: memory.syncAt + SYNC_IN_FLIGHT_MS,
    };
  const hpaWould = (ask.proposed?.replicas ?? 0) > current;
  if (hpaWould && nextReadAt !== undefined && Math.abs(nextReadAt - now) <= READ_DUE_MS)
    return { kind: "left", why: "the HPA is about to read", retryAt: nextReadAt + READ_DUE_MS + 1 };

  const subject = subjectOf(hpa, target);
  const before = memory.step?.subject === subject ? memory.step.lows : [];
  const rises = memory.changes.flatMap(({ at, from, to }) => (to > from ? { at, replicas: from } : []));
  const lows = [...rises, ...before].filter(({ at }) => now - at < periodMs);
  const { upMs, downMs } = windowsOf(spec.behavior);
  const stable = Math.min(ask.replicas ?? 0, ...recommendedIn(upMs, memory.asks, now));
  const most = Math.min(plan.maxReplicas, spec.maxReplicas);
  const replicas = Math.min(stable, allowedCount(spec, current, lows, now), most);
  if (replicas <= current)
    return { kind: "left", why: `the scale-up ${stable <= current ? "window" : "policy"} holds it back` };
  const limit = replicas === most ? "bounds" : replicas === stable ? "stabilization" : "policy";
  const times = { at: now, floorUntil: now + downMs, countedUntil: now + periodMs };
  const record = { ...times, subject, replicas, lows: [...lows, { at: now, replicas: current }] };
  return { kind: "step", ask, limitedBy: replicas === ask.replicas ? undefined : limit, record };
}

function reasonToLeave({ object, plan, target, assessment }: Running, hpa: Hpa): string | undefined {
  const { spec } = hpa.content;
  const { status, reason = "" } = hpa.scalingActive ?? {};
  // An HPA that cannot work at all would never bring the count down again.
  if (status === "False" && !/^(ScalingDisabled|FailedGet\w+Metric)$/.test(reason))
    return `the HPA cannot scale (${reason})`;
  const aimsElsewhere = !needsProxy(target.kind) && !isSameWorkload(spec.scaleTargetRef, object.target);
  const sameRules =
    !hasOwnPolicy(plan) ||
    isDeepStrictEqual(spec.behavior?.scaleUp?.policies, plan.behavior?.scaleUp?.policies);
  if (aimsElsewhere || !sameRules || outOfStep(metricsOf(plan, assessment), spec))
    return "the HPA is not yet as the ScaledObject has it";
  if (!hasOwnPolicy(plan)) return undefined;
  if (spec.metrics?.some(({ external }) => external?.target.type !== "AverageValue"))
    return "only AverageValue metrics can hold the HPA to a scale-up policy that it shares with upbeat";
  // A cap that rests on an outdated count could ask the HPA to shrink the workload.
  if (!isWatched(target.kind))
    return `the count of a ${target.kind.kind} is only polled, which is too slow to share a scale-up policy`;
  return undefined;
}
