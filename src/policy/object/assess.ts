import type { Hpa } from "../../model/hpa.ts";
import { type ExternalMetric, type ModifiersPlan, type Plan, type TriggerPlan } from "../../model/plan.ts";
import type {
  Activity,
  Assessment,
  Composite,
  ObjectAssessment,
  Reading,
  TriggerReading,
} from "../../model/reading.ts";
import type { FailureKind } from "../../model/result.ts";
import { conditionOf, type ScaledObject } from "../../model/scaled-object.ts";
import type { ScheduleFacts } from "../../model/schedule.ts";
import type { ScaledObjectStatus } from "../../model/schemas/scaled-object.ts";
import { targetValueOf } from "../hpa/metrics.ts";
import { activityUnder, inForce } from "./bounds.ts";

/** A fault in the set-up, unlike an outage, is no reason to leave the count that the workload has. */
export function countsTowardsFallback(cause: FailureKind): boolean {
  return cause !== "credentials" && cause !== "forbidden";
}

export interface ReadingFacts {
  object: ScaledObject;
  plan: Plan;
  readings: readonly Reading[];
  schedules: ScheduleFacts;
  replicas: number;
  hpa: Hpa | undefined;
  leading: boolean;
}

/** What an object's readings mean now, under its fallback, its formula and its schedules. */
export function assessObject(facts: ReadingFacts, wallMs: number): ObjectAssessment {
  const {
    object: { status, intent },
    plan,
    readings,
    schedules,
    replicas,
    hpa,
    leading,
  } = facts;
  const triggers = readings.map((reading) => judgeTrigger(reading, plan, status, leading, hpa));
  const { composite, activity, askedAt } = assess(plan, triggers, intent.forceActivation, wallMs);
  const scheduled = inForce({ plan, intent, schedules, replicas, hpa: hpa?.content }, wallMs);
  return {
    triggers,
    composite,
    activity: activityUnder(scheduled, plan, activity),
    askedAt,
    plan: scheduled?.plan ?? plan,
    scheduled,
  };
}

/** What an object's triggers add up to. */
export function assess(
  plan: Plan,
  triggers: readonly TriggerReading[],
  forced: boolean,
  wallMs: number,
): Assessment {
  const composite = plan.modifiers && combine(plan, plan.modifiers, triggers, wallMs);
  let askedAt = Infinity;
  for (const { outcome } of triggers)
    askedAt = Math.min(askedAt, outcome.kind === "pending" ? -Infinity : outcome.askedAt);
  return {
    triggers,
    composite,
    activity: forced ? "active" : activityOf(plan, triggers, composite),
    askedAt,
  };
}

function activityOf(
  plan: Plan,
  triggers: readonly TriggerReading[],
  composite: Composite | undefined,
): Activity {
  // With only cpu and memory triggers, nothing could ever wake the workload again.
  if (triggers.length === 0 || triggers.some(({ fallingBack, pushed }) => fallingBack || pushed))
    return "active";
  if (plan.modifiers) {
    if (composite?.kind !== "value") return "unknown";
    if (composite.value > plan.modifiers.activationTarget) return "active";
    return composite.isLowerBound ? "unknown" : "idle";
  }
  if (triggers.some(({ active }) => active)) return "active";
  return triggers.every(({ active }) => active === false) ? "idle" : "unknown";
}

function combine(
  plan: Plan,
  { formula }: ModifiersPlan,
  triggers: readonly TriggerReading[],
  wallMs: number,
): Composite {
  const fallingBack = triggers.some((trigger) => trigger.fallingBack);
  if (fallingBack && plan.fallback?.behavior !== "scalingModifiers") return { kind: "fallback" };

  const variables = new Map<string, number | null>();
  for (const trigger of triggers) {
    const {
      outcome,
      plan: { name },
    } = trigger;
    if (outcome.kind !== "value" && !trigger.fallingBack) return { kind: "blocked", by: trigger };
    if (name)
      variables.set(name, outcome.kind === "value" ? asVariable(outcome.sample.values[0] ?? 0) : null);
  }
  const result = formula.evaluate(variables, wallMs);
  if (!result.ok) return { kind: "failed", message: result.message };
  if (result.value === null)
    return fallingBack ? { kind: "fallback" } : { kind: "failed", message: "its result is nil" };
  const { value } = result;
  const bounds = triggers.filter(lowerBoundOf);
  // With `consumed` too low, `produced - consumed` is too high, and must not even raise the count.
  const by = bounds.find(({ plan: { name = "" } }) => {
    const more = formula.evaluate(new Map(variables).set(name, (variables.get(name) ?? 0) * 2 + 1), wallMs);
    return more.ok && (more.value ?? value) < value;
  });
  return by ? { kind: "blocked", by } : { kind: "value", value, isLowerBound: bounds.length > 0 };
}

