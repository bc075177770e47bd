import type { LabelSelector } from "../model/hpa.ts";
import type { Planned } from "../model/plan.ts";
import { error, isError, notice, type Path, type Problem } from "../model/problem.ts";
import type { SchedulePlan, Window } from "../model/schedule.ts";
import type { ScalingScheduleSpec } from "../model/schemas/scaling-schedule.ts";
import { quoted } from "../model/text.ts";
import { OPERATORS } from "../policy/schedule/selector.ts";
import { timesOf, type WindowSpec } from "./schedule-times.ts";

/** Of one schedule. */
export const MAX_WINDOWS = 32;
/** The labels, expressions and values of one selector. */
export const MAX_SELECTOR_TERMS = 100;
/** Of all the schedules of one namespace, any of which may select any object. */
export const MAX_NAMESPACE_WINDOWS = 500;

export const TOO_MANY_WINDOWS = error(
  ["spec", "windows"],
  `would give this namespace over ${MAX_NAMESPACE_WINDOWS} windows; delete the schedules that are past`,
);

const WINDOW_NAME = /^[a-z0-9][\w.-]{0,62}$/i;

function selectorProblems({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Problem[] {
  const at = ["spec", "selector"];
  const terms = matchExpressions.reduce((sum, { values = [] }) => sum + 1 + values.length, 0);
  if (terms + Object.keys(matchLabels).length > MAX_SELECTOR_TERMS)
    return [error(at, `has over ${MAX_SELECTOR_TERMS} labels and values; give the objects a common label`)];
  return matchExpressions.flatMap(({ operator, values = [] }, index) => {
    const path = [...at, "matchExpressions", index];
    if (!OPERATORS.includes(operator))
      return error([...path, "operator"], `must be one of ${OPERATORS.join(", ")}, not ${quoted(operator)}`);
    if (operator.endsWith("In") === values.length > 0) return [];
    const remedy = values.length > 0 ? "takes no values; remove them" : "needs values; add one";
    return error([...path, "values"], `${operator} ${remedy}`);
  });
}

function boundProblems({ minReplicas, maxReplicas }: WindowSpec, at: Path): Problem[] {
  if (!minReplicas && maxReplicas === undefined)
    return [error(at, "changes no bound; set minReplicas to 1 or more, or set maxReplicas")];
  if (maxReplicas !== undefined && maxReplicas < 1)
    return [error([...at, "maxReplicas"], "must be at least 1; to stop a workload, pause its ScaledObject")];
  if (minReplicas === undefined) return [];
  const path = [...at, "minReplicas"];
  if (minReplicas < 0) return [error(path, "must not be negative; remove it, or raise it")];
  if (minReplicas === 0)
    return [notice("no-effect", path, "has no effect, since a window only raises a minimum; remove it")];
  return minReplicas > (maxReplicas ?? Infinity)
    ? [error(path, `${minReplicas} is above maxReplicas (${maxReplicas}); lower it, or raise maxReplicas`)]
    : [];
}

function planWindows(given: readonly WindowSpec[], problems: Problem[]): Window[] {
  if (given.length === 0 || given.length > MAX_WINDOWS) {
    const message = `has ${given.length} windows; give a schedule 1 to ${MAX_WINDOWS}`;
    problems.push(error(["spec", "windows"], message));
    return [];
  }
  return given.flatMap((window, index) => {
    const at = ["spec", "windows", index];
    const { name, minReplicas, maxReplicas } = window;
    if (name !== undefined && !WINDOW_NAME.test(name))
      problems.push(error([...at, "name"], 'must be up to 63 letters, digits, "-", "_" and "."; change it'));
    else if (name !== undefined && given.findIndex((other) => other.name === name) < index)
      problems.push(error([...at, "name"], "is that of an earlier window; change one"));
    const { calendar, ...ramps } = timesOf(window, at, problems);
    problems.push(...boundProblems(window, at));
    return calendar
      ? { name: name ?? `windows[${index}]`, calendar, minReplicas, maxReplicas, ...ramps }
      : [];
  });
}

export function planSchedule(
  name: string,
  { selector, windows }: ScalingScheduleSpec,
): Planned<SchedulePlan> {
  const problems = selectorProblems(selector);
  const plan = { name, selector, windows: planWindows(windows, problems) };
  return { plan: problems.some(isError) ? undefined : plan, problems };
}
