import type { LiveHpa } from "../model/hpa.ts";
import { canRest, restingCount } from "../model/plan.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { counted } from "../model/text.ts";
import type { Moment } from "../model/time.ts";
import { decidingAsk, triggerName, type Ask } from "../policy/object/demand.ts";
import type { Reasons } from "../policy/object/reasons.ts";
import type { Stopped } from "../policy/object/state.ts";
import { demandOf, outlookOf, type Demand, type Outlook } from "../policy/object/outlook.ts";
import { WRITE_CAUSES } from "../policy/object/replicas.ts";
import type { Answer } from "../policy/object/serve.ts";
import { pauseMessage } from "../policy/object/status.ts";
import { describeFailures, describeLowerBounds } from "../policy/object/words.ts";
import type { Constraint, Proposal } from "./answers.ts";
import { askInWords, proposalOf, sideNotes, valueClause } from "./asks.ts";
import { hpaHolds } from "./hpa-holds.ts";
import { scheduledMinimum, upperBound } from "./windows.ts";
import { duration } from "./words.ts";

export interface Headline {
  /** Ends the sentence "It has N replicas: …". */
  why: string;
  holds: Constraint[];
  proposals?: Proposal[];
}

export function stoppedHeadline({ intent }: ScaledObject, state: Stopped): Headline {
  if (state.state === "refused")
    return { why: `upbeat refuses the ScaledObject: ${state.message}`, holds: [] };
  if (state.state === "paused") {
    const { pause, pausedBy: keys } = intent;
    const remedy = `remove the annotation${keys.length > 1 ? "s" : ""} ${keys.join(" and ")} to resume`;
    const at = pause.kind === "atCount" ? ` at ${pause.replicas}` : "";
    const message = `${pauseMessage(intent)}; ${remedy}`;
    return { why: `it is paused${at}`, holds: [{ kind: "pause", message }] };
  }
  const reasons = {
    notRun: "--watch-namespace leaves its namespace out, so upbeat does not run it",
    deleting: "the ScaledObject is being deleted",
    starting: "upbeat is still looking for its target",
  };
  return { why: reasons[state.state], holds: [] };
}

export function runningHeadline(
  running: Reasons,
  live: LiveHpa | undefined,
  answerForHpa: (metric: string) => Answer | undefined,
  moment: Moment,
): Headline {
  const { object } = running;
  const natural = demandOf(running, live);
  const answers = natural.asks.map(({ metric }) => answerForHpa(metric));
  const heard = natural.asks.map(
    ({ replicas }, at) => answers[at]?.proposal ?? (answers[at]?.told ? undefined : replicas),
  );
  const outlook = outlookOf(running, heard, live, moment);
  const demand = { ...natural, wanted: outlook.wanted };
  const holds = [
    ...ownConstraints(object, running, demand, moment.now),
    ...hpaHolds(running, outlook, live, moment.now),
    ...natural.asks.flatMap((ask, at) => toldHold(ask, answers[at])),
  ];
  const { why, spokenOf } = whyOf(object, running, { demand, outlook, holds }, moment.wallMs);
  return {
    why: [why, ...sideNotes(running, spokenOf, moment.wallMs)].join("; "),
    holds,
    proposals: natural.asks.map((ask, at) => ({ ...proposalOf(ask, running), told: answers[at]?.told })),
  };
}

/** Where the HPA is told something that leads it to another count than the trigger asks for. */
function toldHold({ replicas }: Ask, answer: Answer | undefined): Constraint[] {
  return answer?.told && answer.proposal !== replicas ? [{ kind: "told", message: answer.told.why }] : [];
}

