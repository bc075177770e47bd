import { isDeepStrictEqual } from "node:util";
import { PASS } from "../model/admission.ts";
import { error } from "../model/problem.ts";
import type { RawScalingSchedule, Schedules } from "../objects/schedules.ts";
import type { Scope } from "../objects/scope.ts";
import { unsilenced } from "../spec/ignoring.ts";
import { planSchedule, TOO_MANY_WINDOWS } from "../spec/scaling-schedule.ts";
import { selectionAdvice, type Selectable } from "../policy/schedule/advice.ts";
import type { Logger } from "../telemetry/logger.ts";
import { decisionOn, webhook, type Webhook } from "./review.ts";

export interface ScheduleWebhookParts {
  schedules: Pick<Schedules, "roomFor">;
  objects: { values(): Iterable<Selectable & { namespace: string }> };
  scope: Pick<Scope, "runs" | "observing">;
  log: Logger;
}

const NOT_ENTITLED = error(
  [],
  "a ScalingSchedule changes the bounds of ScaledObjects, which you may not edit in this namespace; ask for the right to patch or update scaledobjects.keda.sh",
);

/** No other autoscaler judges a schedule, so these refuse even while upbeat only observes. */
export function scheduleWebhooks({
  schedules,
  objects,
  scope,
  log,
}: ScheduleWebhookParts): Record<string, Webhook> {
  return {
    "/validate-scalingschedule": webhook<RawScalingSchedule>(log, ({ namespace = "", object, oldObject }) => {
      if (isDeepStrictEqual(object.spec, oldObject?.spec)) return PASS;
      const { name } = object.metadata;
      const { plan, problems } = planSchedule(name, object.spec);
      const crowds = plan && plan.windows.length > schedules.roomFor(namespace, name);
      const idle = scope.observing ?? (scope.runs(namespace) ? undefined : "--watch-namespace leaves it out");
      const near = [...objects.values()].filter((one) => one.namespace === namespace);
      const advice = plan && !idle ? selectionAdvice(plan, near) : [];
      const all = [...problems, ...(crowds ? [TOO_MANY_WINDOWS] : advice)];
      const { refusal, warnings = [] } = decisionOn(unsilenced(all, object.metadata.annotations), false);
      return {
        refusal,
        warnings: idle ? [...warnings, `this schedule has no effect for now: ${idle}`] : warnings,
      };
    }),
    // kube-apiserver checks the author's rights, and calls this only for one who lacks them.
    "/refuse-scalingschedule": webhook(log, () => decisionOn([NOT_ENTITLED], false)),
  };
}
