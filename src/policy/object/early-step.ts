// The step that the HPA would make at its next visit, made now. It only ever raises a count.

import { isDeepStrictEqual } from "node:util";
import type { CountUntil, EarlyFacts, StepRecord } from "../../model/early-step.ts";
import type { Hpa, HpaBehavior, HpaSpec } from "../../model/hpa.ts";
import type { Plan } from "../../model/plan.ts";
import type { ScaledObject } from "../../model/scaled-object.ts";
import { isSameWorkload, isWatched, needsProxy, type Target } from "../../model/workload.ts";
import type { Running } from "./state.ts";
import {
  doubled,
  longestPeriodMs,
  policyLimit,
  propose,
  recommendedIn,
  windowsOf,
  type HpaStep,
} from "../hpa/step.ts";
import { exactCount, metricsOf, outOfStep, type Metric } from "../hpa/metrics.ts";

/** An HPA sync that has read its metrics writes its count well within this time. */
export const SYNC_IN_FLIGHT_MS = 1500;
/** A regular read that is due this soon would only race with a step. */
export const READ_DUE_MS = 2000;
/** Without `behavior`, the count doubles at most once in the HPA controller's default period. */
const DOUBLING_MS = 15_000;
/** The longest that Kubernetes lets a policy's period be. */
export const LONGEST_PERIOD_MS = 1_800_000;

/** What an object's `AverageValue` metrics ask for. */
export interface Aim {
  replicas: number;
  metric: Metric;
  /** False for a cron's or a fallback's count that lies within the HPA's tolerance. */
  hpaWould: boolean;
}

export type EarlyStep =
  | {
      kind: "step";
      aim: Aim;
      replicas: number;
      limitedBy: Exclude<HpaStep["limitedBy"], "failure">;
      record: StepRecord;
    }
  /** Left to the HPA, for now or for good. */
  | { kind: "left"; why: string; retryAt?: number };

export function aimOf(
  metrics: readonly Metric[],
  replicas: number,
  behavior: HpaBehavior | undefined,
): Aim | undefined {
  // A rollout inflates `status.replicas`, so the tolerance is taken around the count itself.
  const counts = { replicas, currentReplicas: replicas, readyReplicas: replicas };
  let best: Aim | undefined;
  for (const metric of metrics) {
    const { type, state, target } = metric;
    if (type !== "AverageValue" || state.kind === "missing") continue;
    const exact = exactCount(metric, replicas);
    const value = state.kind === "value" ? state.value : (exact ?? 0) * target;
    const proposal = propose(value, target, type, counts, behavior).replicas;
    const aim = { replicas: exact ?? proposal, metric, hpaWould: proposal > replicas };
    if (!best || aim.replicas > best.replicas) best = aim;
  }
  return best;
}

export function wantsEarlySteps({ intent }: ScaledObject, byDefault: boolean): boolean {
  return (intent.earlyScaleUp ?? byDefault) && !intent.scaleOutPaused;
}

