import type { Hpa } from "../../model/hpa.ts";
import type { Served } from "../../model/metric-read.ts";
import { formatQuantity } from "../../model/quantity.ts";
import type { ObjectAssessment } from "../../model/reading.ts";
import type { ScaledObject } from "../../model/scaled-object.ts";
import type { Moment } from "../../model/time.ts";
import { countsForHpa, type TargetState } from "../../model/workload.ts";
import { isStray } from "../claims/refusals.ts";
import { propose } from "../hpa/step.ts";
import {
  fallbackReplicas,
  lackedResource,
  metricsOf,
  outOfStep,
  withinRange,
  type Metric,
} from "../hpa/metrics.ts";
import { EDIT_UNSEEN, isBehind, wouldMislead } from "./edits.ts";
import { toldMinimum } from "./lacked-minimum.ts";
import type { ObjectMemory } from "./memory.ts";
import { hasFloor } from "./range.ts";
import { toldInstead, valueAiming, type Told } from "./told.ts";

export interface ReadFacts {
  object: ScaledObject;
  assessment: ObjectAssessment;
  target: TargetState;
  hpa: Hpa | undefined;
  memory: ObjectMemory;
}

export interface Answer {
  served: Served;
  /** The count that the HPA makes of it, for a read by the HPA. */
  proposal?: number;
  /** The value behind that count. */
  value?: number;
  told?: Told | undefined;
  /** The true value, if the HPA is given another. */
  actual?: number | undefined;
}

/** The answer about one metric, whose name the HPA sends in lower case. Only the HPA is told other than the true value. */
export function serveMetric(name: string, toHpa: boolean, facts: ReadFacts, moment: Moment): Answer {
  const { object, assessment, hpa, memory } = facts;
  const { plan } = assessment;
  // The triggers are meant for the new target, and could shrink the old one.
  if (hpa && isStray(hpa, object))
    return unavailable(`its target has changed, and the HPA ${hpa.name} still scales the old one`);
  if (isBehind(object, memory.edit, moment.now)) return unavailable(EDIT_UNSEEN);
  const wanted = name.toLowerCase();
  const metrics = metricsOf(plan, assessment);
  const metric = metrics.find((one) =>
    one.trigger && !one.trigger.metrics
      ? wanted.startsWith(`${one.name}-`)
      : one.name.toLowerCase() === wanted,
  );
  if (!metric) {
    const names = metrics.map((one) => one.name).join(", ") || "none";
    return { served: { kind: "unknown", message: `it has no metric "${name}"; its metrics are: ${names}` } };
  }
  const { state } = metric;
  if (state.kind === "missing") return unavailable(state.cause);
  const spec = hpa?.content.spec;
  const differing = spec && (outOfStep(metrics, spec)?.name ?? lackedResource(plan, spec));
  if (differing)
    return unavailable(
      `the HPA ${hpa.name} does not yet have ${differing} as the ScaledObject does, and would misread the values`,
    );

  const target = facts.target.phase === "found" ? facts.target.target : undefined;
  const ageMs = state.kind === "value" ? Math.max(0, moment.now - state.askedAt) : 0;
  // Without the count, nothing says whether the true value would undo a step or the end of an outage.
  if (!target && toHpa && hpa) return unavailable("the target's count is not known yet");
  if (!target)
    return state.kind === "value"
      ? { served: served(metric, state.value, ageMs) }
      : unavailable("its trigger is failing, and the target's count is not known");
  const counts = countsForHpa(target);
  const value =
    state.kind === "value"
      ? state.value
      : valueAiming(fallbackReplicas(state.plan, counts.replicas), metric.target, metric.type, counts);
  if (toHpa && !hpa && hasFloor(metric, memory, moment.now))
    if (propose(value, metric.target, metric.type, counts).replicas < counts.replicas)
      return unavailable("its count is being held, and its HPA is not known yet");
  if (!toHpa || !hpa) return { served: served(metric, value, ageMs) };

  const told = toldInstead(value, metric, { object, assessment, target, hpa, memory }, moment);
  if (told && told.value === undefined) return { ...unavailable(told.why), told };
  const given = told?.value ?? value;
  const { replicas: proposal } = propose(
    given,
    metric.target,
    metric.type,
    counts,
    hpa.content.spec.behavior,
  );
  // It has missed the rise too, so it knows of no value that holds the count.
  if (proposal < toldMinimum(memory, hpa, moment.now))
    return unavailable("its minimum has been raised, and this replica has not yet seen how");
  const read = { name: metric.name, value: given, proposal };
  if (wouldMislead(read, { former: memory.formerSpec, hpa, counts }, moment.now))
    return unavailable(`the HPA ${hpa.name} has just got another target, and may still go by the old one`);
  return {
    served: served(metric, given, ageMs),
    proposal,
    value: given,
    told,
    actual: given === value ? undefined : value,
  };
}

const unavailable = (message: string): Answer => ({ served: { kind: "unavailable", message } });

function served({ name, target, type }: Metric, value: number, ageMs: number): Served {
  const quantity = formatQuantity(withinRange(value, target, type));
  return { kind: "values", items: [{ metricName: name, metricLabels: null, value: quantity, ageMs }] };
}
