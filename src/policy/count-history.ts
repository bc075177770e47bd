// What is remembered of counts, readings and the HPA's reads, for the early steps to come.

import type { CountHistory, StepRecord } from "../model/early-step.ts";
import type { Plan } from "../model/plan.ts";
import { LONGEST_PERIOD_MS, withLow } from "./object/early-step.ts";
import { windowsOf } from "./hpa/step.ts";

const NONE = Object.freeze([]);

export function newHistory(watchedSince: number): CountHistory {
  return { watchedSince, lows: NONE, asks: NONE, syncAt: -Infinity };
}

export function afterCount(history: CountHistory, from: number, to: number, now: number): CountHistory {
  if (to <= from) return history;
  return { ...history, lows: withLow(history.lows, { at: now, replicas: from }, LONGEST_PERIOD_MS) };
}

/** `replicas` is what the readings asked for until now. */
export function afterAsking(history: CountHistory, plan: Plan, replicas: number, now: number): CountHistory {
  const { upMs } = windowsOf(plan.behavior);
  return upMs > 0 ? { ...history, asks: withLow(history.asks, { at: now, replicas }, upMs) } : history;
}

export function afterRead(
  history: CountHistory,
  proposal: number | undefined,
  replicas: number | undefined,
  at: number,
): CountHistory {
  return proposal === undefined || proposal === replicas ? history : { ...history, syncAt: at };
}

/** The record without its floor, if this read ends that: the HPA's own scale-down window now protects the count. */
export function floorMet(record: StepRecord | undefined, proposal = 0, at: number): StepRecord | undefined {
  if (!record || proposal < record.replicas || record.floorUntil <= at) return undefined;
  return { ...record, floorUntil: Math.min(at, record.at) };
}
