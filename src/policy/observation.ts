import type { Plan } from "../model/plan.ts";
import type { Assessment } from "../model/reading.ts";
import { countsTowardsFallback, lowerBoundOf } from "./object/assess.ts";

/** What every replica has seen of an object's activity. */
export interface Observation {
  seenAt: number;
  active: boolean;
  /** When it last ceased to be active. */
  lastActiveAt: number;
  /** Whether failures leave its activity unknown now, and for how long they had in all by `seenAt`. */
  blind: boolean;
  blindMs: number;
}

export const UNOBSERVED: Observation = {
  seenAt: -Infinity,
  active: false,
  lastActiveAt: -Infinity,
  blind: false,
  blindMs: 0,
};

export function observe(
  before: Observation,
  { activity, composite, triggers }: Assessment,
  now: number,
): Observation {
  const lapses = triggers.flatMap(({ log: { lapse } }) =>
    lapse && lapse.to > before.seenAt && !before.active ? now - lapse.from : [],
  );
  const failing =
    composite?.kind === "failed" ||
    triggers.some((one) => one.outcome.kind === "failed" || lowerBoundOf(one));
  return {
    seenAt: now,
    active: activity === "active",
    lastActiveAt: before.active && activity !== "active" ? now : before.lastActiveAt,
    blind: activity === "unknown" && failing,
    blindMs: before.blind ? blindMsAt(before, now) : before.blindMs + Math.max(0, ...lapses),
  };
}

export function blindMsAt({ blind, blindMs, seenAt }: Observation, now: number): number {
  return blind ? blindMs + now - seenAt : blindMs;
}

/** Changes when the status could. It leaves out values, and the text of errors that may differ each time. */
export function summarize({ activity, composite, triggers }: Assessment, { fallback }: Plan): string {
  const parts = triggers.map(({ plan, metrics, outcome, active, log, fallingBack }) => {
    const described = plan.description.kind === "remote" ? JSON.stringify(metrics) : "";
    if (outcome.kind !== "failed")
      return `${described}${active}${outcome.kind === "value" ? `${outcome.sample.caveat}${Boolean(outcome.sample.lowerBound)}` : "?"}`;
    const counted = fallback ? Math.min(log.failures, fallback.failureThreshold + 1) : 0;
    return `${described}${active}${fallingBack}${counted}${countsTowardsFallback(outcome.cause) ? outcome.cause : outcome.message}`;
  });
  return [activity, composite?.kind, ...parts].join();
}
