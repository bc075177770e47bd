import type { SeenChange } from "../model/count-change.ts";
import type { LabelSelector } from "../model/hpa.ts";
import { canRest, restingCount } from "../model/plan.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { decidingAsk } from "../policy/object/demand.ts";
import type { Reasons } from "../policy/object/reasons.ts";
import type { Stopped } from "../policy/object/state.ts";
import { selects } from "../policy/schedule/selector.ts";
import { demandOf, isFlapping, type Demand } from "../policy/object/outlook.ts";
import { watchedKindOf } from "../targets/workloads.ts";
import type { Overview, OverviewRow } from "./answers.ts";
import { lookAtPods, shortfallOf } from "./capacity.ts";
import { earlierChanges } from "./last-changes.ts";
import type { ExplainerParts, LastChanges } from "./parts.ts";
import { plainHpaRow, plainHpas } from "./plain-hpas/survey.ts";
import { ranked, statesOfTroubles, type RowState } from "./row-states.ts";
import { scaledJobRow } from "./scaled-job-rows.ts";
import { lookAtJobs } from "./scaled-job.ts";
import { inSlices } from "./slices.ts";
import { troublesOf } from "./troubles.ts";
import { boundSources } from "./windows.ts";
import { ageSeconds } from "./words.ts";

/** An `Overview` as pieces of JSON text. A large fleet's is too long to build, or even to encode, in one go. */
export async function* overviewText(
  parts: ExplainerParts,
  envelope: object,
  namespace: string | undefined,
  selector: LabelSelector,
): AsyncIterable<string> {
  const head: Omit<Overview, "rows"> = {
    ...envelope,
    replica: parts.replica,
    observing: parts.scope.observing,
  };
  yield `${JSON.stringify(head).slice(0, -1)},"rows":[`;
  let count = 0;
  const isAsked = (object: Pick<ScaledObject, "namespace" | "labels">): boolean =>
    (namespace ?? object.namespace) === object.namespace && selects(selector, object.labels);
  async function* rows<T extends Parameters<typeof isAsked>[0]>(
    objects: Iterable<T>,
    rowOf: (object: T) => OverviewRow,
  ): AsyncIterable<string> {
    const textOf = (object: T): string =>
      isAsked(object) ? `${count++ > 0 ? "," : ""}${JSON.stringify(rowOf(object))}` : "";
    for await (const slice of inSlices(parts, objects, textOf)) yield slice.join("");
  }
  const objects = [...parts.objects.values()].filter(isAsked);
  const [earlier] = await Promise.all([earlierChanges(parts), lookAtPods(parts, objects)]);
  yield* rows(objects, (object) => scaledObjectRow(parts, object, earlier));
  const scaledJobs = [...parts.scaledJobs.values()].filter(isAsked);
  const jobsOf = await lookAtJobs(parts, scaledJobs);
  yield* rows(scaledJobs, (object) => scaledJobRow(parts, object, jobsOf(object)));
  const plain = plainHpas(parts).map((hpa) => ({ ...hpa, labels: hpa.content.labels }));
  yield* rows(plain, (hpa) => plainHpaRow(parts, hpa));
  yield "]}";
}

function scaledObjectRow(parts: ExplainerParts, object: ScaledObject, earlier: LastChanges): OverviewRow {
  const { key, namespace, name } = object;
  const moment = parts.clock();
  const state = parts.fleet.reasonsOf(object);
  const running = state.state === "running" ? state : undefined;
  const demand = running && demandOf(running);
  const deciding = demand && decidingAsk(demand.asks);
  const plan = running?.plan ?? object.plan;
  const memory = parts.fleet.memoryOf(key);
  return {
    kind: "ScaledObject",
    namespace,
    name,
    replicas: state.target?.replicas,
    readyReplicas: watchedKindOf(object.target) && state.target?.readyReplicas,
    bounds: plan && { min: plan.minReplicas, max: plan.maxReplicas, ...boundSources(state) },
    trigger: deciding && {
      name: deciding.name,
      value: deciding.value,
      target: deciding.target,
      metricType: deciding.type,
    },
    lastChange:
      lastChangeOf(memory.changes.at(-1), moment.now) ?? earlierChangeOf(state, earlier, moment.wallMs),
    states: statesOf(parts, state, demand, isFlapping(memory, moment.now)),
  };
}

function lastChangeOf(last: SeenChange | undefined, now: number): OverviewRow["lastChange"] {
  return last && { ageSeconds: ageSeconds(now - last.at), from: last.from, to: last.to };
}

/** Of the time before this replica started. An account that ends at another count than the present one is not of the last change. */
function earlierChangeOf(
  state: Stopped | Reasons,
  earlier: LastChanges,
  wallMs: number,
): OverviewRow["lastChange"] {
  const replicas = state.target?.replicas;
  const stored = earlier.get(state.object.uid);
  if (stored && stored.to === replicas)
    return { ageSeconds: ageSeconds(wallMs - Date.parse(stored.time)), from: stored.from, to: stored.to };
  const scale = state.ownHpas[0]?.lastScale;
  return scale && scale.to === replicas ? { ageSeconds: ageSeconds(wallMs - scale.wallMs) } : undefined;
}

function statesOf(
  parts: ExplainerParts,
  state: Stopped | Reasons,
  demand: Demand | undefined,
  flapping: boolean,
): RowState[] {
  const { object } = state;
  const observing = parts.scope.observing !== undefined;
  const troubles = troublesOf(object, state, observing, shortfallOf(parts, object, state.target));
  const fallsBack = demand?.asks.some(({ basis }) => basis === "fallback");
  const states = new Set(statesOfTroubles(troubles, fallsBack ? "fallback" : "failing"));
  if (flapping) states.add("flapping");
  if (state.state !== "running") states.add(state.state);
  else {
    const { plan, target, assessment } = state;
    if (Math.min(target.replicas, demand?.asked ?? 0) >= plan.maxReplicas) states.add("atMaximum");
    if (object.intent.scaleInPaused) states.add("scaleInPaused");
    if (object.intent.scaleOutPaused) states.add("scaleOutPaused");
    if (assessment.triggers.some(({ outcome }) => outcome.kind === "pending")) states.add("starting");
    if (assessment.activity === "idle" && canRest(plan) && target.replicas <= restingCount(plan))
      states.add("asleep");
  }
  return ranked(states);
}
