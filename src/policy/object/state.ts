import type { Facts } from "../../model/facts.ts";
import type { Hpa } from "../../model/hpa.ts";
import { keyOf } from "../../model/object.ts";
import type { Plan } from "../../model/plan.ts";
import type { ObjectAssessment } from "../../model/reading.ts";
import { isFullyPaused, type ScaledObject } from "../../model/scaled-object.ts";
import type { Target } from "../../model/workload.ts";
import { hpaAgainstPause, hpaOnTarget, needOfPods, rivalHpa, rivalObject } from "../claims/refusals.ts";

interface Known {
  object: ScaledObject;
  facts: Facts;
  target: Target | undefined;
  ownHpas: readonly Hpa[];
}

/** An object that is valid, has its target and is not paused. */
export interface Running extends Known {
  state: "running";
  /** With the bounds that are in force under its schedules. */
  plan: Plan;
  target: Target;
  assessment: ObjectAssessment;
  /** The HPA of the name that it wants, which it may be about to take over. */
  hpa: Hpa | undefined;
}

export interface Refused extends Known {
  state: "refused";
  cause: "rival" | "spec" | "target" | "unreadableTarget";
  message: string;
  /** Whether its HPA must go. Otherwise it stays, and holds the count. */
  endsAutoscaling: boolean;
}

export type Stopped = (Known & { state: "notRun" | "deleting" | "starting" | "paused" }) | Refused;

/** All that is so of one object now. */
export type ObjectState = Stopped | Running;

/** Whether an object runs and, if not, why. The cache may still hold an HPA that upbeat has deleted. */
export function stateOf(object: ScaledObject, facts: Facts, deletedHpaUid?: string): ObjectState {
  const { key, namespace, plan, intent } = object;
  const found = facts.targets.stateOf(key);
  const target = found.phase === "found" ? found.target : undefined;
  const ownHpas = facts.hpas.ownedBy(key).filter(({ uid }) => uid !== deletedHpaUid);
  const stopped = (state: Exclude<Stopped, Refused>["state"]): Stopped => ({
    state,
    object,
    facts,
    target,
    ownHpas,
  });
  const refused = (cause: Refused["cause"], message: string, endsAutoscaling = false): Refused => ({
    ...stopped("starting"),
    state: "refused",
    cause,
    message,
    endsAutoscaling,
  });
  if (!facts.scope.runs(namespace)) return stopped("notRun");
  if (object.deleting) return stopped("deleting");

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
  if (isFullyPaused(object) || (intent.pause.kind === "unreadable" && ownHpas.length === 0))
    return stopped("paused");
  if (!plan) return refused("spec", object.problem ?? "");
  if (noTarget) return noTarget;
  const assessment = facts.fleet.of(key);
  if (!target || !assessment) return stopped("starting");
  const refusal = needOfPods(plan, target) ?? rivalHpa(object, facts);
  if (refusal) return refused("spec", refusal);
  const named = facts.hpas.get(keyOf({ namespace, name: object.hpaName }));
  const hpa = named?.uid === deletedHpaUid ? undefined : named;
  return { state: "running", object, facts, target, ownHpas, plan: assessment.plan, assessment, hpa };
}
