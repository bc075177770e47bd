// One trigger's part in the count, in words.

import { figure } from "../model/text.ts";
import { nextEdgeOf } from "../policy/cron-edge.ts";
import { triggerName, type Ask } from "../policy/object/demand.ts";
import type { Reasons } from "../policy/object/reasons.ts";
import { valueInWords } from "../policy/object/words.ts";
import type { Proposal, TriggerAnswer } from "./answers.ts";
import { duration } from "./words.ts";

const EMPTY = "gave an empty result, which counts as 0";

export function proposalOf(
  { metric, value, replicas, basis, proposed, ...ask }: Ask,
  { plan, target }: Reasons,
): Proposal {
  const proposal = (working: string): Proposal => ({ metric, name: ask.name, value, replicas, working });
  if (basis === "fallback") return proposal(`fallback (${plan.fallback?.behavior})`);
  if (value === undefined || !proposed)
    return proposal(basis === "missing" ? "no value" : "the HPA reports no value");
  const { exact, within } = proposed;
  const pods = ask.type === "Value" ? ` × ${target.readyReplicas} ready` : "";
  const tolerance =
    within === undefined || replicas !== proposed.replicas
      ? ""
      : `, within the tolerance of ${figure(within * 100)}%`;
  return proposal(`${figure(value)} ÷ ${figure(ask.target)}${pods} = ${figure(exact)}${tolerance}`);
}

const until = (edge: TriggerAnswer["nextEdge"]): string =>
  edge ? ` until ${edge.time} (in ${duration(edge.inSeconds)})` : "";

const isEmpty = ({ outcome }: Reasons["assessment"]["triggers"][number]): boolean =>
  outcome.kind === "value" && outcome.sample.caveat === "empty" && !outcome.sample.lowerBound;

/** Such as "backlog is 57.5". */
export function valueClause({ name, value, trigger }: Ask, wallMs: number): string {
  if (value === undefined) return `${name} is failing`;
  if (trigger?.plan.type === "cron")
    return `${name} is ${trigger.active ? "open" : "shut"}${until(nextEdgeOf(trigger.plan, wallMs))}`;
  if (trigger && isEmpty(trigger)) return `${name} ${EMPTY}`;
  return `${name} ${valueInWords(figure(value), trigger?.outcome).replace("=", "is")}`;
}

/** Such as "backlog is 57.5, which asks for 6". */
export function askInWords(ask: Ask, { target }: Reasons, wallMs: number): string {
  const { name, replicas, value, type, trigger } = ask;
  if (value === undefined) return `${name} is failing, and its fallback asks for ${replicas}`;
  const clause = valueClause(ask, wallMs);
  if (trigger?.plan.type === "cron" && type === "AverageValue") return `${clause} and asks for ${replicas}`;
  const ready = target.readyReplicas;
  const byReady = type === "Value" && ready !== target.replicas && replicas !== target.replicas && value > 0;
  const pods = byReady ? `, since a Value metric counts only ready pods and it has ${ready || "none"}` : "";
  return `${clause}${clause.endsWith(EMPTY) ? " and" : ", which"} asks for ${replicas}${pods}`;
}

/** What else a reader must know of triggers other than `spokenOf`: an empty result, and the cron window that opens next. */
export function sideNotes({ assessment }: Reasons, spokenOf: Ask | undefined, wallMs: number): string[] {
  const others = assessment.triggers.filter((trigger) => trigger !== spokenOf?.trigger);
  const empty = others.filter(isEmpty).map((trigger) => triggerName(trigger));
  const [opening] = others
    .flatMap((trigger) => {
      const edge = assessment.activity === "idle" ? nextEdgeOf(trigger.plan, wallMs) : undefined;
      return edge?.opens ? { trigger, edge } : [];
    })
    .sort((a, b) => a.edge.inSeconds - b.edge.inSeconds);
  return [
    ...(empty.length > 0 ? [`${empty.join(" and ")} ${EMPTY}`] : []),
    ...(opening ? [`${triggerName(opening.trigger)} is shut${until(opening.edge)}`] : []),
  ];
}
