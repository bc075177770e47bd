import { isDeepStrictEqual } from "node:util";
import type { Hpa } from "../../model/hpa.ts";
import type { Condition } from "../../model/object.ts";
import { COMPOSITE_METRIC, type Intent, type Plan } from "../../model/plan.ts";
import type { Assessment, TriggerReading } from "../../model/reading.ts";
import { CONDITION_REASONS, type ConditionType } from "../../model/reasons.ts";
import { conditionOf, type ScaledObject } from "../../model/scaled-object.ts";
import type { ScaledObjectStatus } from "../../model/schemas/scaled-object.ts";
import { apiVersionOf, type Target } from "../../model/workload.ts";
import { conditionsFrom } from "../conditions.ts";
import { conditionEvents, type ConditionEvent } from "../events.ts";
import { countsTowardsFallback } from "./assess.ts";
import { notedCount } from "./original-count.ts";
import type { ObjectState } from "./state.ts";
import type { Term } from "./term.ts";
import { describeFailures, describeLowerBounds } from "./words.ts";
import type { Write } from "./writes.ts";

const failedCheck = ({ reason }: Condition): boolean =>
  reason === "ScaledObjectCheckFailed" || reason === "ErrorGettingCurrentReplicas";

export const STATUS_EVENTS: ConditionEvent[] = [
  { type: "Ready", holds: failedCheck, begins: "ScaledObjectCheckFailed", repeats: true },
  { type: "Ready", holds: (ready) => !failedCheck(ready), begins: "ScaledObjectReady" },
  { type: "Paused", begins: "ScaledObjectPaused", ends: "ScaledObjectUnpaused", isAction: true },
  {
    type: "Fallback",
    begins: "ScaledObjectFallbackActivated",
    ends: "ScaledObjectFallbackDeactivated",
    isAction: true,
  },
];

export interface RunningOutcome {
  kind: "running";
  plan: Plan;
  assessment: Assessment;
  lastActiveTime: string | undefined;
  cooling: boolean;
  hpa: Pick<Hpa, "name" | "scalingActive"> | undefined;
  /** Why the HPA could not be written. */
  hpaProblem: string | undefined;
}

export type Outcome =
  | { kind: "refused"; reason: "ScaledObjectCheckFailed" | "ErrorGettingCurrentReplicas"; message: string }
  /** `holds` says that the HPA is gone and the count is as asked. */
  | { kind: "paused"; holds: boolean }
  | RunningOutcome;

/** None if the outcome leaves the status as it is. */
export function statusWrites({ object, target }: ObjectState, { original }: Term, outcome: Outcome): Write[] {
  const status = statusAfter(object, outcome, target, notedCount(original, object));
  if (isDeepStrictEqual(status, object.status)) return [];
  return [{ kind: "status", status, events: conditionEvents(STATUS_EVENTS, object.status, status) }];
}

/** The one place that settles the status. What the outcome says nothing about stays as it was. */
export function statusAfter(
  object: ScaledObject,
  outcome: Outcome,
  target: Target | undefined,
  originalReplicas: number | undefined,
): ScaledObjectStatus {
  const { status: old, plan, intent } = object;
  const was = (type: ConditionType): Condition | undefined => conditionOf(old, type);
  const { conditions, ...fields } =
    outcome.kind === "running" ? whileRunning(object, outcome) : whileStopped(object, outcome);
  const initial = {
    Ready: undefined,
    Active: condition("Active", "UnknownState", "There is no reading yet"),
    Fallback: NO_FALLBACK,
    Paused: NOT_PAUSED,
    HPAActive: undefined,
    Held: undefined,
  };
  const status: ScaledObjectStatus = {
    ...old,
    originalReplicaCount: old.originalReplicaCount ?? originalReplicas,
    pausedReplicaCount:
      outcome.kind === "paused" && outcome.holds && intent.pause.kind === "atCount"
        ? intent.pause.replicas
        : undefined,
    ...(target && describeTarget(target)),
    ...(plan && describeTriggers(plan)),
    ...fields,
    conditions: (Object.keys(initial) as ConditionType[]).flatMap(
      (type) =>
        conditions[type] ??
        (type === "HPAActive" || type === "Held" ? [] : (was(type) ?? initial[type] ?? [])),
    ),
  };
  // Drops what is undefined, so that it compares equal to a stored status.
  return JSON.parse(JSON.stringify(status)) as ScaledObjectStatus;
}

