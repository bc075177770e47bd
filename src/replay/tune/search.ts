// Changes one knob at a time. Each change is judged at the threshold that brings it back to the goal.

import type { Knobs } from "./knobs.ts";
import type { Move } from "./moves.ts";
import type { Trial, Trials } from "./trials.ts";
import { MOST_STARTS } from "./verdict.ts";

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
const LOSS_PER_COST = 8;
/** A run this near the limit stands for one that meets it. */
const NEAR = 0.2;
/** What a changed field and a schedule's window must gain, to be worth their lines and the risk of a fluke. */
const FIELD_FEE = 0.03;
const WINDOW_FEE = 0.01;
/** Starting 10% more pods must gain 3%. The search stays well below the most that is allowed, since other days differ. */
const START_WEIGHT = 0.3;
const SEARCHED_STARTS = 1.2;
const LOWEST_THRESHOLD = 0.1;
const PASSES = 3;
const ATTEMPTS = 3;

function feeOf({ schedule, ...fields }: Knobs): number {
  const changed = Object.values(fields).filter((value) => value !== undefined).length;
  return FIELD_FEE * changed + (schedule ? 2 * FIELD_FEE + WINDOW_FEE * schedule.floors.length : 0);
}

/** `exchange` is the score that a lower threshold gains for each unit of `over`. */
function place(trial: Trial, { limited, limit, presentStarts }: Goal, exchange: number): Found {
  const [cost, loss] = [LOSS_PER_COST * Math.log(trial.cost + 1), Math.log(trial.loss)];
  const [over, figure] =
    limited === "cost" ? [cost - LOSS_PER_COST * Math.log(limit + 1), loss] : [loss - Math.log(limit), cost];
  const starts = Math.max(0, Math.log((trial.starts + 1) / (presentStarts + 1)));
  const churn = START_WEIGHT * starts + 10 * Math.max(0, starts - Math.log(SEARCHED_STARTS));
  const amends = exchange * Math.max(-NEAR, over) + 5 * Math.max(0, over - NEAR);
  return { trial, over, score: figure + amends + churn + feeOf(trial.knobs) };
}

