// What the HPA will do at its next visit, as far as that can be told from outside.

import type { LiveHpa } from "../../model/hpa.ts";
import type { Moment } from "../../model/time.ts";
import { countsForHpa } from "../../model/workload.ts";
import {
  highestProposal,
  hpaStep,
  LONGEST_PERIOD_MS,
  longestPeriodMs,
  windowsOf,
  withinBounds,
  type HpaStep,
} from "../hpa/step.ts";
import { asksOf, highestAsk, podAsksOf, type Ask } from "./demand.ts";
import { UNKNOWN, type ObjectMemory } from "./memory.ts";
import type { Reasons } from "./reasons.ts";

/** Three times up and down again. A workload that follows one wave of load turns twice. */
export const FLAPPING_TURNS = 6;
export const FLAPPING_MS = LONGEST_PERIOD_MS;

export function isFlapping({ changes }: ObjectMemory, now: number): boolean {
  const rises = changes.filter(({ at }) => now - at < FLAPPING_MS).map(({ from, to }) => to > from);
  return (
    rises.filter((rise, position) => position > 0 && rise !== rises[position - 1]).length >= FLAPPING_TURNS
  );
}

export interface Demand {
  asks: Ask[];
  /** The highest of them. */
  asked: number | undefined;
  /** The count that the HPA heads for: within its bounds, and no lower than now while a metric is in doubt. */
  wanted: number;
}

/** The HPA's sums, on upbeat's latest values. Those of cpu and memory are known only from `live`. */
export function demandOf(reasons: Reasons, live?: Pick<LiveHpa, "status">): Demand {
  const { plan, target, count } = reasons;
  const counts = countsForHpa(target);
  const asks = [...asksOf(reasons, counts), ...podAsksOf(reasons, counts, live)];
  const known = asks.flatMap(({ replicas }) => replicas ?? []);
  const bounds = { minReplicas: count.hpaMinReplicas, maxReplicas: plan.maxReplicas };
  const wanted =
    target.replicas && withinBounds(highestAsk(asks, target.replicas) ?? target.replicas, bounds);
  return { asks, asked: known.length > 0 ? Math.max(...known) : undefined, wanted };
}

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
  { plan, target, hpa, count, memory }: Reasons,
  proposals: readonly (number | undefined)[],
  live: LiveHpa | undefined,
  { now, wallMs }: Moment,
): Outlook {
  const current = target.replicas;
  const behavior = hpa?.content.spec.behavior;
  const rules = { minReplicas: count.hpaMinReplicas, maxReplicas: plan.maxReplicas, behavior };
  const wanted = current === 0 ? 0 : withinBounds(highestProposal(proposals, current) ?? current, rules);
  const last = memory.changes.at(-1);
  // A new HPA takes the count that it finds as its first recommendation.
  const createdAt = now - wallMs + Date.parse(live?.metadata.creationTimestamp ?? "");
  const isAsFound = createdAt > (last?.at ?? -Infinity) && !live?.status?.lastScaleTime;
  const first = isAsFound ? [{ at: createdAt, replicas: current }] : [];
  const asks = [
    ...first,
    ...memory.asks.filter(({ at, replicas }) => replicas !== UNKNOWN && !(at < createdAt)),
  ];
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
