// Runs knobs through the replay's engine.

import { integral } from "../course.ts";
import { shortageOf, type Need } from "../need.ts";
import { simulate } from "../simulation.ts";
import { peakOf, type Change, type Course, type Scenario, type Series } from "../types.ts";
import type { Day, Part } from "./days.ts";
import { editsOf, scenarioWith, type Knobs, type Workload } from "./knobs.ts";
import { schedulesWith } from "./windows.ts";

/** Part of the loss is the shortage under this much more load, so that settings which only just sufficed lose. */
const GROWTH = 1.1;
const GROWTH_WEIGHT = 0.1;
/** In replicas: one that is missing for 9 s a day. Less is no gain. */
export const LEAST_LOSS = 1e-4;

/** Of one part of the history. `cost` and `missing` are in replica-milliseconds. */
export interface Figures {
  cost: number;
  missing: number;
  shortMs: number;
  starts: number;
}

export interface Trial extends Figures {
  knobs: Knobs;
  course: Course;
  /** The shortage, as the search weighs it, in replicas. At least `LEAST_LOSS`. */
  loss: number;
}

export function figuresOf(need: Need, part: Part, course: Course, startupMs: number): Figures {
  const initial = course.changes.findLast(({ at }) => at < part.from)?.to ?? course.initial;
  const changes = course.changes.filter(({ at }) => at >= part.from && at < part.to);
  const { missingMs: missing, shortMs } = shortageOf(need, part, course, startupMs);
  const starts = changes.reduce((sum, { from, to }) => sum + Math.max(0, to - from), 0);
  return { cost: integral({ initial, changes }, part), missing, shortMs, starts };
}

type Excerpt = Pick<Scenario, "span" | "series" | "doubts" | "settings">;

/**
 * A part of a history. Its samples, and the HPA's visits, are thinned out to about `coarseMs`. Each sample becomes the peak
 * of those that it stands for, as the HPA's scale-down window would have kept that.
 */
export function excerpt(
  { span, series, doubts = new Map(), settings }: Scenario,
  part: Part,
  coarseMs: number,
): Excerpt {
  const stride = Math.max(1, Math.floor(coarseMs / span.stepMs));
  const stepMs = stride * span.stepMs;
  const first = Math.floor((part.from - span.from) / span.stepMs);
  const length = Math.floor((part.to - part.from) / stepMs) + 1;
  const last = Math.floor((part.to - span.from) / span.stepMs);
  const thinned = (values: Series): Series =>
    Float64Array.from({ length }, (_, index) => {
      const from = first + index * stride;
      return peakOf(values.subarray(from, Math.min(last + 1, from + stride)));
    });
  const isCoarse = coarseMs > settings.hpaPeriodMs;
  return {
    span: { from: part.from, to: part.to, stepMs },
    series: new Map([...series].map(([index, values]) => [index, thinned(values)])),
    doubts: new Map([...doubts].map(([index, marks]) => [index, thinned(marks)])),
    settings: isCoarse ? { ...settings, hpaPeriodMs: coarseMs, earlyByDefault: false } : settings,
  };
}

/** Runs over the days that the search may see. */
export class Trials {
  readonly workload: Workload;
  readonly need: Need;
  readonly days: readonly Day[];
  readonly #grown: Need;
  readonly #histories: Excerpt[];
  readonly #known = new Map<string, Trial>();

  constructor(workload: Workload, need: Need, days: readonly Day[], coarseMs: number) {
    this.workload = workload;
    this.need = need;
    this.days = days;
    this.#grown = { ...need, pods: need.pods.map((pods) => pods * GROWTH) };
    this.#histories = days.map((day) => excerpt(workload.scenario, day, coarseMs));
  }

  run(knobs: Knobs): Trial {
    const edits = editsOf(this.workload, knobs);
    const key = JSON.stringify([edits, knobs.schedule]);
    const known = this.#known.get(key);
    if (known) return { ...known, knobs };
    const trial = this.#judge(knobs, this.#courseOf(scenarioWith(this.workload, edits), knobs));
    this.#known.set(key, trial);
    return trial;
  }

  /** Day by day, since each has a schedule of its own. */
  #courseOf(scenario: Scenario, { schedule }: Knobs): Course {
    let [initial, replicas] = [NaN, scenario.settings.replicas];
    const changes = this.#histories.flatMap((history, day): readonly Change[] => {
      const schedules = schedulesWith(this.workload, schedule && (schedule.unseen[day] ?? []));
      const course = simulate({
        ...scenario,
        ...history,
        schedules,
        settings: { ...history.settings, replicas },
      });
      if (day === 0) initial = course.initial;
      replicas = course.changes.at(-1)?.to ?? course.initial;
      return course.changes;
    });
    return { initial, changes };
  }

  #judge(knobs: Knobs, course: Course): Trial {
    const { startupMs } = this.workload.scenario.settings;
    const trial = { knobs, course, cost: 0, missing: 0, shortMs: 0, starts: 0, loss: 0 };
    let [roots, totalMs] = [0, 0];
    for (const day of this.days) {
      const figures = figuresOf(this.need, day, course, startupMs);
      for (const name of ["cost", "missing", "shortMs", "starts"] as const) trial[name] += figures[name];
      const grown = shortageOf(this.#grown, day, course, startupMs).missingMs;
      // By their roots, a day with 100 times the shortage weighs as 10 others, so one incident does not decide.
      const lengthMs = day.to - day.from;
      roots += lengthMs * Math.sqrt((figures.missing + GROWTH_WEIGHT * grown) / lengthMs + LEAST_LOSS);
      totalMs += lengthMs;
    }
    return { ...trial, loss: (roots / totalMs) ** 2 };
  }
}