type Changes = Omit<ScaledObjectStatus, "conditions"> & {
  conditions: Partial<Record<ConditionType, Condition>>;
};

const condition = conditionsFrom(CONDITION_REASONS);

const READY = condition(
  "Ready",
  "ScaledObjectReady",
  "ScaledObject is defined correctly and is ready for scaling",
);
const NO_FALLBACK = condition("Fallback", "NoFallbackFound", "No trigger is falling back");
const NOT_PAUSED = condition("Paused", "ScaledObjectUnpaused", "Not paused");

export function pauseMessage({ pause }: Intent): string {
  return pause.kind === "atCount"
    ? `Held at ${pause.replicas} replicas, with no HPA`
    : "The count is left as it is, with no HPA";
}

function whileStopped({ intent }: ScaledObject, outcome: Exclude<Outcome, RunningOutcome>): Changes {
  if (outcome.kind === "refused") {
    const Active = condition("Active", "UnknownState", "The object failed its check");
    return {
      conditions: {
        Ready: condition("Ready", outcome.reason, outcome.message),
        Active,
        Fallback: NO_FALLBACK,
        Paused: NOT_PAUSED,
      },
    };
  }
  const Paused = outcome.holds
    ? condition("Paused", "ScaledObjectPaused", pauseMessage(intent))
    : condition("Paused", "ScaledObjectUnpaused", "The pause is taking hold");
  return {
    health: undefined,
    conditions: { Ready: annotationProblem(intent) ?? READY, Fallback: NO_FALLBACK, Paused },
  };
}

function annotationProblem({ pause }: Intent): Condition | undefined {
  return pause.kind === "unreadable"
    ? condition("Ready", "ScaledObjectCheckFailed", pause.message)
    : undefined;
}

function whileRunning({ status: old, intent }: ScaledObject, running: RunningOutcome): Changes {
  const { plan, assessment, lastActiveTime, hpa, hpaProblem } = running;
  const { triggers } = assessment;
  const names = triggers.flatMap(({ metrics = [] }) => metrics.map(({ name }) => name));
  const described = triggers.every(({ metrics }) => metrics);
  const perMetric = <T>(
    entry: (trigger: TriggerReading, name: string) => T | undefined,
  ): Record<string, T> | undefined => {
    const entries = triggers.flatMap(
      (trigger) => trigger.metrics?.map(({ name }) => [name, entry(trigger, name)] as const) ?? [],
    );
    const present = entries.filter((pair): pair is [string, T] => pair[1] !== undefined);
    return present.length > 0 ? Object.fromEntries(present) : undefined;
  };
  const threshold = plan.fallback?.failureThreshold;
  const pausedWays = [intent.scaleInPaused && "in", intent.scaleOutPaused && "out"]
    .filter(Boolean)
    .join(" and ");
  return {
    hpaName: hpa?.name ?? old.hpaName,
    lastActiveTime,
    ...(described && {
      externalMetricNames: names.length > 0 ? names : undefined,
      triggersActivity: perMetric(({ active }, name) =>
        active === undefined ? old.triggersActivity?.[name] : { isActive: active },
      ),
      health:
        threshold === undefined
          ? undefined
          : perMetric(({ outcome, log, fallingBack }, name) => {
              if (outcome.kind === "pending") return old.health?.[name];
              const numberOfFailures = fallingBack ? threshold + 1 : Math.min(log.failures, threshold);
              return { numberOfFailures, status: outcome.kind === "failed" ? "Failing" : "Happy" };
            }),
    }),
    conditions: {
      Ready: hpaProblem
        ? condition("Ready", "ScaledObjectCheckFailed", hpaProblem)
        : (annotationProblem(intent) ?? readiness(running, conditionOf(old, "Ready"))),
      Active: activeness(running),
      Fallback: fallbackOf(running),
      Paused:
        pausedWays && hpa && !hpaProblem
          ? condition("Paused", "ScaledObjectPaused", `Scaling ${pausedWays} is paused`)
          : NOT_PAUSED,
      HPAActive: hpaActiveness(hpa),
      Held: heldOf(assessment, conditionOf(old, "Held")),
    },
  };
}

