// The step that the HPA would make at its next visit, made now. It only ever raises a count.

import { isDeepStrictEqual } from "node:util";
import type { StepRecord } from "../../model/early-step.ts";
import type { Hpa } from "../../model/hpa.ts";
import type { ScaledObject } from "../../model/scaled-object.ts";
import type { Moment } from "../../model/time.ts";
import { isSameWorkload, needsProxy, workloadKey } from "../../model/workload.ts";
import { metricsOf, outOfStep } from "../hpa/metrics.ts";
import {
  highestProposal,
  longestPeriodMs,
  recommendedIn,
  SYNC_IN_FLIGHT_MS,
  windowsOf,
  withinBounds,
  type HpaStep,
} from "../hpa/step.ts";
import { asksOf, decidingAsk, settled, type Ask } from "./demand.ts";
import { stepOf, type ObjectMemory } from "./memory.ts";
import { allowedCount, DOUBLING_MS, hasOwnPolicy, setByOthersAt } from "./scale-up-policy.ts";
import type { Running } from "./state.ts";

/** A regular read that is due this soon would only race with a step. */
export const READ_DUE_MS = 2000;
/** The longest that an admission webhook can hold the HPA's write. */
const SLOW_SYNC_MS = 30_000;

export type EarlyStep =
  /** Without an `ask`, it is the last step, made again. */
  | {
      kind: "step";
      ask: Ask | undefined;
      limitedBy: Exclude<HpaStep["limitedBy"], "failure">;
      record: StepRecord;
    }
  /** Left to the HPA, for now or for good. */
  | { kind: "left"; why: string; retryAt?: number };

export function wantsEarlySteps({ intent }: ScaledObject, byDefault: boolean): boolean {
  return (intent.earlyScaleUp ?? byDefault) && !intent.scaleOutPaused;
}

/** Whether a running workload has less than its readings, or a step that the HPA has not read, ask for. */
export function asksForMore(
  { asked, replicas = 0, step }: ObjectMemory,
  hpa: Hpa | undefined,
  now: number,
): boolean {
  return (
    replicas > 0 &&
    Math.min(Math.max(asked, unread(step, now)), hpa?.content.spec.maxReplicas ?? 0) > replicas
  );
}

const unread = (step: StepRecord | undefined, now: number): number =>
  step && now < step.floorUntil ? step.replicas : 0;

/** Undefined if neither an `AverageValue` metric nor an unread step asks for more. */
export function earlyStep(running: Running, memory: ObjectMemory, moment: Moment): EarlyStep | undefined {
  const { now } = moment;
  const { object, facts, plan, target, hpa } = running;
  if (!hpa) return undefined;
  const { spec } = hpa.content;
  const current = target.replicas;
  const most = Math.min(plan.maxReplicas, spec.maxReplicas);
  const ask = decidingAsk(asksOf(running, settled(target)).filter(({ type }) => type === "AverageValue"));
  const before = stepOf(memory, object);
  // A slow sync has overwritten it, or its write was lost.
  const isUndone = current < unread(before, now) && unread(before, now) <= most;
  if (current === 0 || (Math.min(ask?.replicas ?? 0, most) <= current && !isUndone)) return undefined;
  const { byDefault, doubt, nextReadAt } = facts.fleet.earlyFacts(object.key);
  if (!wantsEarlySteps(object, byDefault)) return undefined;

  const why = doubt ?? reasonToLeave(running, hpa);
  if (why) return { kind: "left", why };
  const retryAt = syncEndsAt(hpa, current, memory);
  if (now < retryAt) return { kind: "left", why: "the HPA may be writing a count", retryAt };
  const periodMs = spec.behavior ? longestPeriodMs(spec.behavior.scaleUp) : DOUBLING_MS;
  const setAt = hasOwnPolicy(plan) ? setByOthersAt(memory, hpa, moment) : -Infinity;
  if (now - setAt < periodMs)
    return { kind: "left", why: "someone else has set the count within the scale-up policy's period" };
  if (before && isUndone && setAt < before.at) {
    const record = { ...before, countedUntil: now + periodMs };
    return { kind: "step", ask: undefined, limitedBy: undefined, record };
  }
  if (spec.behavior && now - memory.watchedSince < periodMs)
    return { kind: "left", why: "this replica is too new to know what the scale-up policy has left" };
  const hpaWould = (ask?.proposed?.replicas ?? 0) > current;
  if (hpaWould && nextReadAt !== undefined && Math.abs(nextReadAt - now) <= READ_DUE_MS)
    return { kind: "left", why: "the HPA is about to read", retryAt: nextReadAt + READ_DUE_MS + 1 };

  // The last leader's step knows of the time before this replica watched.
  const earlier = before?.changes.filter(({ at }) => at < memory.watchedSince) ?? [];
  const changes = [...earlier, ...memory.changes].filter(({ at }) => now - at < periodMs);
  const { upMs, downMs } = windowsOf(spec.behavior);
  const stable = Math.min(ask?.replicas ?? 0, ...recommendedIn(upMs, memory.asks, now));
  const replicas = Math.min(stable, allowedCount(spec, current, changes, now), most);
  if (replicas <= current)
    return { kind: "left", why: `the scale-up ${stable <= current ? "window" : "policy"} holds it back` };
  const limit = replicas === most ? "bounds" : replicas === stable ? "stabilization" : "policy";
  const record = {
    workload: workloadKey(object.namespace, object.target),
    at: now,
    replicas,
    floorUntil: now + downMs,
    countedUntil: now + periodMs,
    changes: [...changes, { at: now, from: current, to: replicas }],
  };
  return { kind: "step", ask, limitedBy: replicas === ask?.replicas ? undefined : limit, record };
}

/** A sync overwrites any count. One that was told to move has ended once the count has moved, or its status says why not. */
function syncEndsAt(
  { content: { spec }, isHeld }: Hpa,
  current: number,
  { syncAt, reads, changes }: ObjectMemory,
): number {
  const told = (spec.metrics ?? []).map(({ external }) =>
    external?.target.type === "AverageValue"
      ? reads.find(({ metric }) => metric.toLowerCase() === external.metric.name.toLowerCase())?.proposal
      : undefined,
  );
  const moves =
    !told.includes(undefined) && withinBounds(highestProposal(told, current) ?? current, spec) !== current;
  const isOpen = moves && !isHeld && (changes.at(-1)?.at ?? -Infinity) < syncAt;
  return syncAt + (isOpen ? SLOW_SYNC_MS : SYNC_IN_FLIGHT_MS);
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
  if (target.polled)
    return `the count of a ${target.kind.kind} is only polled, which is too slow to share a scale-up policy`;
  return undefined;
}
