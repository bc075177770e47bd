// Searches the earlier part of a history, and tests what it found on the later part.

import { DAY_MS } from "../../lang/cron/expression.ts";
import { needOf, thresholdsOf, type Capacities, type Need } from "../need.ts";
import { daysOf, type Part } from "./days.ts";
import type { Goal } from "./goal.ts";
import { testOn, type Tested } from "./holdout.ts";
import { editsOf, PRESENT, type Knobs, type Workload } from "./knobs.ts";
import { leanKnobs, movesOf, presentValuesOf, type Allowed } from "./moves.ts";
import { search } from "./search.ts";
import { LEAST_LOSS, Trials, type Figures } from "./trials.ts";
import { verdictOn, type Verdict, type Wish } from "./verdict.ts";

const LATER_SHARE = 0.3;
/** The search lets the HPA visit this seldom, which is four times as quick. What it finds is then run in full. */
const SCREENING_STEP_MS = 60_000;
/** With less to spend than this, a change can be paid for only by another change, so the search starts lean. */
const TIGHT_SPEND = 1.1;

export interface TuneOptions extends Allowed {
  wishes: readonly Wish[];
  capacities: Capacities;
}

export interface Result {
  knobs: Knobs;
  earlier: Figures;
  later: Tested;
}

/** Where the search found nothing, its result is the present one. */
export interface Choice extends Result {
  wish: Wish;
  verdict: Verdict;
}

export interface Tuning {
  need: Need;
  earlier: Part;
  later: Part;
  present: Result;
  choices: Choice[];
}

/** The later part is whole days, so that it holds each time of day equally often. */
export function partsOf({ from, to }: Part): [earlier: Part, later: Part] {
  const cut = to - Math.max(1, Math.round(((to - from) * LATER_SHARE) / DAY_MS)) * DAY_MS;
  return [
    { from, to: cut },
    { from: cut, to },
  ];
}

/**
 * A steady load is never left further above the capacity than the present tolerance allows, whatever the history
 * would forgive. With a capacity of 100 and 10%, that is a threshold of 100, or of 110 with no tolerance.
 */
function thresholdLimit({ scenario }: Workload, capacities: Capacities): Goal["highestThreshold"] {
  const { plan, series } = scenario;
  const room = [...thresholdsOf(plan, series)].map(
    ([key, threshold]) => (capacities.get(key) ?? threshold) / threshold,
  );
  const tolerance = presentValuesOf(scenario).upTolerance;
  const most = Math.max(1, Math.min(...room)) * (1 + tolerance);
  return ({ upTolerance = tolerance }) => most / (1 + upTolerance);
}

/** `report` is told the share of the work that is done. */
export function tune(workload: Workload, options: TuneOptions, report: (share: number) => void): Tuning {
  const { wishes, capacities } = options;
  const [earlier, later] = partsOf(workload.scenario.span);
  const need = needOf(workload.scenario, capacities);
  const days = daysOf(earlier, workload.timezone);
  const [quick, full] = [
    new Trials(workload, need, days, SCREENING_STEP_MS),
    new Trials(workload, need, days, 0),
  ];
  const moves = movesOf(quick, options);
  const highestThreshold = thresholdLimit(workload, capacities);
  const goalOf = (trials: Trials, { spend }: Wish): Goal => {
    const present = trials.run(PRESENT);
    const limits = { presentStarts: present.starts, highestThreshold };
    if (spend === undefined) return { limited: "loss", limit: present.loss + 2 * LEAST_LOSS, ...limits };
    // Whoever asks to spend less has chosen more shortage.
    const highest = (knobs: Knobs): number => highestThreshold(knobs) / Math.min(1, spend) ** 2;
    return { limited: "cost", limit: present.cost * spend, ...limits, highestThreshold: highest };
  };
  const resultOf = (knobs: Knobs): Result => ({
    knobs,
    earlier: full.run(knobs),
    later: testOn(later, workload, need, knobs),
  });
  const present = resultOf(PRESENT);
  // Settings that gain at the same cost are a good start for those that save.
  let thrifty: Knobs | undefined;
  const choices = wishes.map((wish, index): Choice => {
    const isTight = (wish.spend ?? 1) < TIGHT_SPEND;
    const start = isTight ? (thrifty ?? leanKnobs(workload.scenario, options)) : PRESENT;
    const isWarm = start === thrifty;
    const knobs = search(
      { quick, full, moves, start, isWarm, goalOf: (trials) => goalOf(trials, wish) },
      (share) => report((index + 0.9 * share) / wishes.length),
    );
    if (isTight) thrifty = knobs;
    report((index + 1) / wishes.length);
    if (!knobs || (!knobs.schedule && editsOf(workload, knobs).length === 0))
      return { ...present, wish, verdict: "nothingFound" };
    const result = resultOf(knobs);
    return { ...result, wish, verdict: verdictOn(wish, result, present) };
  });
  return { need, earlier, later, present, choices };
}
