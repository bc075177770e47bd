// What the HPA will do at its next visit, as far as that can be told from outside.

import type { CountTrail } from "../../model/count-change.ts";
import type { LiveHpa } from "../../model/hpa.ts";
import type { Moment } from "../../model/time.ts";
import type { Running } from "./state.ts";
import {
  highestProposal,
  hpaStep,
  longestPeriodMs,
  windowsOf,
  withinBounds,
  type HpaStep,
} from "../hpa/step.ts";

export interface Outlook {
  /** The count that it heads for. */
  wanted: number;
  /** The count after its next sync. */
  next: number;
  limitedBy: HpaStep["limitedBy"];
  /** When the window or the policy lets the count move. Undefined if this replica has not seen that wait begin. */
  freeAt: number | undefined;
}

/** `proposals` are what the HPA makes of the values that it is told. */
export function outlookOf(
  { plan, target, hpa, decision }: Running,
  proposals: readonly (number | undefined)[],
  { trail, live }: { trail: CountTrail | undefined; live: LiveHpa | undefined },
  { now, wallMs }: Moment,
): Outlook {
  const current = target.replicas;
  const behavior = hpa?.content.spec.behavior;
  const rules = { minReplicas: decision.hpaMinReplicas, maxReplicas: plan.maxReplicas, behavior };
  const wanted = current === 0 ? 0 : withinBounds(highestProposal(proposals, current) ?? current, rules);
  const last = trail?.last;
  // A new HPA takes the count that it finds as its first recommendation.
  const createdAt = now - wallMs + Date.parse(live?.metadata.creationTimestamp ?? "");
  const isAsFound = createdAt > (last?.at ?? -Infinity) && !live?.status?.lastScaleTime;
  const first = isAsFound ? [{ at: createdAt, replicas: current }] : [];
  const asks = [...first, ...(trail?.asks ?? []).filter(({ at }) => !(at < createdAt))];
  // Had the HPA read a peak above the count, it would have climbed already.
  const recommendations = asks.map(({ at, replicas }) => ({
    at,
    replicas: Math.min(replicas, Math.max(current, wanted)),
  }));
  const changes = last && last.from > 0 ? [{ at: last.at, by: last.to - last.from }] : [];
  const { replicas: next, limitedBy } = hpaStep(rules, current, proposals, { recommendations, changes }, now);

  const down = wanted < current;
  const { upMs, downMs } = windowsOf(behavior);
  const holding = asks.findLast(({ replicas }) => (down ? replicas >= current : replicas <= current));
  const freeAt =
    limitedBy === "policy"
      ? last && last.at + longestPeriodMs(behavior?.[down ? "scaleDown" : "scaleUp"])
      : holding && holding.at + (down ? downMs : upMs);
  return { wanted, next, limitedBy, freeAt };
}
