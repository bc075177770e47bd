// Changes one knob at a time. Each change is judged at the threshold that brings it back to the goal.

import {
  approach,
  FIELD_FEE,
  LOSS_PER_COST,
  NEAR,
  OVER,
  OVER_WEIGHT,
  place,
  settle,
  type Found,
  type Goal,
} from "./goal.ts";
import type { Knobs } from "./knobs.ts";
import type { Move } from "./moves.ts";
import type { Trial, Trials } from "./trials.ts";

const PASSES = 3;
const ATTEMPTS = 3;
/** The most pods that settings may start without their schedule, as a multiple of the present. */
const UNSCHEDULED_STARTS = 1.3;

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
      this.#trials.run({ ...knobs, schedule: undefined }).starts >
        UNSCHEDULED_STARTS * this.#goal.presentStarts
    );
  }

  #measureSlope(): void {
    const { trial } = this.#best;
    const lower = this.#trials.run({ ...trial.knobs, threshold: trial.knobs.threshold * 0.93 });
    const slope = Math.log(trial.loss / lower.loss) / Math.log(lower.cost / trial.cost);
    this.#slope = Math.min(4 * LOSS_PER_COST, Math.max(1, Number.isNaN(slope) ? LOSS_PER_COST : slope));
    this.#best = place(trial, this.#goal, this.#exchange);
  }

  /** The best of a few runs. It stops early where no better threshold could bring the score under `bar`. */
  #judge(knobs: Knobs, bar: number, mostRuns: number): Found {
    const runs: Found[] = [];
    for (const found of approach(this.#trials, this.#goal, knobs, this.#exchange)) {
      const { over, score } = found;
      const hope =
        over > 0 ? OVER_WEIGHT * (over - OVER) + this.#exchange * over : 2 * this.#exchange * -over;
      if (runs.push(found) >= mostRuns || (over >= -NEAR && over <= OVER) || score - hope >= bar) break;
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
 * Searches with `quick` runs, and sets the threshold with `full` ones. Where no threshold then keeps the limit, the quick
 * runs were too hopeful, and the search goes on with a limit that is lower by as much.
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
