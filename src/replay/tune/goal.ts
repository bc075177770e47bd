// How good a run is, and how the threshold is moved to meet a limit.

import type { Knobs } from "./knobs.ts";
import type { Trial, Trials } from "./trials.ts";

/** Keeps one figure within a limit, and makes the other as low as it can. */
export interface Goal {
  limited: "cost" | "loss";
  limit: number;
  presentStarts: number;
  /** The highest multiple of the present thresholds that these knobs may have. */
  highestThreshold: (knobs: Knobs) => number;
}

/** `over` and `score` are logarithms in units of loss, so a difference of 0.05 is worth 5% of the shortage. */
export interface Found {
  trial: Trial;
  /** How far the limited figure is past its limit. */
  over: number;
  /** The lower, the better. */
  score: number;
}

/** As a rule, 1% more replicas lower the loss by about 8%. */
export const LOSS_PER_COST = 8;
/** A run this far under the limit stands for one that meets it. */
export const NEAR = 0.2;
/** Past the limit there is less room: where a schedule sets the cost, a higher threshold saves little and loses much. */
export const OVER = 0.04;
export const OVER_WEIGHT = 5;
/** What a changed field and a schedule's window must gain, to be worth their lines and the risk of a fluke. */
export const FIELD_FEE = 0.03;
const WINDOW_FEE = 0.01;
/** Starting 10% more pods must gain 3%. The search stays well below the most that is allowed, since other days differ. */
const START_WEIGHT = 0.3;
const SEARCHED_STARTS = 1.2;
const LOWEST_THRESHOLD = 0.1;

function feeOf({ schedule, ...fields }: Knobs): number {
  const changed = Object.values(fields).filter((value) => value !== undefined).length;
  return FIELD_FEE * changed + (schedule ? 2 * FIELD_FEE + WINDOW_FEE * schedule.floors.length : 0);
}

/** `exchange` is the score that a lower threshold gains for each unit of `over`. */
export function place(trial: Trial, { limited, limit, presentStarts }: Goal, exchange: number): Found {
  const [cost, loss] = [LOSS_PER_COST * Math.log(trial.cost + 1), Math.log(trial.loss)];
  const [over, figure] =
    limited === "cost" ? [cost - LOSS_PER_COST * Math.log(limit + 1), loss] : [loss - Math.log(limit), cost];
  const starts = Math.max(0, Math.log((trial.starts + 1) / (presentStarts + 1)));
  const churn = START_WEIGHT * starts + 10 * Math.max(0, starts - Math.log(SEARCHED_STARTS));
  const amends = exchange * Math.max(-NEAR, over) + OVER_WEIGHT * Math.max(0, over - OVER);
  return { trial, over, score: figure + amends + churn + feeOf(trial.knobs) };
}

/** Runs ever nearer to the limit. Whole replicas make the figures jump, so a guess stays between the runs so far. */
export function* approach(trials: Trials, goal: Goal, knobs: Knobs, exchange: number): Iterable<Found> {
  const sign = goal.limited === "cost" ? -1 : 1;
  const [lowest, highest] = [Math.log(LOWEST_THRESHOLD), Math.log(goal.highestThreshold(knobs))];
  let [below, above] = [-Infinity, Infinity];
  let last: { x: number; over: number } | undefined;
  for (let x = Math.min(highest, Math.log(knobs.threshold)); !last || Math.abs(x - last.x) > 0.002;) {
    const found = place(trials.run({ ...knobs, threshold: Math.exp(x) }), goal, exchange);
    yield found;
    const over = found.over + NEAR / 4;
    if (over * sign > 0) above = x;
    else below = x;
    const slope =
      sign * (last ? Math.max(1, (sign * (over - last.over)) / (x - last.x)) : 0.9 * LOSS_PER_COST);
    last = { x, over };
    const guess = x - Math.max(-0.5, Math.min(0.5, over / slope));
    x = Math.min(highest, Math.max(lowest, guess >= below && guess <= above ? guess : (below + above) / 2));
  }
}

/** The run that comes nearest to the limit without passing it, or else the one that passes it least. */
export function settle(trials: Trials, goal: Goal, knobs: Knobs): Found {
  const runs: Found[] = [];
  const within = (): Found[] => runs.filter(({ over }) => over <= 0);
  for (const found of approach(trials, goal, knobs, 0)) {
    runs.push(found);
    if (within().some(({ over }) => over > -NEAR / 2) || runs.length >= (within().length > 0 ? 3 : 5)) break;
  }
  return (
    within().sort((a, b) => a.score - b.score)[0] ??
    runs.reduce((least, one) => (one.over < least.over ? one : least))
  );
}
