import { labelOf, type ModifiersPlan } from "../model/plan.ts";
import type { ObjectAssessment, TriggerReading } from "../model/reading.ts";
import { counted } from "../model/text.ts";
import type { Moment } from "../model/time.ts";
import { triggerName } from "../policy/object/demand.ts";
import { serveMetric, type Answer } from "../policy/object/serve.ts";
import { describeCaveat } from "../policy/object/words.ts";
import { watchedKindOf } from "../targets/workloads.ts";
import type { Explanation, FormulaAnswer, TriggerAnswer } from "./answers.ts";
import { nextEdgeOf } from "../policy/cron-edge.ts";
import { lookAtPods, shortfallOf } from "./capacity.ts";
import { changesOf, readHpa } from "./changes.ts";
import type { ExplainerParts } from "./parts.ts";
import { findObject } from "./find.ts";
import { needsMending } from "./findings.ts";
import { runningHeadline, stoppedHeadline } from "./headline.ts";
import { readChanges } from "./record.ts";
import { troublesOf } from "./troubles.ts";
import { boundSources } from "./windows.ts";
import { summaryOf } from "./words.ts";

export async function explain(
  parts: ExplainerParts,
  namespace: string,
  wanted: string,
  sinceWallMs?: number,
): Promise<Explanation | undefined> {
  const known = findObject(parts, namespace, wanted);
  if (!known) return undefined;
  const { key, name } = known;
  const [record, live] = await Promise.all([
    readChanges(parts.kube, known, sinceWallMs),
    readHpa(parts.kube, known),
    lookAtPods(parts, [known]),
  ]);
  // Everything else is taken after those waits, so that it is of one moment.
  const object = parts.objects.get(key);
  if (!object) return undefined;
  const { observing } = parts.scope;
  const moment = parts.clock();
  const state = parts.fleet.reasonsOf(object);
  const { plan } = state.state === "running" ? state : object;
  const { target } = state;
  const assessment = parts.fleet.of(key);
  const readFacts = parts.fleet.readFacts(key);
  const answerForHpa = (metric: string): Answer | undefined =>
    readFacts && serveMetric(metric, true, readFacts, moment);
  const {
    why,
    holds,
    proposals = [],
  } = state.state === "running"
    ? runningHeadline(state, live, answerForHpa, moment)
    : stoppedHeadline(object, state);
  const shortfall = shortfallOf(parts, object, target);
  const findings = [
    ...troublesOf(object, state, observing !== undefined, shortfall),
    ...(observing === undefined ? [] : changesOf(object, state, live)),
  ];
  const step = parts.election.leading && state.state === "running" ? state.early : undefined;
  const count = target ? ` has ${counted(target.replicas, "replica")}` : "";
  return {
    name,
    replica: parts.replica,
    observing,
    summary: summaryOf(`${object.target.kind} ${object.target.name}${count}`, shortfall, why),
    state: state.state,
    troubled: findings.some(needsMending),
    target: {
      kind: object.target.kind,
      name: object.target.name,
      replicas: target?.replicas,
      // Other kinds are read through /scale, which does not tell how many are ready.
      readyReplicas: watchedKindOf(object.target) && target?.readyReplicas,
    },
    bounds: plan && {
      min: plan.minReplicas,
      max: plan.maxReplicas,
      idle: plan.idleReplicas,
      ...boundSources(state),
    },
    activity: assessment?.activity,
    triggers: assessment?.triggers.map((trigger) => triggerAnswer(trigger, moment)) ?? [],
    formula: assessment && plan?.modifiers && formulaAnswer(plan.modifiers, assessment),
    proposals,
    hpa: live && {
      name: live.metadata.name,
      desiredReplicas: live.status?.desiredReplicas,
      lastScaleTime: live.status?.lastScaleTime,
    },
    holds,
    earlyScaleUp: step?.kind === "left" ? step.why : undefined,
    ...record,
    findings,
  };
}

const seconds = (ms: number): number => Math.max(0, Math.round(ms)) / 1000;

export function triggerAnswer(trigger: TriggerReading, { now, wallMs }: Moment): TriggerAnswer {
  const { plan, metrics = [], outcome } = trigger;
  const { failures, lastError, history } = trigger.log;
  const sample = outcome.kind === "value" ? outcome.sample : undefined;
  const asked = outcome.kind === "pending" ? undefined : outcome;
  // Of a trigger's settings only the query is given out: addresses and headers may hold secrets.
  const { query } = plan.config as { query?: unknown };
  return {
    label: labelOf(plan),
    name: triggerName(trigger),
    type: plan.type,
    query: typeof query === "string" ? query : undefined,
    state: stateOf(trigger),
    metrics: metrics.map(({ name, target }, at) => ({ name, value: sample?.values[at], threshold: target })),
    activationThreshold:
      plan.description.kind === "external" ? plan.description.activationThreshold : undefined,
    ageSeconds: asked && seconds(now - asked.askedAt),
    latencySeconds: asked && seconds(asked.latencyMs),
    scrape: scrapeAnswer(outcome, now),
    remark: outcome.kind === "value" ? describeCaveat(outcome.sample) : outcome.message,
    failures,
    lastError: lastError && { message: lastError.message, ageSeconds: seconds(now - lastError.at) },
    history: history.map((value) => (Number.isNaN(value) ? null : value)),
    nextEdge: nextEdgeOf(plan, wallMs),
  };
}

function scrapeAnswer(outcome: TriggerReading["outcome"], now: number): TriggerAnswer["scrape"] {
  if (outcome.kind !== "value" || !outcome.scrape) return undefined;
  const { ageMs, tookMs, periodMs } = outcome.scrape;
  const ageSeconds = seconds(now - outcome.askedAt + ageMs);
  return { ageSeconds, tookSeconds: seconds(tookMs), intervalSeconds: seconds(periodMs) };
}

function stateOf({ outcome, active, fallingBack }: TriggerReading): TriggerAnswer["state"] {
  if (fallingBack) return "fallback";
  if (outcome.kind !== "value") return outcome.kind;
  return active ? "active" : "inactive";
}

function formulaAnswer(modifiers: ModifiersPlan, { composite }: ObjectAssessment): FormulaAnswer {
  const { formula, target, activationTarget } = modifiers;
  const answer = { text: formula.text, value: undefined, problem: undefined, target, activationTarget };
  switch (composite?.kind) {
    case "value":
      return { ...answer, value: composite.value };
    case "failed":
      return { ...answer, problem: composite.message };
    case "blocked":
      return { ...answer, problem: `${triggerName(composite.by)} has no whole value` };
    default:
      return { ...answer, problem: "the fallback stands in for it" };
  }
}
