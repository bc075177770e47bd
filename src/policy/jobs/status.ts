import { JOB_CONDITION_REASONS } from "../../model/job-reasons.ts";
import type { Condition } from "../../model/object.ts";
import type { Assessment } from "../../model/reading.ts";
import type { ScaledJob } from "../../model/scaled-job.ts";
import { conditionOf } from "../../model/scaled-object.ts";
import type { ScaledJobStatus } from "../../model/schemas/scaled-job.ts";
import { timestampOf } from "../../model/time.ts";
import { conditionsFrom } from "../conditions.ts";
import type { ConditionEvent } from "../events.ts";
import { RESTAMP_AFTER_MS } from "../object/cooldown.ts";
import { triggerSummary } from "../object/status.ts";
import { describeFailures } from "../object/words.ts";

export interface JobOutcome {
  /** Absent for a ScaledJob that is invalid or paused. */
  assessment: Assessment | undefined;
  /** Why its Jobs cannot be created. */
  refusal: string | undefined;
}

const condition = conditionsFrom(JOB_CONDITION_REASONS);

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
    ...(stamps && { lastActiveTime: timestampOf(wallMs) }),
    ...(activities && { triggersActivity: Object.fromEntries(activities) }),
    conditions: [readiness(object, outcome), active, NO_FALLBACK, paused ? PAUSED : NOT_PAUSED],
  };
}

const isRefused = ({ reason }: Condition): boolean => reason === "ScaledJobCheckFailed";

export const JOB_STATUS_EVENTS: ConditionEvent[] = [
  { type: "Ready", holds: isRefused, begins: "ScaledJobCheckFailed" },
  { type: "Ready", holds: (ready) => !isRefused(ready), begins: "ScaledJobReady" },
  { type: "Active", begins: "ScaledJobActive", ends: "ScaledJobInactive" },
  { type: "Paused", begins: "ScaledJobPaused", ends: "ScaledJobUnpaused" },
];