function whyOf(
  { intent }: ScaledObject,
  running: Reasons,
  { demand, outlook, holds }: { demand: Demand; outlook: Outlook; holds: readonly Constraint[] },
  wallMs: number,
): { why: string; spokenOf?: Ask | undefined } {
  const held = (...kinds: Constraint["kind"][]): string | undefined =>
    kinds.map((kind) => holds.find((constraint) => constraint.kind === kind)).find(Boolean)?.message;
  const {
    target,
    assessment,
    count: { write },
  } = running;
  const { asks, asked, wanted } = demand;
  if (write) {
    const woken = write.cause === "wake" && !intent.forceActivation;
    const active = woken ? asks.find(({ trigger, value }) => trigger?.active && value) : undefined;
    const cause = active ? `${valueClause(active, wallMs)} and active` : WRITE_CAUSES[write.cause];
    return { why: `${cause}, so it is due to go to ${write.replicas}`, spokenOf: active };
  }
  if (target.replicas === 0 && assessment.activity === "idle")
    return { why: held("pause") ?? "no trigger is active" };
  const spokenOf = decidingAsk(asks);
  if (target.replicas === 0 || asked === undefined || !spokenOf) {
    const lacking = asked === undefined ? "no metric has a value" : "not every metric has a value";
    return { why: held("failure", "lowerBound", "pause", "hpa") ?? `${lacking} yet, so the count is held` };
  }

  const words = askInWords(spokenOf, running, wallMs);
  const say = (but: string | undefined, otherwise = ""): ReturnType<typeof whyOf> => ({
    why: but ? `${words}, but ${but}` : words + otherwise,
    spokenOf,
  });
  if (wanted === target.replicas) {
    if (asked > wanted) return say(held("told", "bounds"));
    return say(
      asked < wanted
        ? held("failure", "lowerBound", "pause", "told", "cooldown", "bounds", "hpa")
        : held("lowerBound", "pause", "cooldown", "hpa"),
    );
  }
  const onwards = outlook.next === wanted ? "" : ` on its way to ${wanted}`;
  const short = asked === wanted ? undefined : held("told", "bounds");
  const due = `, and the HPA is due to go to ${outlook.next}${onwards}${short ? `, as ${short}` : ""}`;
  return say(held("hpa", "pause", "stabilization", "policy"), due);
}

function ownConstraints(
  { intent }: ScaledObject,
  running: Reasons,
  demand: Demand,
  now: number,
): Constraint[] {
  const { plan, target, assessment, count } = running;
  const { asks, asked, wanted } = demand;
  const holds: Constraint[] = [];
  const add = (kind: Constraint["kind"], message: string, endsInSeconds?: number): unknown =>
    holds.push({ kind, message, endsInSeconds });

  const idle = assessment.activity === "idle";
  const restsAt = canRest(plan) ? restingCount(plan) : Infinity;
  if (intent.scaleInPaused && (wanted < target.replicas || (idle && target.replicas > restsAt)))
    add("pause", "scaling in is paused by autoscaling.keda.sh/paused-scale-in");
  if (
    intent.scaleOutPaused &&
    (wanted > target.replicas || (target.replicas === 0 && !(idle && restsAt === 0)))
  )
    add("pause", "scaling out is paused by autoscaling.keda.sh/paused-scale-out");

  const only = (fallingBack: boolean): string | undefined =>
    describeFailures(
      {
        ...assessment,
        triggers: assessment.triggers.filter((trigger) => trigger.fallingBack === fallingBack),
        composite: fallingBack ? undefined : assessment.composite,
      },
      triggerName,
    );
  const [fallback, failure] = [only(true), only(false)];
  if (fallback) add("fallback", `the fallback stands in for ${fallback}`);
  const canRise = asked !== undefined && target.replicas > 0;
  const missing = asks.filter(({ replicas }) => replicas === undefined).map(({ name }) => name);
  if (failure)
    add("failure", `the count ${canRise ? "cannot fall" : "is held"} while this fails: ${failure}`);
  else if (canRise && missing.length > 0)
    add("failure", `the count cannot fall without a value for ${missing.join(", ")}`);
  const lowerBounds = describeLowerBounds(assessment, triggerName);
  if (lowerBounds) add("lowerBound", `the count is held, as the true value may be higher: ${lowerBounds}`);

  if (count.idleFrom !== undefined) {
    const left = (count.idleFrom - now) / 1000;
    const { seconds, until } = running.longerCooldown ?? {};
    const longer = seconds
      ? `; it lasts ${duration(seconds)} until ${until}, since work came back just after a step to zero`
      : "";
    const when = left > 0 ? `ends in ${duration(left)}` : "has ended, and one more query must confirm it";
    add(
      "cooldown",
      `the cooldown before it goes to ${restingCount(plan)} ${when}${longer}`,
      Math.max(0, Math.ceil(left)),
    );
  }
  if (count.awaitsDescent) add("cooldown", "after a window, the HPA brings it down before it goes to 0");
  if (asked === undefined || target.replicas === 0) return holds;
  if (asked > plan.maxReplicas) add("bounds", upperBound(running));
  if (asked < count.hpaMinReplicas)
    add("bounds", scheduledMinimum(running) ?? lowerBound(running, intent.forceActivation));
  return holds;
}

function lowerBound({ plan, count: { hpaMinReplicas } }: Reasons, forced: boolean): string {
  if (hpaMinReplicas === plan.minReplicas) return `minReplicaCount is ${hpaMinReplicas}`;
  if (hpaMinReplicas === plan.idleReplicas) return `idleReplicaCount is ${hpaMinReplicas}`;
  return forced
    ? "autoscaling.keda.sh/force-activation keeps it awake"
    : `it keeps ${counted(hpaMinReplicas, "replica")} until it goes idle`;
}
