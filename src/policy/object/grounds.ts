// Why the HPA made a step, worked out from what it was told and from its own status.

import type { HpaScale } from "../../model/hpa.ts";
import { needsProxy } from "../../model/workload.ts";
import { windowsOf, withinBounds, type HpaStep } from "../hpa/step.ts";
import { decidingAsk, type Ask } from "./demand.ts";
import type { ObjectMemory } from "./memory.ts";
import { demandOf } from "./outlook.ts";
import { isUnsure } from "./range.ts";
import type { Reasons } from "./reasons.ts";

/** A sync reads its metrics and writes its count within this time, even at the controller's rate limit. */
const SAME_SYNC_MS = 10_000;

/** The reasons as they were when a step was first noticed, and the count that it started from. */
export interface StepFacts {
  reasons: Reasons;
  reads: ObjectMemory["reads"];
  from: number;
  at: number;
}

export interface Grounds {
  /** `wasRead` is false where upbeat's latest value stands in for a read that the leader has not seen. */
  asks: (Ask & { wasRead: boolean; latest?: number | undefined; given?: number | undefined })[];
  /** Undefined if the step followed no metric. */
  deciding: Ask | undefined;
  limitedBy: HpaStep["limitedBy"];
}

export function groundsOf(
  { reasons, reads, from, at }: StepFacts,
  to: number,
  scale: HpaScale | undefined,
): Grounds {
  const running = { ...reasons, target: { ...reasons.target, replicas: from } };
  const told = reads.filter((read) => at - read.at < SAME_SYNC_MS);
  const { asks: latest } = demandOf(running, { status: { currentMetrics: scale?.currentMetrics } });
  const asks = latest.map((ask) => {
    const read = told.find(({ metric }) => metric.toLowerCase() === ask.metric.toLowerCase());
    if (!read) return { ...ask, wasRead: ask.source === "pods" };
    const { value, proposal, actual } = read;
    const given = actual === undefined ? undefined : value;
    return { ...ask, value: actual ?? value, given, replicas: proposal, wasRead: true, latest: ask.value };
  });
  const spec = running.hpa?.content.spec ?? { maxReplicas: running.plan.maxReplicas };
  // Outside its bounds the HPA moves to them without a read.
  if (withinBounds(from, spec) !== from) return { asks, deciding: undefined, limitedBy: "bounds" };
  const deciding = decidingAsk(asks);
  const asked = deciding?.replicas;
  // A value that only stands in for the read explains no other count than its own. Nor does one that the HPA
  // may have held against other pods than upbeat last polled, or multiplied by the ready pods of a custom kind.
  // A ScaleProxy's count may be copied long after its sync, which only the HPA's status dates.
  const isSure =
    !isUnsure(running.target) &&
    (scale !== undefined || !needsProxy(running.target.kind)) &&
    asks.every(({ wasRead, type }) => wasRead && (type !== "Value" || running.target.kind.group === "apps"));
  const unexplained = { asks, deciding: undefined, limitedBy: undefined };
  if (asked === undefined || (asked !== to && !isSure)) return unexplained;
  if (asked === to) return { asks, deciding, limitedBy: undefined };
  // The HPA's own word goes first, since a schedule may have moved its bounds since that sync.
  if (
    withinBounds(asked, spec) === to ||
    scale?.limit === (asked > to ? "TooManyReplicas" : "TooFewReplicas")
  )
    return { asks, deciding, limitedBy: "bounds" };
  const { behavior } = running.hpa?.content.spec ?? {};
  const fellShort = asked > to === to > from;
  // Without `behavior` the HPA climbs towards its window's peak, whatever the values ask for by now.
  // Any other step past the ask means that it counted other pods than upbeat did.
  if (!fellShort && (behavior || to < from)) return unexplained;
  // Only the HPA's status tells its policy from its window.
  if (!scale) return { asks, deciding, limitedBy: undefined };
  const { upMs, downMs } = windowsOf(behavior);
  if (fellShort && /^Scale(Up|Down)Limit$/.test(scale.limit ?? ""))
    return { asks, deciding, limitedBy: "policy" };
  return (asked > to ? upMs : downMs) > 0 ? { asks, deciding, limitedBy: "stabilization" } : unexplained;
}

/** Such as `sale/peak`, if the change is a step of that window's ramp. */
export function rampOf({ reasons: { plan, assessment }, from }: StepFacts, to: number): string | undefined {
  const { minBy, maxBy } = assessment.scheduled?.bounds ?? {};
  // On the way down, the scale-down window keeps the count behind the minimum.
  const descending = to < from ? [minBy, maxBy].find((source) => source?.phase === "RampingDown") : undefined;
  const source =
    descending ?? (to === plan.minReplicas ? minBy : to === plan.maxReplicas ? maxBy : undefined);
  return source && `${source.schedule}/${source.window}`;
}