/** A formula sees a value as KEDA shows it to one: in thousandths, and never negative. */
function asVariable(value: number): number {
  return Math.max(0, Math.abs(value) < 1e12 ? Math.round(value * 1000) / 1000 : value);
}

/** Adds to a reading whether the trigger is active, and whether its fallback is in force. */
function judgeTrigger(
  reading: Reading,
  { fallback }: Plan,
  status: ScaledObjectStatus,
  leading: boolean,
  hpa: Hpa | undefined,
): TriggerReading {
  const { plan, outcome, origin, pushed, log } = reading;
  const metrics = reading.metrics ?? (outcome.kind === "failed" ? standIns(plan, hpa) : undefined);
  let fallingBack = false;
  if (fallback && metrics && outcome.kind === "failed" && countsTowardsFallback(outcome.cause)) {
    // Only the leader starts a fallback: a follower may be alone in being cut off from the source.
    // A replica that has never had a value goes by the status, and so carries a fallback on without a gap.
    // One that has had a value counts for itself too, since the status may be from before that value.
    const recorded =
      conditionOf(status, "Fallback")?.status === "True"
        ? status.health?.[metrics[0]?.name ?? ""]
        : undefined;
    const isRecorded = (recorded?.numberOfFailures ?? 0) > fallback.failureThreshold;
    fallingBack =
      log.failures > fallback.failureThreshold ? leading || isRecorded : isRecorded && log.successes === 0;
  }
  return {
    plan,
    metrics,
    outcome,
    origin,
    pushed,
    log,
    fallingBack,
    active: fallingBack || pushed || isActive(reading),
  };
}

/**
 * A source that is down cannot name its metrics. Those that the HPA has stand in, or else one of ours: its reads
 * fail, so the other triggers can only raise the count, and a fallback has a metric to speak through.
 */
function standIns({ index }: TriggerPlan, hpa: Hpa | undefined): ExternalMetric[] {
  const known = hpa?.content.spec.metrics?.flatMap(({ external }) =>
    external?.metric.name.startsWith(`s${index}-`)
      ? { name: external.metric.name, target: targetValueOf(external.target) }
      : [],
  );
  return known?.length ? known : [{ name: `s${index}-undescribed`, target: 1 }];
}

/** Undefined if the reading cannot tell. A lower bound shows activity, but never its absence. */
export function isActive({ plan: { description }, outcome }: Reading): boolean | undefined {
  if (outcome.kind !== "value") return undefined;
  const threshold = description.kind === "external" ? description.activationThreshold : 0;
  const { active, values, lowerBound } = outcome.sample;
  return (active ?? values.some((value) => value > threshold)) || (lowerBound ? undefined : false);
}

/** Why the true value may be higher than the trigger's, if that is so. */
export function lowerBoundOf({ outcome }: Reading): string | undefined {
  return outcome.kind === "value" ? outcome.sample.lowerBound : undefined;
}

/** Changes when the status could. It leaves out values, and the text of errors that may differ each time. */
export function summarize({ activity, composite, triggers, plan: { fallback } }: ObjectAssessment): string {
  const parts = triggers.map(({ plan, metrics, outcome, active, log, fallingBack }) => {
    const described = `${plan.description.kind === "remote" ? JSON.stringify(metrics) : ""}${log.staleSpell?.to ?? ""}`;
    if (outcome.kind !== "failed")
      return `${described}${active}${outcome.kind === "value" ? `${outcome.sample.caveat}${Boolean(outcome.sample.lowerBound)}` : "?"}`;
    const counted = fallback ? Math.min(log.failures, fallback.failureThreshold + 1) : 0;
    return `${described}${active}${fallingBack}${counted}${countsTowardsFallback(outcome.cause) ? outcome.cause : outcome.message}`;
  });
  return [activity, composite?.kind, ...parts].join();
}
