// A window's minimum counts towards the HPA's scale-down window, which holds only what the HPA has read.

import type { ToldMetric } from "../../model/count-change.ts";
import type { CountUntil } from "../../model/early-step.ts";
import type { Hpa } from "../../model/hpa.ts";
import type { ObjectAssessment } from "../../model/reading.ts";
import { windowsOf } from "../hpa/step.ts";

interface Past {
  windowMinima: readonly CountUntil[];
  reads: readonly (ToldMetric & { at: number })[];
}

/** Highest first: those that have ended, if the HPA has had no value since, and the one in force, until Infinity. */
export function windowMinimaOf(
  { windowMinima: before, reads }: Past,
  { plan, scheduled }: ObjectAssessment,
  hpa: Hpa | undefined,
  now: number,
): readonly CountUntil[] {
  const present = scheduled?.bounds.minBy && { at: Infinity, replicas: plan.minReplicas };
  if (!present && before.length === 0) return before;
  // A follower learns only of the reads that it serves, so it may tell a minimum that the HPA has had already.
  const wasRead = (at: number): boolean =>
    hpa?.scalingActive?.status !== "False" &&
    reads.some((read) => read.at >= at && read.proposal !== undefined);
  return before
    .filter(({ replicas }) => replicas > (present?.replicas ?? 0))
    .map(({ at, replicas }) => ({ at: Math.min(at, now), replicas }))
    .filter(({ at }) => !wasRead(at) && now - at < windowsOf(plan.behavior).downMs)
    .concat(present ?? []);
}
