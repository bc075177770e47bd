import pLimit from "p-limit";
import { OBJECT_NAME_LABEL, type Hpa } from "../model/hpa.ts";
import { keyOf } from "../model/object.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { counted } from "../model/text.ts";
import { demandOf } from "../policy/object/outlook.ts";
import type { Reasons } from "../policy/object/reasons.ts";
import type { Stopped } from "../policy/object/state.ts";
import type { Pause } from "./answers.ts";
import { lookAtPods, MOST_LOOK_UPS, shortfallOf } from "./capacity.ts";
import { changesOf, readHpa } from "./changes.ts";
import type { ExplainerParts } from "./parts.ts";
import type { Finding } from "./findings.ts";
import { pauseOf } from "./pauses.ts";
import { visitAll } from "./slices.ts";
import { troublesOf } from "./troubles.ts";

/** After this, counts that seem about to change are listed without a look at what their HPAs read. */
export const HPA_READS_MS = 10_000;
const CONCURRENT_HPA_READS = 8;

export interface ObjectSurvey {
  /** The number of ScaledObjects in each namespace, whoever runs it. */
  counts: Map<string, number>;
  pauses: Pause[];
  findings: Finding[];
}

export async function surveyObjects(parts: ExplainerParts): Promise<ObjectSurvey> {
  const observing = parts.scope.observing !== undefined;
  const counts = new Map<string, number>();
  const findings: Finding[] = [];
  const pauses: Pause[] = [];
  const doubtful: [ScaledObject, Stopped | Reasons][] = [];
  await lookAtPods(parts, parts.objects.values(), [], 4 * MOST_LOOK_UPS);
  await visitAll(parts, parts.objects.values(), (object) => {
    counts.set(object.namespace, (counts.get(object.namespace) ?? 0) + 1);
    const state = parts.fleet.reasonsOf(object);
    const pause = state.state === "notRun" ? undefined : pauseOf(object, parts.clock().wallMs);
    if (pause) pauses.push(pause);
    findings.push(...troublesOf(object, state, observing, shortfallOf(parts, object, state.target)));
    const changes = observing ? changesOf(object, state) : [];
    if (changes.some(({ kind }) => kind === "countChange") || (observing && restsOnPods(state)))
      doubtful.push([object, state]);
    else findings.push(...changes);
  });

  const deadline = parts.clock().now + HPA_READS_MS;
  const limit = pLimit(CONCURRENT_HPA_READS);
  const confirm = async ([object, state]: [ScaledObject, Stopped | Reasons]): Promise<void> => {
    const live =
      parts.clock().now < deadline
        ? await readHpa(parts.kube, object)
        : await parts.clock.turn().then(() => undefined);
    findings.push(...changesOf(object, state, live));
  };
  await Promise.all(doubtful.map((one) => limit(confirm, one)));
  return { counts, pauses, findings };
}

/** Whether only cpu or memory, of which the HPA alone knows, can be what keeps the count up. */
function restsOnPods(state: Stopped | Reasons): boolean {
  if (state.state !== "running" || state.plan.triggers.length === state.assessment.triggers.length)
    return false;
  return (demandOf(state).asked ?? Infinity) < state.target.replicas;
}

export interface HpaSurvey {
  /** What a round costs the busier of the HPA controller's clients. */
  calls: number;
  findings: Finding[];
}

/** Finds the HPAs whose external metrics come from no ScaledObject that upbeat runs. */
export async function surveyHpas(parts: ExplainerParts): Promise<HpaSurvey> {
  const { hpas, scope, objects, settings } = parts;
  const findings: Finding[] = [];
  const leftOut = new Map<string, number>();
  const add = (place: Partial<Pick<Hpa, "namespace" | "name">>, what: string): unknown =>
    findings.push(
      settings.forwardUrl
        ? { kind: "leftToOthers", ...place, message: `${what}, through --forward-url` }
        : { kind: "unserved", ...place, message: `${what}; set --forward-url to the provider that has them` },
    );
  let reads = 0;
  await visitAll(parts, hpas.values(), ({ namespace, name, owner, content, scalingActive }) => {
    const metrics = content.spec.metrics?.flatMap(({ external }) => external?.metric ?? []) ?? [];
    if (scalingActive?.reason !== "ScalingDisabled")
      reads += content.spec.metrics?.filter((one) => one.external ?? one.pods ?? one.object).length ?? 0;
    const foreign = metrics.filter(({ selector }) => {
      const named = selector?.matchLabels?.[OBJECT_NAME_LABEL];
      return !named || !scope.runs(namespace) || !objects.get(keyOf({ namespace, name: named }));
    });
    // With rules, a plain HPA's metrics have a survey of their own.
    if (foreign.length === 0 || (parts.rules && owner === undefined)) return;
    if (owner === undefined)
      add({ namespace, name }, `a plain HPA reads ${foreign.map((it) => it.name).join(", ")}`);
    else if (!scope.runs(namespace)) leftOut.set(namespace, (leftOut.get(namespace) ?? 0) + 1);
  });
  for (const [namespace, count] of leftOut)
    add({ namespace }, `KEDA's metrics are read by ${counted(count, "HPA")}`);
  return { calls: Math.max(reads, hpas.size), findings };
}
