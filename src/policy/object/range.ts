// The range of counts that the HPA may make of one metric. Outside of it, it is told another value than the true one.

import type { Hpa } from "../../model/hpa.ts";
import type { ObjectAssessment } from "../../model/reading.ts";
import type { ScaledObject } from "../../model/scaled-object.ts";
import type { Moment } from "../../model/time.ts";
import { needsProxy, type Target } from "../../model/workload.ts";
import { exactCount, type Metric } from "../hpa/metrics.ts";
import { milli, recommendedIn, windowsOf } from "../hpa/step.ts";
import { lackedMinimum, toldMinimum } from "./lacked-minimum.ts";
import { stepOf, UNKNOWN, type ObjectMemory } from "./memory.ts";
import { allowedCount, changesAround, hasOwnPolicy } from "./scale-up-policy.ts";
import { windowMinimaOf } from "./window-minimum.ts";

export interface RangeFacts {
  object: ScaledObject;
  assessment: ObjectAssessment;
  target: Target;
  hpa: Hpa;
  memory: ObjectMemory;
}

export interface Range {
  least: number;
  /** The best of them. */
  aim: number;
  most: number;
  why: string;
  /** The aim is the count that the workload has, whatever that is. */
  holds: boolean;
  /** The true value will not do, even if it seems to be within the range. */
  isCapped?: boolean;
}

/** A count that the HPA must not go below or, if it is `soft`, should keep in its scale-down window. */
type Floor = Pick<Range, "why"> & { replicas: number; holds?: boolean; soft?: boolean };

/** `natural` is the count that the HPA would make of the true value. Undefined if any count will do. */
export function rangeOf(
  natural: number,
  metric: Metric,
  facts: RangeFacts,
  moment: Moment,
): Range | undefined {
  const current = facts.target.replicas;
  const exact = metric.type === "AverageValue" ? exactCount(metric, current) : undefined;
  const asked = exact ?? natural;
  const floors = floorsOf(metric, facts, moment).sort((a, b) => b.replicas - a.replicas);
  const [highest] = floors;
  const least = floors.find(({ soft }) => !soft)?.replicas ?? 0;
  const holds = (aim: number): boolean =>
    aim === current && (metric.state.kind === "fallback" || floors.some((floor) => floor.holds));
  const range = (from: number, aim: number, most: number, why: string): Range => ({
    least: from,
    aim,
    most,
    why,
    holds: holds(aim),
  });

  if (highest && asked < highest.replicas)
    return range(least, highest.replicas, Math.max(highest.replicas, current), highest.why);
  const cap = Math.max(least, capOf(metric, facts, moment.now));
  // The sync may have counted the pods before the step's had come, and then no tolerance hides the value.
  const plain =
    metric.state.kind === "value" ? Math.ceil(milli(metric.state.value) / milli(metric.target)) : 0;
  if (Math.max(asked, plain) > cap)
    return {
      ...range(current, cap, cap, `the scale-up policy allows ${cap}, counting the early step`),
      isCapped: true,
    };
  if (exact === undefined) return highest && range(least, asked, Infinity, highest.why);
  const source =
    metric.state.kind === "fallback" ? "the fallback" : `the ${metric.trigger?.plan.type} trigger`;
  return range(
    Math.max(least, Math.min(exact, current)),
    exact,
    Math.max(exact, current),
    `${source} asks for exactly ${exact}`,
  );
}

