// What is worth keeping of a count's past, in a few numbers for each object.

import type { CountTrail, SeenChange } from "../model/count-change.ts";
import type { CountUntil } from "../model/early-step.ts";
import type { Plan } from "../model/plan.ts";
import type { Assessment } from "../model/reading.ts";
import type { TargetState } from "../model/workload.ts";
import { highestProposal, propose } from "./hpa/step.ts";
import { exactCount, metricsOf } from "./hpa/metrics.ts";
import { countsForHpa } from "./object/range.ts";

/** Three times up and down again. A workload that follows one wave of load turns twice. */
export const FLAPPING_TURNS = 6;
export const FLAPPING_MS = 1_800_000;
const MOST_ASKS = 32;

export function turnsAfter({ last, turns }: CountTrail, { at, from, to }: SeenChange): readonly number[] {
  const turned = last !== undefined && last.to > last.from !== to > from;
  return turned ? [...turns, at].slice(-FLAPPING_TURNS) : turns;
}

export function isFlapping({ turns }: CountTrail, now: number): boolean {
  return now - (turns.at(-FLAPPING_TURNS) ?? -Infinity) < FLAPPING_MS;
}

/** What an HPA that read these values would recommend, and so keep in its windows. */
export function askedBy(plan: Plan, assessment: Assessment, found: TargetState): number | undefined {
  if (found.phase !== "found" || found.target.replicas === 0) return undefined;
  const counts = countsForHpa(found.target);
  const proposals = metricsOf(plan, assessment).map((metric) => {
    const { state, target, type } = metric;
    return state.kind === "value"
      ? propose(state.value, target, type, counts, plan.behavior).replicas
      : exactCount(metric, counts.replicas);
  });
  return highestProposal(proposals, counts.replicas);
}

/** Adds an ask that has ended, and keeps only those that can still be a window's highest or lowest. */
export function withAsk(asks: readonly CountUntil[], ask: CountUntil, windowMs: number): CountUntil[] {
  const all = [...asks.filter(({ at }) => ask.at - at < windowMs), ask];
  const standsOut = ({ replicas }: CountUntil, position: number): boolean => {
    const later = all.slice(position + 1);
    return later.every((one) => one.replicas < replicas) || later.every((one) => one.replicas > replicas);
  };
  return all.filter(standsOut).slice(-MOST_ASKS);
}
