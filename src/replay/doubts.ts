// What a replay cannot know.

import { labelOf, type Plan, type TriggerPlan } from "../model/plan.ts";
import type { SchedulePlan } from "../model/schedule.ts";
import { boundsAt } from "../policy/schedule/bounds.ts";
import { gapIsZero } from "./tracks.ts";
import { DOUBT, type Scenario, type Series } from "./types.ts";

const PER_POD = /\bavg\s*(\(|by\b|without\b)|kube_\w*(replicas|pod)|\bup\b/;
const LATENCY = /latency|histogram_quantile|response_time|_seconds_(sum|max)\b[^]*\/|quantile\s*=/i;
const BACKLOG = /queue|backlog|lag\b|pending|waiting|depth|in_?flight/i;

const standInFor = ({ index }: TriggerPlan): string => `--query '${index}=PROMQL'`;

/** Why there can be no replay with only these queries, which are given by the trigger's index. */
export function obstacleTo(plan: Plan, queries: ReadonlyMap<number, string>): string | undefined {
  const blind = plan.triggers.filter(({ index, type }) => type !== "cron" && !queries.has(index));
  const needed = blind.find(({ description }) => plan.modifiers && description.kind !== "resource");
  const lacking = needed ?? (blind.length === plan.triggers.length ? blind[0] : undefined);
  if (lacking)
    return `${labelOf(lacking)} has no history${needed ? ", and the formula needs it" : ""}; give a query that stands in for it, with ${standInFor(lacking)}`;
  const remote = plan.triggers.find(
    ({ index, description }) => description.kind === "remote" && queries.has(index),
  );
  if (!remote || plan.modifiers) return undefined;
  return `only its scaler knows the target of ${labelOf(remote)}; replay a copy that has a prometheus trigger in its place`;
}

function dependence({ metricType, description }: TriggerPlan, query: string, plan: Plan): string | undefined {
  if (description.kind === "resource") return undefined;
  if ((plan.modifiers?.metricType ?? metricType) === "Value")
    return "is a Value metric, which more pods are meant to lower";
  if (LATENCY.test(query)) return "looks like a latency, which more pods would have lowered";
  if (PER_POD.test(query)) return "looks like a figure that depends on the number of pods";
  return BACKLOG.test(query) ? "looks like a backlog, which more pods would have drained sooner" : undefined;
}

const HELD = "Such a value may raise the count but never lowers it, as in a cluster.";

/** What is missing from a trigger's history, or in doubt, and what the replay makes of that. */
function flawsIn(series: Series, trigger: TriggerPlan, { settings, doubts }: Scenario): string[] {
  const marks = doubts?.get(trigger.index);
  const during = (holds: (index: number) => boolean, what: string, meaning: string): string[] => {
    const share = series.reduce((count, _, index) => count + Number(holds(index)), 0) / series.length;
    return share > 0 ? [`${what} for ${Number((share * 100).toPrecision(2))}% of the time. ${meaning}`] : [];
  };
  const isGap = (index: number): boolean => Number.isNaN(series[index]);
  const marked =
    (doubt: number) =>
    (index: number): boolean =>
      marks?.[index] === doubt;
  const partial = during(marked(DOUBT.partial), "has answers with warnings, or marked as partial,", HELD);
  if (!gapIsZero(trigger, settings))
    return [
      ...during(
        isGap,
        "has no data",
        "That counts as a failing query, which holds the count or starts the fallback.",
      ),
      ...partial,
    ];
  return [
    ...during(
      (index) => isGap(index) && !marks?.[index],
      "has no data",
      "That counts as 0, as it would in a cluster. If Prometheus was down then, use --gaps outage.",
    ),
    ...during(
      marked(DOUBT.blind),
      "has no data, and no sign that its series were being collected,",
      "That holds the count, as in a cluster. If it means 0, use --gaps empty.",
    ),
    ...during(marked(DOUBT.infinite), "is +Inf", HELD),
    ...partial,
  ];
}

export function doubtsOf(scenario: Scenario, queries: ReadonlyMap<number, string>): string[] {
  const { plan, series } = scenario;
  return plan.triggers.flatMap((trigger) => {
    const [query, values] = [queries.get(trigger.index), series.get(trigger.index)];
    if (query === undefined || !values) {
      const leftOut = `${labelOf(trigger)} has no history and is left out, so the counts may be too low. ${standInFor(trigger)} gives it a stand-in.`;
      return trigger.type === "cron" ? [] : leftOut;
    }
    const cause = dependence(trigger, query, plan);
    const fixed =
      cause &&
      `${cause}. Its history stays as it was recorded, so trust the replay only near the counts that really ran.`;
    return [...flawsIn(values, trigger, scenario), ...(fixed ? [fixed] : [])].map(
      (text) => `${labelOf(trigger)} ${text}`,
    );
  });
}

/** Why a schedule that came with the object changes nothing, if so. */
export function idleSchedule(given: SchedulePlan, { object, plan, schedules, span }: Scenario): string[] {
  if (!schedules.includes(given)) return [`ScalingSchedule ${given.name} does not select ${object.name}.`];
  const { schedules: live, changesAt } = boundsAt(plan, [given], span.from);
  return live.length > 0 || changesAt < span.to
    ? []
    : [`ScalingSchedule ${given.name} has no window in this time.`];
}
