// A window's minimum counts towards the HPA's scale-down window, which holds only what the HPA has read.

import type { ToldMetric } from "../../model/count-change.ts";
import type { CountUntil } from "../../model/early-step.ts";
import type { Hpa } from "../../model/hpa.ts";
import type { ObjectAssessment } from "../../model/reading.ts";
import { HPA_ROUND_MS, windowsOf } from "../hpa/step.ts";

interface Past {
  windowMinimum: CountUntil | undefined;
  reads: readonly (ToldMetric & { at: number })[];
}

/** The minimum that is in force, until Infinity; or a higher one that has ended, if the HPA has had no value since. */
export function windowMinimumOf(
  { windowMinimum: before, reads }: Past,
  { plan, scheduled }: ObjectAssessment,
  hpa: Hpa | undefined,
  now: number,
): CountUntil | undefined {
  const present = scheduled?.bounds.minBy && { at: Infinity, replicas: plan.minReplicas };
  if (!before || before.replicas <= (present?.replicas ?? 0)) return present;
  const at = Math.min(before.at, now);
  // A follower learns only of the reads that it serves, and takes the others for granted after a round.
  const wasRead =
    hpa?.scalingActive?.status !== "False" &&
    (now - at > HPA_ROUND_MS || reads.some((read) => read.at >= at && read.proposal !== undefined));
  return wasRead || now - at > windowsOf(plan.behavior).downMs ? present : { ...before, at };
}
