// Counts that a manifest names and its bounds rule out.
import type { Plan, TriggerPlan } from "../model/plan.ts";
import { notice, type Path, type Problem } from "../model/problem.ts";
import type { JobPlan } from "../model/scaled-job.ts";
import type { SchedulePlan } from "../model/schedule.ts";
import type { CronConfig } from "../scalers/cron.ts";

interface Count {
  path: Path;
  count: number;
}

function cronCounts(triggers: readonly TriggerPlan[]): Count[] {
  return triggers
    .filter(({ type, metricType }) => type === "cron" && metricType === "AverageValue")
    .map(({ index, config }) => ({
      path: ["spec", "triggers", index, "metadata", "desiredReplicas"],
      count: (config as CronConfig).desiredReplicas,
    }));
}

const unreachable =
  (why: string) =>
  ({ path, count }: Count): Problem =>
    notice("unreachable-count", path, `${count} ${why}`);

const maximaOf = (schedules: readonly SchedulePlan[]): number[] =>
  schedules.flatMap(({ windows }) => windows.flatMap(({ maxReplicas }) => maxReplicas ?? []));

function above(counts: readonly Count[], max: number, schedules: readonly SchedulePlan[] = []): Problem[] {
  const highest = Math.max(max, ...maximaOf(schedules));
  const bound = `maxReplicaCount (${max})${highest > max ? ` and any schedule's maximum (${highest})` : ""}`;
  return counts
    .filter(({ count }) => count > highest)
    .map(unreachable(`is above ${bound}, so it is never reached; lower it, or raise maxReplicaCount`));
}

/** `schedules` are those that select the object, whose windows may move its bounds. */
export function unreachableCounts(plan: Plan, schedules: readonly SchedulePlan[]): Problem[] {
  const { fallback, minReplicas: min } = plan;
  // A formula makes what it likes of a cron trigger's value.
  const crons = plan.modifiers ? [] : cronCounts(plan.triggers);
  const fallbackIf = (other: string): Count[] =>
    fallback && ["static", other].includes(fallback.behavior)
      ? [{ path: ["spec", "fallback", "replicas"], count: fallback.replicas }]
      : [];
  const lowest = Math.min(min, ...maximaOf(schedules));
  return [
    ...above([...crons, ...fallbackIf("currentReplicasIfHigher")], plan.maxReplicas, schedules),
    // With an idle count, a cron trigger of 1 is the usual way to say "be awake".
    ...[...(plan.idleReplicas === undefined ? crons : []), ...fallbackIf("currentReplicasIfLower")]
      .filter(({ count }) => count < lowest)
      .map(unreachable(`is below minReplicaCount (${min}), which wins; raise it, or lower minReplicaCount`)),
  ];
}

export function unreachableJobCounts({ triggers, maxJobs, combine }: JobPlan): Problem[] {
  return triggers.length === 1 || combine === "max" ? above(cronCounts(triggers), maxJobs) : [];
}