/** Undefined if no reading asks for more than the workload has, or may have. */
export function earlyStep(
  object: ScaledObject,
  running: Running,
  facts: EarlyFacts,
  now: number,
): EarlyStep | undefined {
  const { plan, target, reading, hpa } = running;
  const current = target.replicas;
  if (!hpa || running.decision.write || current === 0 || !wantsEarlySteps(object, facts.byDefault))
    return undefined;
  const { spec } = hpa.content;
  const metrics = metricsOf(plan, reading);
  const aim = aimOf(metrics, current, spec.behavior);
  const most = Math.min(plan.maxReplicas, spec.maxReplicas);
  if (!aim || Math.min(aim.replicas, most) <= current) return undefined;

  const why = facts.doubt ?? reasonToLeave(object, running, hpa, metrics);
  if (why) return { kind: "left", why };
  const periodMs = spec.behavior ? longestPeriodMs(spec.behavior.scaleUp) : DOUBLING_MS;
  if (spec.behavior && now - facts.watchedSince < periodMs)
    return { kind: "left", why: "this replica is too new to know what the scale-up policy has left" };
  if (now - facts.syncAt < SYNC_IN_FLIGHT_MS)
    return { kind: "left", why: "the HPA may be writing a count", retryAt: facts.syncAt + SYNC_IN_FLIGHT_MS };
  if (aim.hpaWould && facts.nextReadAt !== undefined && Math.abs(facts.nextReadAt - now) <= READ_DUE_MS)
    return { kind: "left", why: "the HPA is about to read", retryAt: facts.nextReadAt + READ_DUE_MS + 1 };

  const subject = subjectOf(hpa, target);
  const before = facts.record?.subject === subject ? facts.record : undefined;
  const lows = [...facts.lows, ...(before?.lows ?? [])].sort((a, b) => a.at - b.at);
  const { upMs, downMs } = windowsOf(spec.behavior);
  const stable = Math.min(aim.replicas, ...recommendedIn(upMs, facts.asks, now));
  const allowed = allowedCount(spec, current, lows, now);
  const replicas = Math.min(stable, allowed, most);
  if (replicas <= current)
    return { kind: "left", why: `the scale-up ${stable <= current ? "window" : "policy"} holds it back` };
  const limitedBy =
    replicas === aim.replicas
      ? undefined
      : replicas === most
        ? "bounds"
        : replicas === stable
          ? "stabilization"
          : "policy";
  const record = {
    subject,
    at: now,
    replicas,
    floorUntil: now + downMs,
    countedUntil: now + periodMs,
    lows: [...lows, { at: now, replicas: current }].reduce<CountUntil[]>(
      (kept, low) => withLow(kept, low, periodMs),
      [],
    ),
  };
  return { kind: "step", aim, replicas, limitedBy, record };
}

function reasonToLeave(
  object: ScaledObject,
  { plan, target }: Running,
  hpa: Hpa,
  metrics: readonly Metric[],
): string | undefined {
  const { spec } = hpa.content;
  const { status, reason = "" } = hpa.scalingActive ?? {};
  // An HPA that cannot work at all would never bring the count down again.
  if (status === "False" && !/^(ScalingDisabled|FailedGet\w+Metric)$/.test(reason))
    return `the HPA cannot scale (${reason})`;
  const aimsElsewhere = !needsProxy(target.kind) && !isSameWorkload(spec.scaleTargetRef, object.target);
  const sameRules = isDeepStrictEqual(spec.behavior?.scaleUp?.policies, storedPolicies(plan, spec));
  if (aimsElsewhere || !sameRules || outOfStep(metrics, spec))
    return "the HPA is not yet as the ScaledObject has it";
  if (!hasOwnPolicy(plan)) return undefined;
  if (spec.metrics?.some(({ external }) => external?.target.type !== "AverageValue"))
    return "only AverageValue metrics can hold the HPA to a scale-up policy that it shares with upbeat";
  // A cap that rests on an outdated count could ask the HPA to shrink the workload.
  if (!isWatched(target.kind))
    return `the count of a ${target.kind.kind} is only polled, which is too slow to share a scale-up policy`;
  return undefined;
}

const storedPolicies = (plan: Plan, spec: HpaSpec): unknown =>
  (hasOwnPolicy(plan) ? plan : spec).behavior?.scaleUp?.policies;

/** Whether the user wrote a scale-up policy, which then binds upbeat and the HPA together. */
export function hasOwnPolicy({ behavior }: Plan): boolean {
  return Boolean(behavior?.scaleUp?.policies?.length);
}

export function subjectOf({ uid }: Hpa, { kind, name }: Target): string {
  return `${uid} ${kind.kind} ${name}`;
}

/** A period's allowance is counted from the lowest count in it, whoever raised that. A wake spends none. */
export function allowedCount(
  { behavior, minReplicas = 1 }: HpaSpec,
  current: number,
  lows: readonly CountUntil[],
  now: number,
): number {
  const startOf = (periodMs: number): number =>
    Math.min(current, Math.max(minReplicas, Math.min(...recommendedIn(periodMs, lows, now))));
  return behavior ? policyLimit(1, behavior.scaleUp, current, startOf) : doubled(startOf(DOUBLING_MS));
}

/** Adds a count, and keeps only those that can still be the lowest of a period. */
export function withLow(lows: readonly CountUntil[], low: CountUntil, keptMs: number): CountUntil[] {
  return lows.filter(({ at, replicas }) => replicas < low.replicas && low.at - at < keptMs).concat(low);
}
