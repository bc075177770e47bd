import type { JobEventReason } from "./job-reasons.ts";

/** Every condition reason, by condition type. The names are KEDA's, since dashboards and health checks match on them. */
export const CONDITION_REASONS = {
  Ready: {
    ScaledObjectReady: { status: "True", meaning: "The object is valid and has its HPA, or is paused." },
    ScaledObjectCheckFailed: {
      status: "False",
      meaning:
        "The spec, an annotation, the target or a rival autoscaler stands in the way. The message gives the remedy.",
    },
    TriggerError: {
      status: "False",
      meaning: "A trigger has no value or no credentials, so the count is held.",
    },
    ErrorGettingCurrentReplicas: { status: "False", meaning: "The target's `/scale` cannot be read." },
    PartialTriggerError: {
      status: "Unknown",
      meaning: "One trigger is active and another fails: the workload can grow, but not shrink.",
    },
  },
  Active: {
    ScalerActive: {
      status: "True",
      meaning: "A trigger is active, a fallback is in force or activation is forced.",
    },
    ScalerCooldown: {
      status: "False",
      meaning: "No trigger is active, and the workload waits out its cooldown.",
    },
    ScalerNotActive: { status: "False", meaning: "No trigger is active." },
    UnknownState: { status: "Unknown", meaning: "There is no reading yet, or the object failed its check." },
  },
  Fallback: {
    FallbackExists: {
      status: "True",
      meaning: "A trigger has failed more often in a row than `failureThreshold`.",
    },
    NoFallbackFound: { status: "False", meaning: "No trigger is falling back." },
  },
  Paused: {
    ScaledObjectPaused: {
      status: "True",
      meaning: "The pause that the annotations ask for is true of the workload.",
    },
    ScaledObjectUnpaused: {
      status: "False",
      meaning: "No pause is asked for, or it has not taken hold yet.",
    },
  },
  Held: {
    LowerBound: {
      status: "True",
      meaning:
        "A trigger's true value may be higher than its result, so the count cannot fall. The message gives the remedy. Otherwise this condition is absent.",
    },
  },
  HPAActive: {
    HPAActive: { status: "True", meaning: "The HPA can read its metrics." },
    ScalingDisabled: { status: "True", meaning: "The workload is at zero, where the HPA rests." },
    HPAMetricsUnavailable: {
      status: "False",
      meaning: "The HPA cannot scale. If it gives a reason, that stands here instead.",
    },
  },
} as const;

export const EVENT_REASONS = {
  ScaledObjectReady: { type: "Normal", meaning: "The object has passed its check." },
  ScaledObjectCheckFailed: { type: "Warning", meaning: "The object is refused." },
  ScaledObjectPaused: { type: "Normal", meaning: "A pause has taken hold." },
  ScaledObjectUnpaused: { type: "Normal", meaning: "A pause has ended." },
  ScaledObjectFallbackActivated: { type: "Normal", meaning: "A fallback has begun." },
  ScaledObjectFallbackDeactivated: { type: "Normal", meaning: "A fallback has ended." },
  KEDAScalerFailed: { type: "Warning", meaning: "A trigger has begun to fail." },
  KEDAMetricSourceFailed: { type: "Warning", meaning: "A trigger under a formula has begun to fail." },
  KEDAScalerInfo: {
    type: "Normal",
    meaning: "The manifest works, but something in it is ignored or outdated.",
  },
  KEDAScaleTargetActivated: {
    type: "Normal",
    meaning: "upbeat raised the count; the note gives the values behind it.",
  },
  KEDAScaleTargetDeactivated: {
    type: "Normal",
    meaning: "upbeat let the workload go idle; the note gives the values behind it.",
  },
  KEDAScaleTargetActivationFailed: {
    type: "Warning",
    meaning: "Raising the count failed, and is being retried.",
  },
  KEDAScaleTargetDeactivationFailed: {
    type: "Warning",
    meaning: "Lowering the count failed, and is being retried.",
  },
  ScaleTargetScaled: {
    type: "Normal",
    meaning: "upbeat set the count for a pause or a restore, or passed it on from a ScaleProxy.",
  },
  EarlyScaleUp: {
    type: "Normal",
    meaning: "upbeat raised the count without waiting for the HPA; the note gives the values behind it.",
  },
  ScheduledScaleUp: { type: "Normal", meaning: "upbeat raised the count to a window's minimum." },
  RampStarted: { type: "Normal", meaning: "On a ScalingSchedule: a window's `rampUp` has begun." },
  WindowOpened: { type: "Normal", meaning: "On a ScalingSchedule: a window has opened." },
  WindowEnded: { type: "Normal", meaning: "On a ScalingSchedule: a window has ended." },
  RampEnded: { type: "Normal", meaning: "On a ScalingSchedule: a window's `rampDown` is over." },
  ScheduleInvalid: { type: "Warning", meaning: "On a ScalingSchedule: it is refused, and lowers nothing." },
  ScaledByHPA: {
    type: "Normal",
    meaning: "The HPA changed the count; the note gives the values that it was told, and what limited it.",
  },
  ScaledByOthers: { type: "Normal", meaning: "Neither upbeat nor its HPA changed the count." },
  EmptyResult: {
    type: "Warning",
    meaning: "A query gave no series or NaN. The note says whether that holds the count.",
  },
  PartialResult: {
    type: "Warning",
    meaning: "A query's result may be incomplete. The note says whether that holds the count.",
  },
} as const;

export type ConditionType = keyof typeof CONDITION_REASONS;
export type EventReason = keyof typeof EVENT_REASONS;

/** An Event to be recorded on one of our objects. */
export interface ObjectEvent {
  reason: EventReason | JobEventReason;
  note: string;
  /** A record of something that upbeat did. */
  isAction?: boolean;
  wallMs?: number;
}