function floorsOf({ state, type }: Metric, facts: RangeFacts, moment: Moment): Floor[] {
  const { object, assessment, target, hpa, memory } = facts;
  const { minReplicas: hpaMinimum = 1, maxReplicas, behavior } = hpa.content.spec;
  const current = target.replicas;
  const floors: Floor[] = [];
  if (state.kind === "value" && state.isLowerBound)
    floors.push({ replicas: current, holds: true, why: "the value is only a lower bound" });
  const minimum = lackedMinimum(facts, hpa, current, moment);
  if (minimum) {
    // A `Value` that aims higher is multiplied by pods that this replica may not know of. The leader makes the rise.
    const mayRise = type !== "Value" && !object.intent.scaleOutPaused;
    floors.push({
      replicas: mayRise ? minimum : Math.min(minimum, Math.max(1, current)),
      why: `the HPA does not yet have the minimum of ${minimum}`,
    });
  }

  const told = toldMinimum(memory, hpa, moment.now);
  if (told)
    floors.push({
      replicas: Math.min(told, current),
      why: `the HPA does not yet have the minimum of ${told}`,
    });

  // Even without a scale-down window, a sync that began before the HPA got the minimum must not undo it.
  const [window] = windowMinimaOf(memory, assessment, hpa, moment.now);
  // One read carries a window that has ended, and without the number of ready pods a `Value` is sure only to hold.
  const mustHold = window?.at !== Infinity && type === "Value" && isUnsure(target);
  if (window)
    floors.push({
      replicas: mustHold ? current : Math.min(window.replicas, current),
      soft: true,
      why: `a window's minimum of ${window.replicas} counts towards the scale-down window`,
    });

  // The rest fill the HPA's scale-down window, which holds only what it has read.
  const { downMs } = windowsOf(behavior);
  if (downMs === 0) return floors;
  const step = type === "AverageValue" ? stepOf(memory, object) : undefined;
  if (step && moment.now < step.floorUntil)
    floors.push({
      replicas: Math.min(step.replicas, maxReplicas),
      why: `the early step to ${step.replicas} stands until the HPA has read it`,
    });
  // Unlike the step, this outlasts a restart of every replica.
  if (current > hpaMinimum && mayHaveRisen(current, hpa, memory))
    floors.push({ replicas: current, why: `the rise to ${current} stands until the HPA has read it` });
  if (endsOutage(hpa, moment)) {
    // A polled count is held by reads that fail, so upbeat keeps the window itself until no ask in it is higher.
    const asks = isUnsure(target) ? recommendedIn(downMs, memory.asks, moment.now) : [UNKNOWN];
    const highest = asks.includes(UNKNOWN) ? Infinity : Math.max(0, ...asks);
    const why = "the scale-down window starts afresh after an outage";
    floors.push({ replicas: Math.min(current, highest), holds: highest > current, why });
  }
  return floors;
}

/** Since the HPA's last sync. After a trip to zero, a rise may end below the count in its status. */
function mayHaveRisen(current: number, { desiredReplicas }: Hpa, { changes }: ObjectMemory): boolean {
  const { from = 0, to = current } = changes.at(-1) ?? {};
  return current > desiredReplicas || (current < desiredReplicas && to > from);
}

/** Whether there is a floor that needs no HPA to show. A replica may have seen one go, and not yet the next one come. */
export function hasFloor({ state }: Metric, { step, windowMinima }: ObjectMemory, now: number): boolean {
  return (
    (state.kind === "value" && state.isLowerBound) ||
    now < (step?.floorUntil ?? -Infinity) ||
    windowMinima.some(({ at }) => at !== Infinity)
  );
}

/** The HPA does not know of an early step, and would spend the user's scale-up policy a second time. */
function capOf(
  { type }: Metric,
  { object, assessment, target, hpa, memory }: RangeFacts,
  now: number,
): number {
  const step = stepOf(memory, object);
  if (!step || now >= step.countedUntil || type !== "AverageValue" || !hasOwnPolicy(assessment.plan))
    return Infinity;
  const later = memory.changes.filter(({ at }) => at > step.at);
  const { spec } = hpa.content;
  const allowed = allowedCount(spec, target.replicas, changesAround(step, later, spec), now);
  // Until the count has moved on from the step's, this replica may know only the one before it.
  return later.some(({ from }) => from === step.replicas) ? allowed : Math.max(step.replicas, allowed);
}

/** Whether the HPA may find another count than upbeat knows of. A ScaleProxy yields to a count that someone set. */
export function isUnsure({ polled, kind }: Target): boolean {
  return polled === true && !needsProxy(kind);
}

/**
 * The HPA's old recommendations age while it gets no value, so after a long outage it would descend at once.
 * Short failures do not count, or a flaky source would pin a peak.
 */
function endsOutage({ scalingActive, content }: Hpa, { wallMs }: Moment): boolean {
  if (scalingActive?.status !== "False" || scalingActive.reason === "ScalingDisabled") return false;
  return wallMs - scalingActive.sinceWallMs > windowsOf(content.spec.behavior).downMs / 2;
}
