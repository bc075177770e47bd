import type { LiveHpa } from "../model/hpa.ts";
import type { Reasons } from "../policy/object/reasons.ts";
import { windowsOf } from "../policy/hpa/step.ts";
import type { Outlook } from "../policy/object/outlook.ts";
import type { Constraint } from "./answers.ts";
import { duration } from "./words.ts";

/** What keeps the HPA from the count that it heads for, by its status and by its arithmetic. */
export function hpaHolds(
  running: Reasons,
  outlook: Outlook,
  live: LiveHpa | undefined,
  now: number,
): Constraint[] {
  const { hpa, target } = running;
  if (!hpa) return [{ kind: "hpa", message: "it has no HPA yet" }];
  const conditions = live?.status?.conditions ?? [];
  // The HPA only repeats what upbeat told it of a trigger that fails.
  const echoes =
    running.assessment.triggers.some(({ outcome }) => outcome.kind === "failed") && "FailedGetExternalMetric";
  const holds = conditions.flatMap(({ type, status, reason, message }): Constraint[] =>
    status === "False" &&
    ["AbleToScale", "ScalingActive"].includes(type) &&
    reason !== "ScalingDisabled" &&
    reason !== echoes
      ? [{ kind: "hpa", message: `the HPA cannot scale (${reason}): ${message}` }]
      : [],
  );
  const reports = (wanted: string): boolean => conditions.some(({ reason }) => reason === wanted);
  const { behavior } = hpa.content.spec;
  const { wanted, next, limitedBy, freeAt } = outlook;
  const current = target.replicas;
  if (!behavior && wanted <= current && reports("ScaleUpLimit") && live?.status?.desiredReplicas === current)
    return [
      ...holds,
      { kind: "hpa", message: "the HPA may still climb towards a peak in its stabilization window" },
    ];
  if (wanted === current) return holds;

  const [way, Way] = wanted < current ? (["down", "Down"] as const) : (["up", "Up"] as const);
  const rules = behavior?.[`scale${Way}`];
  const endsInSeconds = freeAt === undefined ? undefined : Math.max(0, Math.ceil((freeAt - now) / 1000));
  const stands = (limit: Outlook["limitedBy"]): boolean => next === current && limitedBy === limit;
  if (rules?.selectPolicy === "Disabled")
    holds.push({ kind: "policy", message: `the HPA's scale-${way} policy is disabled` });
  else if (stands("policy")) {
    const message = `the HPA's scale-${way} policy allows no further step for up to ${duration(endsInSeconds ?? 0)}`;
    holds.push({ kind: "policy", message, endsInSeconds });
  } else if (stands("stabilization") || reports(`Scale${Way}Stabilized`)) {
    const length = duration(windowsOf(behavior)[`${way}Ms`] / 1000);
    const window =
      rules?.stabilizationWindowSeconds === undefined ? `the cluster's, ${length} by default` : length;
    const message = `the HPA waits out its scale-${way} stabilization window (${window}), ${ending(endsInSeconds)}`;
    holds.push({ kind: "stabilization", message, endsInSeconds });
  } else if (behavior && reports(`Scale${Way}Limit`))
    holds.push({ kind: "policy", message: `the HPA's scale-${way} policy limits each step` });
  return holds;
}

function ending(seconds: number | undefined): string {
  if (seconds === undefined) return "which ends within that time";
  return seconds > 0 ? `which ends in about ${duration(seconds)}` : "which is due to end";
}
