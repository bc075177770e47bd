import type { Sync } from "../history.ts";

export interface HpaStatus {
  currentReplicas: number;
  desiredReplicas: number;
  lastScaleTime?: string | undefined;
  currentMetrics: object[];
  conditions: { type: string; status: string; reason: string; lastTransitionTime: string }[];
}

/** What the HPA controller reports of a sync. `usages` are the values that it read, in thousandths. */
export function statusAfter(
  before: HpaStatus | undefined,
  { count, pods, desired, recommended, stabilized, limit, reads }: Sync,
  usages: readonly (number | undefined)[],
  time: string,
): HpaStatus {
  const conditions = [...(before?.conditions ?? [])];
  const set = (type: string, isTrue: boolean, reason: string): void => {
    const index = conditions.findIndex((one) => one.type === type);
    const [old, status] = [conditions[index], isTrue ? "True" : "False"];
    const lastTransitionTime = old?.status === status ? old.lastTransitionTime : time;
    conditions[old ? index : conditions.length] = { type, status, reason, lastTransitionTime };
  };
  const hasFailed = reads.length > 0 && recommended === undefined;
  set("AbleToScale", true, "SucceededGetScale");
  if (count === 0) set("ScalingActive", false, "ScalingDisabled");
  if (hasFailed) set("ScalingActive", false, "FailedGetExternalMetric");
  if (recommended !== undefined && stabilized !== undefined) {
    const held = stabilized > recommended ? "ScaleDownStabilized" : "ScaleUpStabilized";
    set("ScalingActive", true, "ValidMetricFound");
    set("AbleToScale", true, stabilized === recommended ? "ReadyForNewScale" : held);
    set("ScalingLimited", limit !== undefined, limit ?? "DesiredWithinRange");
  }
  if (desired !== count) set("AbleToScale", true, "SucceededRescale");
  return {
    currentReplicas: count,
    desiredReplicas: hasFailed ? (before?.desiredReplicas ?? 0) : desired,
    lastScaleTime: desired === count ? before?.lastScaleTime : time,
    currentMetrics: reads.map(({ metric: name }, index) => {
      const usage = usages[index];
      const current = usage !== undefined && { averageValue: `${Math.ceil(usage / Math.max(1, pods))}m` };
      return current ? { type: "External", external: { metric: { name }, current } } : { type: "" };
    }),
    conditions,
  };
}
