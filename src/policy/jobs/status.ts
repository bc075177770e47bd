import { JOB_CONDITION_REASONS, type JobEventReason } from "../../model/job-reasons.ts";
import type { Condition } from "../../model/object.ts";
import type { Assessment } from "../../model/reading.ts";
import type { ScaledJob } from "../../model/scaled-job.ts";
import { conditionOf } from "../../model/scaled-object.ts";
import type { ScaledJobStatus } from "../../model/schemas/scaled-job.ts";
import { RESTAMP_AFTER_MS } from "../object/cooldown.ts";
import { conditionText, describeFailures, triggerSummary } from "../object/status.ts";

type Reasons = typeof JOB_CONDITION_REASONS;

export interface JobOutcome {
  /** Absent for a ScaledJob that is invalid or paused. */
  assessment: Assessment | undefined;
  /** Why its Jobs cannot be created. */
  refusal: string | undefined;
}

function condition<Type extends keyof Reasons>(
  type: Type,
  reason: keyof Reasons[Type] & string,
  message: string,
): Condition {
  const { status } = JOB_CONDITION_REASONS[type][reason] as Pick<Condition, "status">;
  return { type, status, reason, message: conditionText(message) };
}

const READY = condition("Ready", "ScaledJobReady", "The ScaledJob is valid");
const ACTIVE = {
  active: condition("Active", "ScalerActive", "A trigger is active, or there is a minimum"),
  idle: condition("Active", "ScalerNotActive", "No trigger is active"),
  unknown: condition("Active", "UnknownState", "Nothing is known of the triggers"),
};
const PAUSED = condition("Paused", "ScaledJobPaused", "No Job is created or deleted");
const NOT_PAUSED = condition("Paused", "ScaledJobUnpaused", "Not paused");
const NO_FALLBACK: Condition = { type: "Fallback", status: "Unknown" };

function readiness({ problem }: ScaledJob, { assessment, refusal }: JobOutcome): Condition {
  const fault = problem ?? refusal;
  if (fault) return condition("Ready", "ScaledJobCheckFailed", fault);
  const failures = assessment && describeFailures(assessment);
  if (!failures) return READY;
  return condition(
    "Ready",
    assessment.activity === "active" ? "PartialTriggerError" : "TriggerError",
    failures,
  );
}

/** The one place that settles a ScaledJob's status. A poll that changes nothing gives the status that is stored. */
export function jobStatusAfter(object: ScaledJob, outcome: JobOutcome, wallMs: number): ScaledJobStatus {
  const { status: old, plan, paused } = object;
  const { assessment } = outcome;
  const was = conditionOf(old, "Active");
  const active = assessment ? ACTIVE[assessment.activity] : (paused && was) || ACTIVE.unknown;
  const stale = !(wallMs - Date.parse(old.lastActiveTime ?? "") < RESTAMP_AFTER_MS);
  const stamps =
    assessment && (active.status === "True" ? stale || was?.status !== "True" : was?.status === "True");
  const activities = assessment?.triggers.flatMap(({ metrics = [], active: isActive = false }) =>
    metrics.map(({ name }) => [name, { isActive }] as const),
  );
  return {
    ...old,
    ...(plan && triggerSummary(plan.triggers)),
    ...(stamps && { lastActiveTime: new Date(wallMs).toISOString().replace(/\.\d+/, "") }),
    ...(activities && { triggersActivity: Object.fromEntries(activities) }),
    conditions: [readiness(object, outcome), active, NO_FALLBACK, paused ? PAUSED : NOT_PAUSED],
  };
}

export function jobStatusEvents(
  before: ScaledJobStatus,
  after: ScaledJobStatus,
): { reason: JobEventReason; note: string }[] {
  const turned = (
    type: string,
    holds: (condition: Condition) => boolean,
    on: JobEventReason,
    off?: JobEventReason,
  ): { reason: JobEventReason; note: string }[] => {
    const [was = false, is] = [before, after].map((status) => {
      const found = conditionOf(status, type);
      return found && holds(found);
    });
    const reason = is ? on : off;
    return is === was || !reason ? [] : [{ reason, note: conditionOf(after, type)?.message ?? "" }];
  };
  const isTrue = ({ status }: Condition): boolean => status === "True";
  const isRefused = ({ reason }: Condition): boolean => reason === "ScaledJobCheckFailed";
  return [
    ...turned("Ready", isRefused, "ScaledJobCheckFailed"),
    ...turned("Ready", (ready) => !isRefused(ready), "ScaledJobReady"),
    ...turned("Active", isTrue, "ScaledJobActive", "ScaledJobInactive"),
    ...turned("Paused", isTrue, "ScaledJobPaused", "ScaledJobUnpaused"),
  ];
}
