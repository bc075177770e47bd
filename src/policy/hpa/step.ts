// The arithmetic of Kubernetes' HPA controller. A test holds it to the real one.

import type { CountUntil } from "../../model/early-step.ts";
import type { HpaBehavior, HpaSpec, ScalingRules } from "../../model/hpa.ts";
import type { ExternalMetricType } from "../../model/plan.ts";
import { parseQuantity } from "../../model/quantity.ts";
import type { Counts } from "../../model/workload.ts";

/** The controller's defaults. A cluster that sets others cannot be told from outside. */
export const TOLERANCE = 0.1;
export const DOWN_WINDOW_MS = 300_000;
/** The longest that Kubernetes lets a policy's period be. */
export const LONGEST_PERIOD_MS = 1_800_000;
/** How long the controller takes to visit 1,000 HPAs at its stock rate limit, and a little more. */
export const HPA_ROUND_MS = 60_000;
/** A sync that has read its metrics usually writes its count well within this time. */
export const SYNC_IN_FLIGHT_MS = 1500;

/** What the HPA makes of one metric's value. */
export interface Proposed {
  replicas: number;
  /** Before rounding and the tolerance. */
  exact: number;
  /** The tolerance, if it is what kept the count. */
  within: number | undefined;
}

/** A write of the count; `by` is negative for a descent. */
export interface CountChange {
  at: number;
  by: number;
}

/** What the controller remembers of one HPA. */
export interface HpaMemory {
  recommendations: readonly CountUntil[];
  changes: readonly CountChange[];
}

export interface HpaStep {
  replicas: number;
  limitedBy: "failure" | "stabilization" | "policy" | "bounds" | undefined;
  memory: HpaMemory;
}

type Rules = Pick<HpaSpec, "minReplicas" | "maxReplicas" | "behavior">;

/** The HPA works in whole thousandths, in which 0.3 ÷ 0.1 is exactly 3. */
export const milli = (value: number): number => Math.round(value * 1000);

export function propose(
  value: number,
  target: number,
  type: ExternalMetricType,
  counts: Counts,
  behavior?: HpaBehavior,
): Proposed {
  const ratio = milli(value) / milli(target);
  // Within its tolerance an AverageValue proposes `status.replicas`, even when the spec says otherwise.
  const [exact, load, kept] =
    type === "AverageValue"
      ? [ratio, milli(value) / (milli(target) * counts.currentReplicas), counts.currentReplicas]
      : [ratio * counts.readyReplicas, ratio, counts.replicas];
  const given = (load > 1 ? behavior?.scaleUp : behavior?.scaleDown)?.tolerance;
  const tolerance = given === undefined ? TOLERANCE : (parseQuantity(`${given}`) ?? TOLERANCE);
  const tolerated = load >= 1 - tolerance && load <= 1 + tolerance && kept !== Math.ceil(exact);
  return { replicas: tolerated ? kept : Math.ceil(exact), exact, within: tolerated ? tolerance : undefined };
}

/** The highest proposal. While a metric has none, there is no answer below the current count. */
export function highestProposal(
  proposals: readonly (number | undefined)[],
  current: number,
): number | undefined {
  const highest = Math.max(...proposals.map((replicas) => replicas ?? -1));
  return highest < (proposals.includes(undefined) ? current : 0) ? undefined : highest;
}

export function withinBounds(replicas: number, { minReplicas = 1, maxReplicas }: Rules): number {
  return Math.min(Math.max(replicas, minReplicas), maxReplicas);
}

export function windowsOf(
  behavior: HpaBehavior | undefined,
  downMs = DOWN_WINDOW_MS,
): { upMs: number; downMs: number } {
  const [up = 0, down] = [behavior?.scaleUp, behavior?.scaleDown].map(
    (rules) => rules?.stabilizationWindowSeconds,
  );
  return { upMs: up * 1000, downMs: down === undefined ? downMs : down * 1000 };
}

/** The counts that were recommended in a window. */
export function recommendedIn(
  windowMs: number,
  recommendations: readonly CountUntil[],
  now: number,
): number[] {
  return recommendations.filter(({ at }) => now - at < windowMs).map(({ replicas }) => replicas);
}