/** Runs ever nearer to the limit. Whole replicas make the figures jump, so a guess stays between the runs so far. */
function* approach(trials: Trials, goal: Goal, knobs: Knobs, exchange: number, aim = 0): Iterable<Found> {
  const sign = goal.limited === "cost" ? -1 : 1;
  const [lowest, highest] = [Math.log(LOWEST_THRESHOLD), Math.log(goal.highestThreshold(knobs))];
  let [below, above] = [-Infinity, Infinity];
  let last: { x: number; over: number } | undefined;
  for (let x = Math.min(highest, Math.log(knobs.threshold)); !last || Math.abs(x - last.x) > 0.002;) {
    const found = place(trials.run({ ...knobs, threshold: Math.exp(x) }), goal, exchange);
    yield found;
    const over = found.over - aim;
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
function settle(trials: Trials, goal: Goal, knobs: Knobs): Found {
  const runs: Found[] = [];
  const within = (): Found[] => runs.filter(({ over }) => over <= 0);
  for (const found of approach(trials, goal, knobs, 0, -NEAR / 4)) {
    runs.push(found);
    if (within().some(({ over }) => over > -NEAR / 2) || runs.length >= (within().length > 0 ? 3 : 5)) break;
  }
  return (
    within().sort((a, b) => a.score - b.score)[0] ??
    runs.reduce((least, one) => (one.over < least.over ? one : least))
  );
}

class Search {
  readonly #trials: Trials;
  readonly #goal: Goal;
  #best: Found;
  /** By how many percent a lower threshold cuts the loss, for each percent of cost. */
  #slope = LOSS_PER_COST;

  constructor(trials: Trials, goal: Goal, start: Knobs) {
    this.#trials = trials;
    this.#goal = goal;
    this.#best = this.#judge(start, Infinity, 8);
  }

  /** Goes round the knobs until none gains. `report` is told the share that is done, at most. */
  run(moves: readonly Move[], firstPass: number, report: (share: number) => void): Trial {
    const turns = PASSES * moves.length;
    for (let [turn, quiet] = [firstPass * moves.length, 0]; turn < turns && quiet < moves.length; turn++) {
      if (quiet <= 1) this.#measureSlope();
      const { trial, score } = this.#best;
      const price = (this.#slope * Math.max(trial.missing, 1e-4 * trial.cost)) / (trial.cost + 1);
      for (const change of moves[turn % moves.length]?.(trial.knobs, price, turn >= moves.length) ?? []) {
        const found = this.#judge({ ...trial.knobs, ...change }, this.#best.score, 3);
        if (found.score < this.#best.score && !this.#hidesChurn(found.trial)) this.#best = found;
      }
      quiet = this.#best.score < score - FIELD_FEE / 2 ? 1 : quiet + 1;
      report((turn + 1) / turns);
    }
    return this.#best.trial;
  }

  get #exchange(): number {
    return (this.#slope / LOSS_PER_COST) ** (this.#goal.limited === "cost" ? 1 : -1);
  }

  /** A floor above the load hides how restless the other knobs are, until the load outgrows it. */
  #hidesChurn({ knobs }: Trial): boolean {
    return (
      knobs.schedule !== undefined &&
      this.#trials.run({ ...knobs, schedule: undefined }).starts > MOST_STARTS * this.#goal.presentStarts
    );
  }

  #measureSlope(): void {
    const { trial } = this.#best;
    const lower = this.#trials.run({ ...trial.knobs, threshold: trial.knobs.threshold * 0.93 });
    const slope = Math.log(trial.loss / lower.loss) / Math.log(lower.cost / trial.cost);
    this.#slope = Math.min(4 * LOSS_PER_COST, Math.max(1, Number.isNaN(slope) ? LOSS_PER_COST : slope));
    this.#best = place(trial, this.#goal, this.#exchange);
  }

  /** The best of a few runs. It gives up on knobs that would miss `bar` even if twice as much came of the rest. */
  #judge(knobs: Knobs, bar: number, mostRuns: number): Found {
    const runs: Found[] = [];
    for (const found of approach(this.#trials, this.#goal, knobs, this.#exchange)) {
      const { over, score } = found;
      const hope = over > 0 ? 5 * (over - NEAR) + this.#exchange * over : 2 * this.#exchange * -over;
      if (runs.push(found) >= mostRuns || Math.abs(over) <= NEAR || score - hope >= bar) break;
    }
    return runs.reduce((best, found) => (found.score < best.score ? found : best));
  }
}

export interface Inquiry extends Record<"quick" | "full", Trials> {
  goalOf: (trials: Trials) => Goal;
  moves: readonly Move[];
  start: Knobs;
  /** Whether the start comes from another search, so that the values next to its own will do. */
  isWarm: boolean;
}

/**
 * Searches with `quick` runs, and sets the threshold with `full` ones. Where no threshold
 * then keeps the limit, the quick runs were too hopeful, and the search goes on with a limit that is lower by as much.
 */
export function search(
  { quick, full, goalOf, moves, start, isWarm }: Inquiry,
  report: (share: number) => void,
): Knobs | undefined {
  let goal = goalOf(quick);
  let best = new Search(quick, goal, start).run(moves, isWarm ? 1 : 0, report);
  for (let attempt = 1; ; attempt++) {
    const { trial, over } = settle(full, goalOf(full), best.knobs);
    if (over <= 0) return trial.knobs;
    if (attempt === ATTEMPTS) return undefined;
    const met = Math.min(goal.limit, quick.run(trial.knobs)[goal.limited]);
    goal = { ...goal, limit: met / Math.exp((over + NEAR) / (goal.limited === "cost" ? LOSS_PER_COST : 1)) };
    best = new Search(quick, goal, best.knobs).run(moves, 1, () => undefined);
  }
}