const isPending = ({ triggers }: Assessment): boolean =>
  triggers.some(({ outcome }) => outcome.kind === "pending");

function readiness({ plan, assessment }: RunningOutcome, old: Condition | undefined): Condition | undefined {
  const { triggers, composite, activity } = assessment;
  const message = describeFailures({
    ...assessment,
    triggers: triggers.filter(({ fallingBack }) => !fallingBack),
  });
  if (!message) return isPending(assessment) && /TriggerError$/.test(old?.reason ?? "") ? old : READY;
  const misconfigured =
    composite?.kind === "failed" ||
    triggers.some(({ outcome }) => outcome.kind === "failed" && !countsTowardsFallback(outcome.cause));
  if (misconfigured) return condition("Ready", "TriggerError", message);
  if (activity === "active") return condition("Ready", "PartialTriggerError", message);
  // With a fallback, `health` counts the failures up to its threshold, and the object stays ready.
  return plan.fallback ? READY : condition("Ready", "TriggerError", message);
}

function activeness({ assessment, cooling }: RunningOutcome): Condition | undefined {
  if (assessment.activity === "unknown") return undefined;
  if (assessment.activity === "active")
    return condition("Active", "ScalerActive", "Scaling is performed because triggers are active");
  return cooling
    ? condition("Active", "ScalerCooldown", "No trigger is active; waiting for the cooldown to end")
    : condition("Active", "ScalerNotActive", "No trigger is active");
}

function fallbackOf({ plan, assessment }: RunningOutcome): Condition | undefined {
  const message = describeFailures({
    ...assessment,
    triggers: assessment.triggers.filter(({ fallingBack }) => fallingBack),
    composite: undefined,
  });
  if (message) return condition("Fallback", "FallbackExists", message);
  return plan.fallback && isPending(assessment) ? undefined : NO_FALLBACK;
}

function heldOf(assessment: Assessment, old: Condition | undefined): Condition | undefined {
  const message = describeLowerBounds(assessment);
  if (message) return condition("Held", "LowerBound", message);
  return isPending(assessment) ? old : undefined;
}

function hpaActiveness(hpa: RunningOutcome["hpa"]): Condition | undefined {
  if (!hpa?.scalingActive) return undefined;
  const { status, reason } = hpa.scalingActive;
  if (status === "True") return condition("HPAActive", "HPAActive", "The HPA is scaling");
  if (reason === "ScalingDisabled")
    return condition("HPAActive", reason, "The HPA rests while the workload is at zero");
  const unable = condition(
    "HPAActive",
    "HPAMetricsUnavailable",
    `The HPA cannot scale; kubectl describe hpa ${hpa.name} says why`,
  );
  return reason ? { ...unable, reason } : unable;
}

function describeTarget({ kind }: Target): ScaledObjectStatus {
  const { group, version, resource } = kind;
  return {
    scaleTargetKind: `${apiVersionOf(kind)}.${kind.kind}`,
    scaleTargetGVKR: { group, version, kind: kind.kind, resource },
  };
}

function describeTriggers({ triggers, modifiers }: Plan): ScaledObjectStatus {
  const resources = triggers.flatMap(({ description }) =>
    description.kind === "resource" && !description.container ? description.resource : [],
  );
  return {
    resourceMetricNames: resources.length > 0 ? resources : undefined,
    compositeScalerName: modifiers && COMPOSITE_METRIC,
    ...triggerSummary(triggers),
  };
}

export function triggerSummary(
  triggers: Plan["triggers"],
): Record<"triggersTypes" | "authenticationsTypes", string> {
  const distinct = (names: string[]): string => [...new Set(names)].join(",");
  return {
    triggersTypes: distinct(triggers.map(({ type }) => type)),
    authenticationsTypes: distinct(triggers.flatMap(({ authentication }) => authentication?.name ?? [])),
  };
}
