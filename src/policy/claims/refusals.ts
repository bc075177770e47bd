import type { Facts } from "../../model/facts.ts";
import { targetKeyOf, type Hpa } from "../../model/hpa.ts";
import { keyOf } from "../../model/object.ts";
import { labelOf, type Plan } from "../../model/plan.ts";
import { describeProblem, isError } from "../../model/problem.ts";
import { conditionOf, isFullyPaused, type ScaledObject } from "../../model/scaled-object.ts";
import { isSameWorkload, needsProxy, SCALE_PROXY, workloadKey, type Target } from "../../model/workload.ts";
import { contests, nameTaken, rivalryWithHpa, rivalryWithObject } from "./rivals.ts";

/** Why another ScaledObject has this target: it is the one that scales it now or, failing that, the older one. */
export function rivalObject(object: ScaledObject, target: Target, facts: Facts): string | undefined {
  const { objects, targets } = facts;
  const named = target.kind.namespaced
    ? objects.targeting(object.namespace, object.target)
    : objects.targetingAnywhere(object.target);
  if (named.length < 2) return undefined;
  // Any namespace can write an HPA, so one counts only where the target is allowed.
  const holds = (one: ScaledObject): boolean => {
    const state = targets.stateOf(one.key);
    if (state.phase === "problem" && state.problem === "notAllowed") return false;
    return hpaOnTarget(one, facts) !== undefined;
  };
  // A paused object has no HPA to show for its claim.
  const accepted = ({ status }: ScaledObject): boolean =>
    ![undefined, "ScaledObjectCheckFailed"].includes(conditionOf(status, "Ready")?.reason);
  const wants = (one: ScaledObject): boolean =>
    facts.scope.runs(one.namespace) &&
    (one.plan !== undefined || isFullyPaused(one)) &&
    targets.stateOf(one.key).phase !== "problem";
  const [winner] = named
    .filter((one) => one.uid === object.uid || holds(one) || wants(one))
    .sort(
      (a, b) =>
        Number(holds(b)) - Number(holds(a)) ||
        Number(accepted(b)) - Number(accepted(a)) ||
        a.createdAtWallMs - b.createdAtWallMs ||
        (a.key < b.key ? -1 : 1),
    );
  const rivalry = winner && rivalryWithObject(object, winner);
  return rivalry && describeProblem(rivalry);
}

/** Whether an HPA of this object scales some other workload than its target. */
export function isStray({ content: { spec } }: Hpa, { target }: ScaledObject): boolean {
  return spec.scaleTargetRef.kind !== SCALE_PROXY.kind && !isSameWorkload(spec.scaleTargetRef, target);
}

/** The HPA by which an object scales the target that it names now, directly or through its proxy. */
export function hpaOnTarget(object: ScaledObject, { hpas, proxies }: Facts): Hpa | undefined {
  const wanted = workloadKey(object.namespace, object.target);
  const proxied = proxies.get(object.key)?.spec.targetRef;
  return hpas
    .ownedBy(object.key)
    .find((hpa) =>
      hpa.content.spec.scaleTargetRef.kind === SCALE_PROXY.kind
        ? proxied && workloadKey(object.namespace, proxied) === wanted
        : targetKeyOf(hpa) === wanted,
    );
}

/** Why an HPA that is not ours stands in the way. */
export function rivalHpa(object: ScaledObject, facts: Facts): string | undefined {
  const { key, namespace, name, hpaName } = object;
  const namesake = facts.hpas.get(keyOf({ namespace, name: hpaName }));
  const { owner = name } = namesake ?? {};
  if (owner !== name && facts.objects.get(keyOf({ namespace, name: owner })))
    return describeProblem(nameTaken(hpaName, owner));
  const hpa = namesake ?? foreignHpa(object, facts);
  const rivalry = hpa && rivalryWithHpa(object, hpa, facts.hpas.ownedBy(key).length > 0);
  return rivalry && isError(rivalry) ? describeProblem(rivalry) : undefined;
}

export function foreignHpa(object: ScaledObject, { hpas }: Facts): Hpa | undefined {
  return hpas.targeting(object.namespace, object.target).find((hpa) => contests(hpa, object));
}

/** Why a pause may not set the count: another HPA had the target first. A stored original count shows that this object did. */
export function hpaAgainstPause(object: ScaledObject, facts: Facts): string | undefined {
  const { intent, status } = object;
  if (intent.pause.kind !== "atCount" || status.originalReplicaCount !== undefined) return undefined;
  const rival = foreignHpa(object, facts);
  if (!rival || hpaOnTarget(object, facts)) return undefined;
  return `paused-replicas: the HPA "${rival.name}" already scales this target; delete it, or resume this object until it has taken that HPA over`;
}

/** Why the triggers cannot work behind a ScaleProxy, whose selector matches no pod. */
export function needOfPods(plan: Plan, { kind }: Target): string | undefined {
  if (!needsProxy(kind)) return undefined;
  const why = `needs the target's pods, which the HPA cannot find for ${kind.kind}: it ${kind.namespaced ? "declares no selector" : "is cluster-scoped"}`;
  if (plan.modifiers?.metricType === "Value")
    return `spec.advanced.scalingModifiers.metricType: Value ${why}; use AverageValue`;
  const trigger = plan.triggers.find(
    ({ description, metricType }) =>
      description.kind === "resource" || (metricType === "Value" && !plan.modifiers),
  );
  if (!trigger) return undefined;
  return trigger.description.kind === "resource"
    ? `${labelOf(trigger)}: it ${why}; use a Prometheus query instead`
    : `${labelOf(trigger)}: metricType Value ${why}; use AverageValue`;
}
