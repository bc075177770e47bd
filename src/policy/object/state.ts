import type { Facts } from "../../model/facts.ts";
import type { Hpa } from "../../model/hpa.ts";
import { keyOf } from "../../model/object.ts";
import type { Plan } from "../../model/plan.ts";
import type { Activity, ObjectReading } from "../../model/reading.ts";
import { isFullyPaused, type ScaledObject } from "../../model/scaled-object.ts";
import type { ScheduleFacts } from "../../model/schedule.ts";
import type { Moment } from "../../model/time.ts";
import type { Target } from "../../model/workload.ts";
import { activitySince, advance, recall, type ActivityRecord } from "./cooldown.ts";
import { demandOf } from "./demand.ts";
import { hpaAgainstPause, hpaOnTarget, needOfPods, rivalHpa, rivalObject } from "../claims/refusals.ts";
import { decideReplicas, type ReplicaDecision } from "./replicas.ts";
import { activityUnder, inForce, type InForce } from "./bounds.ts";

/** An object that is valid, has its target and is not paused. */
export interface Runnable {
  state: "running";
  plan: Plan;
  target: Target;
  reading: ObjectReading;
  schedules?: ScheduleFacts;
}

export interface Refused {
  state: "refused";
  target: Target | undefined;
  cause: "rival" | "spec" | "target" | "unreadableTarget";
  message: string;
  /** Whether its HPA must go. Otherwise it stays, and holds the count. */
  endsAutoscaling: boolean;
}

export type Stopped =
  { state: "notRun" | "deleting" | "starting" | "paused"; target: Target | undefined } | Refused;

/** Its plan and its reading are those in force under its schedules. */
export interface Running extends Runnable {
  hpa: Hpa | undefined;
  activity: Activity;
  record: ActivityRecord;
  decision: ReplicaDecision;
  scheduled?: InForce | undefined;
}

export type Forecast = Stopped | Running;

/** Whether an object runs and, if not, why. Status is never taken for intent. */
export function stateOf(object: ScaledObject, facts: Facts, ownsHpa: boolean): Stopped | Runnable {
  const { key, namespace, plan, intent } = object;
  if (!facts.scope.runs(namespace)) return { state: "notRun", target: undefined };
  const found = facts.targets.stateOf(key);
  const target = found.phase === "found" ? found.target : undefined;
  const refused = (cause: Refused["cause"], message: string, endsAutoscaling = false): Refused => ({
    state: "refused",
    target,
    cause,
    message,
    endsAutoscaling,
  });
  if (object.deleting) return { state: "deleting", target };

  const rival = target && rivalObject(object, target, facts);
  if (rival) return refused("rival", rival, hpaOnTarget(object, facts) !== undefined);
  const againstPause = hpaAgainstPause(object, facts);
  if (againstPause) return refused("spec", againstPause);
  const atCount = intent.pause.kind === "atCount";
  const noTarget =
    found.phase === "problem" &&
    refused(found.problem === "unreadable" ? "unreadableTarget" : "target", found.message, atCount);
  if (noTarget && atCount) return noTarget;
  // Text that is no count changes nothing: an object with an HPA goes on running, and one without stays paused.
  if (isFullyPaused(object) || (intent.pause.kind === "unreadable" && !ownsHpa))
    return { state: "paused", target };
  if (!plan) return refused("spec", object.problem ?? "");
  if (noTarget) return noTarget;
  const reading = facts.fleet.of(key);
  if (!target || !reading) return { state: "starting", target };
  const refusal = needOfPods(plan, target) ?? rivalHpa(object, facts);
  if (refusal) return refused("spec", refusal);
  return { state: "running", plan, target, reading, schedules: facts.schedules.factsFor(object) };
}

/** `remembered` is the leader's record of the object's activity, if it has one. */
export function decide(
  object: ScaledObject,
  runnable: Runnable,
  hpa: Hpa | undefined,
  remembered: ActivityRecord | undefined,
  moment: Moment,
): Running {
  const { plan: own, target, schedules } = runnable;
  const scheduled =
    schedules &&
    inForce(
      { plan: own, intent: object.intent, schedules, replicas: target.replicas, hpa: hpa?.content },
      moment.wallMs,
    );
  const plan = scheduled?.plan ?? own;
  const reading = { ...runnable.reading, activity: activityUnder(scheduled, own, runnable.reading.activity) };
  const before = remembered ?? recall(object, reading, moment);
  const activity = activitySince(before, reading);
  const record = advance(before, reading, plan.cooldownMs, moment);
  const facts = { object, plan, reading, activity, record, replicas: target.replicas };
  const decision = decideReplicas({ ...facts, hpaMinReplicas: hpa?.content.spec.minReplicas }, moment);
  const running = { ...runnable, plan, reading, hpa, activity, record, decision, scheduled };
  return scheduled ? { ...running, decision: decisionUnder(scheduled, running) } : running;
}

function decisionUnder({ bounds, mark }: InForce, running: Running): ReplicaDecision {
  const { decision, target } = running;
  const { write, hpaMinReplicas } = decision;
  if (write && bounds.minBy) return { ...decision, write: { ...write, cause: "schedule" } };
  if (write?.cause !== "idle" || mark === undefined) return decision;
  const descends = target.replicas > Math.max(hpaMinReplicas, demandOf(running).asked ?? 0);
  return descends ? { hpaMinReplicas, awaitsDescent: true } : decision;
}

/** What a leader that began now would make of an object. It needs no leader's memory, so any replica can tell. */
export function forecast(object: ScaledObject, facts: Facts, moment: Moment): Forecast {
  const { key, namespace, hpaName } = object;
  const state = stateOf(object, facts, facts.hpas.ownedBy(key).length > 0);
  if (state.state !== "running") return state;
  return decide(object, state, facts.hpas.get(keyOf({ namespace, name: hpaName })), undefined, moment);
}