/** The count as it was when a period began. */
function countBefore(
  periodMs: number,
  current: number,
  changes: readonly CountChange[],
  now: number,
): number {
  return changes.reduce((count, { at, by }) => (now - at < periodMs ? count - by : count), current);
}

/** How far one sync may go without `behavior`. */
export const doubled = (current: number): number => Math.max(2 * current, 4);

export function longestPeriodMs(rules: ScalingRules | undefined): number {
  return Math.max(0, ...(rules?.policies ?? []).map(({ periodSeconds }) => periodSeconds * 1000));
}

/** The farthest count that the policies allow upwards (1) or downwards (-1). A limit never reverses the direction. */
export function policyLimit(
  direction: 1 | -1,
  rules: ScalingRules | undefined,
  current: number,
  startOf: (periodMs: number) => number,
): number {
  if (!rules?.policies?.length || rules.selectPolicy === "Disabled") return current;
  const moves = rules.policies.map(({ type, value, periodSeconds }) => {
    const start = startOf(periodSeconds * 1000);
    // In the controller's floating-point order: 50 plus 10% gives 56, and 10 minus 80% gives 1.
    const scaled = start * (1 + (direction * value) / 100);
    const limit =
      type === "Pods" ? start + direction * value : direction > 0 ? Math.ceil(scaled) : Math.trunc(scaled);
    return direction * (limit - current);
  });
  return current + direction * Math.max(0, (rules.selectPolicy === "Min" ? Math.min : Math.max)(...moves));
}

/** One sync of an HPA as it is stored, with its defaults. `before` is undefined at the controller's first. */
export function hpaStep(
  rules: Rules,
  current: number,
  proposals: readonly (number | undefined)[],
  before: HpaMemory | undefined,
  now: number,
  defaultDownMs?: number,
): HpaStep {
  const { behavior } = rules;
  let { recommendations, changes } = before ?? {
    recommendations: [{ at: now, replicas: current }],
    changes: [],
  };
  const end = (replicas: number, limitedBy: HpaStep["limitedBy"]): HpaStep => {
    if (behavior && replicas !== current)
      changes = withChange(changes, behavior, { at: now, by: replicas - current });
    return { replicas, limitedBy, memory: { recommendations, changes } };
  };
  if (current === 0) return end(0, undefined);
  if (current !== withinBounds(current, rules)) return end(withinBounds(current, rules), "bounds");
  const asked = highestProposal(proposals, current);
  if (asked === undefined) return end(current, "failure");

  const { upMs, downMs } = windowsOf(behavior, defaultDownMs);
  const lowest = Math.min(asked, ...recommendedIn(upMs, recommendations, now));
  const highest = Math.max(asked, ...recommendedIn(downMs, recommendations, now));
  recommendations = [
    ...recommendations.filter(({ at }) => now - at < Math.max(upMs, downMs)),
    { at: now, replicas: asked },
  ];
  // Without `behavior` the aim is the window's peak, so one past spike keeps the count climbing.
  const stable = behavior ? Math.min(Math.max(current, lowest), highest) : highest;
  const startOf = (periodMs: number): number => countBefore(periodMs, current, changes, now);
  const most = behavior ? policyLimit(1, behavior.scaleUp, current, startOf) : doubled(current);
  const least = behavior ? policyLimit(-1, behavior.scaleDown, current, startOf) : 0;
  const limited = Math.min(Math.max(stable, least), most);
  const replicas = withinBounds(limited, rules);
  const limitedBy =
    replicas !== limited
      ? "bounds"
      : limited !== stable
        ? "policy"
        : stable !== asked
          ? "stabilization"
          : undefined;
  return end(replicas, limitedBy);
}

/** A change takes the place of one in its direction that no policy of that direction still counts. */
function withChange(
  changes: readonly CountChange[],
  behavior: HpaBehavior,
  change: CountChange,
): CountChange[] {
  const periodMs = longestPeriodMs(change.by > 0 ? behavior.scaleUp : behavior.scaleDown);
  const outdated = changes.findLastIndex(({ at, by }) => by * change.by > 0 && change.at - at > periodMs);
  return outdated < 0 ? [...changes, change] : changes.with(outdated, change);
}
