// The values that the search tries for each knob.

import { parseQuantity } from "../../model/quantity.ts";
import { TOLERANCE, windowsOf } from "../../policy/hpa/step.ts";
import type { Scenario } from "../types.ts";
import type { Knobs } from "./knobs.ts";
import { CYCLES, draw, ledgersOf } from "./schedule.ts";
import type { Trials } from "./trials.ts";

/**
 * The other values of one knob that are worth a run. `price` is the shortage that a replica saves when a lower threshold
 * buys it. When a knob is tried `again`, the values next to its own will do.
 */
export type Move = (knobs: Knobs, price: number, again: boolean) => Partial<Knobs>[];

export type Allowed = Record<"tolerances" | "schedule", boolean>;

const DOWN_WINDOWS = [60, 120, 300, 600, 1200, 2100, 3600];
const UP_TOLERANCES = [0, 0.03, 0.1];
const DOWN_TOLERANCES = [0.02, 0.05, 0.1, 0.2, 0.3];
const COOLDOWNS = [60, 300, 900, 1800, 3600];
const DOWN_POLICIES = [
  [{ type: "Percent", value: 10, periodSeconds: 60 }],
  [{ type: "Pods", value: 1, periodSeconds: 60 }],
  [{ type: "Pods", value: 1, periodSeconds: 180 }],
];
/** A minimum is tried at the count that sufficed for these shares of the time. */
const MINIMUM_SHARES = [0.1, 0.3, 0.5, 0.7, 0.85, 0.95];
/** A history cannot show that a second replica is there in case a node fails. */
const SPARE_MINIMUM = 2;
/** A schedule is drawn at these multiples of the price. */
const PRICES = [0.6, 1, 1.7, 3];

const toleranceOf = (given: string | number | undefined): number =>
  parseQuantity(`${given ?? TOLERANCE}`) ?? TOLERANCE;

/** With the defaults that the manifest leaves to Kubernetes. */
export function presentValuesOf({
  plan,
  settings,
}: Scenario): Record<Exclude<keyof Knobs, "threshold" | "downPolicies" | "schedule">, number> {
  return {
    downWindow: windowsOf(plan.behavior, settings.downWindowMs).downMs / 1000,
    upTolerance: toleranceOf(plan.behavior?.scaleUp?.tolerance),
    downTolerance: toleranceOf(plan.behavior?.scaleDown?.tolerance),
    minimum: plan.minReplicas,
    cooldown: plan.cooldownMs / 1000,
  };
}

/** The manifest's own value is written as no change. */
function ladder(name: keyof Knobs, present: number, values: readonly number[]): Move {
  const rungs = [...new Set([present, ...values])].sort((a, b) => a - b);
  return (knobs, _, again) => {
    const here = rungs.findIndex((value) => value === (knobs[name] ?? present));
    return rungs
      .filter(
        (value, index) => index !== here && (!again || value === present || Math.abs(index - here) === 1),
      )
      .map((value) => ({ [name]: value === present ? undefined : value }));
  };
}

/** Whether one group of weekdays has a fifth more load than another. Otherwise they may as well share a schedule. */
function groupsDiffer(
  { need: { span, pods }, days }: Trials,
  cycle: readonly (readonly number[])[],
): boolean {
  const indexOf = (time: number): number => Math.floor((time - span.from) / span.stepMs);
  const means = cycle.flatMap((weekdays) => {
    const loads = days
      .filter(({ weekday }) => weekdays.includes(weekday))
      .map(({ from, to }) => pods.subarray(indexOf(from), indexOf(to)));
    const samples = loads.reduce((count, { length }) => count + length, 0);
    return samples > 0
      ? loads.reduce((sum, day) => day.reduce((all, one) => all + (one || 0), sum), 0) / samples
      : [];
  });
  return Math.max(...means) > 1.2 * Math.min(...means);
}

function scheduleMove(trials: Trials, most: number): Move {
  const { need, days, workload } = trials;
  // Each day is judged by a schedule from the others of its group, and that takes two.
  const cycles = CYCLES.filter(
    (cycle) => days.length >= 3 * cycle.length - 2 && (cycle.length === 1 || groupsDiffer(trials, cycle)),
  );
  return (knobs, price) => {
    const { course } = trials.run({ ...knobs, schedule: { floors: [], unseen: [] } });
    const ledgers = ledgersOf(need, days, course, workload.scenario.settings.startupMs, most);
    const drawings = cycles.flatMap((cycle) => PRICES.map((times) => draw(ledgers, cycle, times * price)));
    return [undefined, ...drawings.filter(({ floors }) => floors.length > 0)].map((schedule) => ({
      schedule,
    }));
  };
}

/** Settings that follow the load closely, and so leave the most replicas to be spent elsewhere. */
export function leanKnobs(scenario: Scenario, { tolerances }: Allowed): Knobs {
  const present = presentValuesOf(scenario);
  const lowest = (name: keyof typeof present, value: number): Partial<Knobs> =>
    value < present[name] ? { [name]: value } : {};
  return {
    threshold: 1,
    ...lowest("downWindow", 60),
    ...(tolerances && { ...lowest("downTolerance", 0.02), ...lowest("upTolerance", 0.03) }),
  };
}

export function movesOf(trials: Trials, allowed: Allowed): Move[] {
  const { need, days, workload } = trials;
  const { plan } = workload.scenario;
  const present = presentValuesOf(workload.scenario);
  const scaleDown = plan.behavior?.scaleDown;
  const seen = Math.floor(((days.at(-1)?.to ?? 0) - need.span.from) / need.span.stepMs);
  const sorted = need.pods
    .subarray(0, seen)
    .filter((pods) => !Number.isNaN(pods))
    .sort();
  const enoughFor = (share: number): number =>
    Math.min(plan.maxReplicas, Math.ceil(sorted[Math.floor(share * (sorted.length - 1))] ?? 0));
  const least = Math.max(Math.min(plan.minReplicas, SPARE_MINIMUM), (plan.idleReplicas ?? -1) + 1);
  const minimums = [least, Math.max(1, least), ...MINIMUM_SHARES.map(enoughFor)].filter(
    (count) => count >= least,
  );
  const sleeps =
    (plan.minReplicas === 0 || plan.idleReplicas !== undefined) && need.idle.subarray(0, seen).includes(1);
  // A policy that the owner wrote may guard what no history shows, such as connections that drain.
  const ownPolicy = Boolean(scaleDown?.policies?.length) || scaleDown?.selectPolicy === "Disabled";
  const policies: Move = (knobs) =>
    [undefined, ...DOWN_POLICIES]
      .filter((one) => one !== knobs.downPolicies)
      .map((downPolicies) => ({ downPolicies }));
  return [
    allowed.tolerances && ladder("upTolerance", present.upTolerance, UP_TOLERANCES),
    allowed.schedule && scheduleMove(trials, Math.min(plan.maxReplicas, Math.ceil(1.1 * enoughFor(0.999)))),
    ladder("downWindow", present.downWindow, DOWN_WINDOWS),
    ladder("minimum", present.minimum, minimums),
    allowed.tolerances && ladder("downTolerance", present.downTolerance, DOWN_TOLERANCES),
    !ownPolicy && policies,
    sleeps && ladder("cooldown", present.cooldown, COOLDOWNS),
    // No change, for a few more runs towards the best threshold.
    (): Partial<Knobs>[] => [{}],
  ].filter((move) => move !== false);
}
