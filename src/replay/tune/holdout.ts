// The later part of a history, which the search never sees.

import { HOUR_MS } from "../../lang/cron/expression.ts";
import type { Need } from "../need.ts";
import { simulate } from "../simulation.ts";
import type { Course } from "../types.ts";
import type { Part } from "./days.ts";
import { editsOf, scenarioWith, type Knobs, type Workload } from "./knobs.ts";
import { excerpt, figuresOf, type Figures } from "./trials.ts";
import { schedulesWith } from "./windows.ts";

/** A run starts this much earlier, so that its windows are full when the count begins. */
const LEAD_IN_MS = 6 * HOUR_MS;

export interface Tested extends Figures {
  course: Course;
}

/** Runs the knobs just as they would be written, in the replay's own steps. */
export function testOn(later: Part, workload: Workload, need: Need, knobs: Knobs): Tested {
  const { scenario } = workload;
  const history = excerpt(scenario, { from: later.from - LEAD_IN_MS, to: later.to }, 0);
  const course = simulate({
    ...scenarioWith(workload, editsOf(workload, knobs)),
    ...history,
    settings: { ...history.settings, replicas: undefined },
    schedules: schedulesWith(workload, knobs.schedule?.floors),
  });
  return { ...figuresOf(need, later, course, scenario.settings.startupMs), course };
}
