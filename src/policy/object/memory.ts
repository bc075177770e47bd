// All that a replica keeps of one ScaledObject's past, and the one way in which that changes.

import type { SeenChange, ToldMetric } from "../../model/count-change.ts";
import type { CountUntil, StepRecord } from "../../model/early-step.ts";
import type { Hpa, HpaSpec } from "../../model/hpa.ts";
import type { ObjectAssessment } from "../../model/reading.ts";
import type { Edit, ScaledObject } from "../../model/scaled-object.ts";
import type { Moment } from "../../model/time.ts";
import { workloadKey, type Target } from "../../model/workload.ts";
import { LONGEST_PERIOD_MS, windowsOf } from "../hpa/step.ts";
import { summarize } from "./assess.ts";
import { FORMER_SPEC_MS, type FormerSpec } from "./edits.ts";
import { cooldownAfter, firstCooldown, lengthened, recall, type Cooldown } from "./cooldown.ts";
import { askedNow } from "./demand.ts";
import { setByOthersAt } from "./scale-up-policy.ts";
import type { ObjectState } from "./state.ts";
import { newTerm, termAfterVisit, termAfterWrite, type Term } from "./term.ts";
import { windowMinimaOf } from "./window-minimum.ts";
import type { Write, WriteResult } from "./writes.ts";

/** In place of a count that the readings ask for, while they do not say. */
export const UNKNOWN = -1;
const MOST_CHANGES = 256;
const MOST_METRICS = 256;
const NONE = Object.freeze([]);

export interface ObjectMemory {
  /** When the present spec was first seen. */
  plannedAt: number;
  /** On a follower: what the leader has lately made the HPA for. */
  edit: Edit | undefined;
  /** On a follower: the count that the leader keeps for a minimum which the HPA lacks. */
  toldMinimum: CountUntil | undefined;
  formerSpec: FormerSpec | undefined;
  /** Every change of the count since then is known. -Infinity if the object had no HPA to make any before. */
  watchedSince: number;
  replicas: number | undefined;
  /** Those of the last 30 minutes, and always the latest. Oldest first. */
  changes: readonly SeenChange[];
  /** Of the changes before the latest. */
  setByOthersAt: number;
  /** If the pods went from 11 to 12 at time t, this is 11 until t. */
  podsBefore: CountUntil | undefined;
  /** What the readings ask for, and asked for earlier in the HPA's windows. */
  asked: number;
  asks: readonly CountUntil[];
  windowMinima: readonly CountUntil[];
  /** Changes when the status could. */
  summary: string;
  cooldown: Cooldown;
  /** The HPA's latest read of each metric. Only the leader learns of them all. */
  reads: readonly (ToldMetric & { at: number })[];
  /** The HPA's latest read whose sync may go on to write a count. */
  syncAt: number;
  step: StepRecord | undefined;
  /** Only on the leader. */
  term: Term | undefined;
}

export type Fact =
  /** Its triggers begin to be queried, or have been edited. */
  | { kind: "planned"; begins: boolean; hasHpa: boolean }
  | { kind: "edit"; edit: Edit | undefined }
  | { kind: "minimum"; minimum: CountUntil | undefined }
  /** Its HPA has got other metrics. */
  | { kind: "hpaEdited"; before: HpaSpec }
  /** It is paused, invalid or being deleted. */
  | { kind: "stopped" }
  /** It names another workload. */
  | { kind: "retargeted" }
  /** Undefined for a workload that does not exist. */
  | { kind: "count"; replicas: number | undefined; hpa: Hpa | undefined }
  | { kind: "pods"; before: number }
  | { kind: "readings"; assessment: ObjectAssessment; target: Target | undefined; hpa: Hpa | undefined }
  | { kind: "read"; read: ToldMetric; at: number }
  | { kind: "step"; step: StepRecord | undefined }
  /** The leader is about to decide. */
  | { kind: "visit"; state: ObjectState }
  | { kind: "wrote"; write: Write; result: WriteResult }
  | { kind: "termEnded" };

export const NO_MEMORY: ObjectMemory = {
  plannedAt: -Infinity,
  edit: undefined,
  toldMinimum: undefined,
  formerSpec: undefined,
  watchedSince: -Infinity,
  replicas: undefined,
  changes: NONE,
  setByOthersAt: -Infinity,
  podsBefore: undefined,
  asked: UNKNOWN,
  asks: NONE,
  windowMinima: NONE,
  summary: "",
  cooldown: firstCooldown(-Infinity),
  reads: NONE,
  syncAt: -Infinity,
  step: undefined,
  term: undefined,
};

export function remember(memory: ObjectMemory, fact: Fact, moment: Moment): ObjectMemory {
  const { now } = moment;
  switch (fact.kind) {
    case "planned": {
      const planned = { ...withAsk(memory, UNKNOWN, Infinity, now), plannedAt: now };
      const watchedSince = fact.hasHpa ? now : -Infinity;
      return fact.begins ? { ...planned, watchedSince, summary: "", cooldown: firstCooldown(now) } : planned;
    }
    case "edit":
      return { ...memory, edit: fact.edit };
    case "minimum":
      return { ...memory, toldMinimum: fact.minimum };
    case "hpaEdited":
      return {
        ...memory,
        formerSpec: { spec: fact.before, replicas: memory.replicas, until: now + FORMER_SPEC_MS },
      };
    case "stopped":
      return { ...memory, step: undefined };
    case "retargeted": {
      const cooldown = { ...memory.cooldown, isFirst: false, startedAt: now };
      return {
        ...memory,
        cooldown,
        replicas: undefined,
        changes: NONE,
        asked: UNKNOWN,
        asks: NONE,
        reads: NONE,
      };
    }
    case "count":
      return withCount(memory, fact, moment);
    case "pods":
      return { ...memory, podsBefore: { at: now, replicas: fact.before } };
    case "readings":
      return withReadings(memory, fact, moment);
    case "read":
      return withRead(memory, fact.read, fact.at);
    case "step":
      return { ...memory, step: fact.step };
    case "visit":
      return withVisit(memory, fact.state, moment);
    case "wrote":
      return { ...memory, term: memory.term && termAfterWrite(memory.term, fact.write, fact.result, now) };
    case "termEnded":
      return { ...memory, term: undefined };
  }
}

/** A step for the workload that the object named before is void. */
export function stepOf({ step }: ObjectMemory, { namespace, target }: ScaledObject): StepRecord | undefined {
  return step && step.workload === workloadKey(namespace, target) ? step : undefined;
}

/** Whether new readings give the leader reason for a visit. Values alone do not, unless they ask for more. */
export function isNews(before: ObjectMemory, after: ObjectMemory): boolean {
  return before.summary !== after.summary || before.term !== after.term;
}

/** The first count that is seen of a workload is no change, so a restart invents none. It starts the cooldown. */
function withCount(
  memory: ObjectMemory,
  { replicas: to, hpa }: Fact & { kind: "count" },
  moment: Moment,
): ObjectMemory {
  const [from, at] = [memory.replicas, moment.now];
  if (from === to) return memory;
  if (from === undefined || to === undefined)
    return { ...memory, replicas: to, cooldown: { ...memory.cooldown, startedAt: at } };
  const recent = memory.changes
    .filter((change) => at - change.at < LONGEST_PERIOD_MS)
    .slice(1 - MOST_CHANGES);
  return {
    ...memory,
    replicas: to,
    changes: recent.concat({ at, from, to }),
    setByOthersAt: setByOthersAt(memory, hpa, moment),
    step: to === 0 ? undefined : memory.step,
  };
}

function withReadings(
  memory: ObjectMemory,
  { assessment, target, hpa }: Fact & { kind: "readings" },
  moment: Moment,
): ObjectMemory {
  const { now } = moment;
  const { upMs, downMs } = windowsOf(assessment.plan.behavior);
  const wasStale = assessment.triggers.some(
    ({ log }) => log.staleSpell && log.staleSpell.to > memory.cooldown.seenAt,
  );
  const asked = (target && askedNow({ assessment, target, hpa })) ?? UNKNOWN;
  const { term, step, formerSpec } = memory;
  return {
    // Nobody knows what was asked for while the values were too old.
    ...withAsk(wasStale ? { ...memory, asked: UNKNOWN } : memory, asked, Math.max(upMs, downMs), now),
    windowMinima: windowMinimaOf(memory, assessment, hpa, now),
    formerSpec: formerSpec && now < formerSpec.until ? formerSpec : undefined,
    summary: summarize(assessment),
    // An edit may have shortened the scale-down window. The 1 allows for rounding.
    step: step && step.floorUntil > step.at + downMs + 1 ? { ...step, floorUntil: step.at + downMs } : step,
    cooldown: cooldownAfter(
      lengthened(memory.cooldown, assessment, memory.changes.at(-1), moment),
      assessment,
      now,
    ),
    term: term && assessment.askedAt >= term.awaitedSince ? { ...term, awaitedSince: Infinity } : term,
  };
}

/** Of the earlier asks, only those are kept that can still be a window's highest or lowest. */
function withAsk(memory: ObjectMemory, asked: number, windowMs: number, now: number): ObjectMemory {
  if (asked === memory.asked) return memory;
  const asks = [{ at: now, replicas: memory.asked }];
  let [least, most] = [memory.asked, memory.asked];
  for (const ask of memory.asks.toReversed()) {
    if (now - ask.at < windowMs && (ask.replicas < least || ask.replicas > most)) asks.push(ask);
    [least, most] = [Math.min(least, ask.replicas), Math.max(most, ask.replicas)];
  }
  return { ...memory, asked, asks: asks.reverse() };
}

function withRead(
  memory: ObjectMemory,
  { metric, value, proposal, actual, replicas }: ToldMetric,
  at: number,
): ObjectMemory {
  const { step } = memory;
  const reads = memory.reads.filter((read) => read.metric !== metric);
  // Edits leave the names of former metrics behind.
  if (reads.push({ metric, value, proposal, actual, replicas, at }) > MOST_METRICS) reads.shift();
  // Once the HPA has read a step's count, its own scale-down window protects that.
  const isMet = step && at < step.floorUntil && (proposal ?? 0) >= step.replicas;
  return {
    ...memory,
    reads,
    syncAt: proposal === undefined || proposal === memory.replicas ? memory.syncAt : at,
    step: isMet ? { ...step, floorUntil: Math.min(at, step.at) } : step,
  };
}

function withVisit(memory: ObjectMemory, state: ObjectState, moment: Moment): ObjectMemory {
  const { now } = moment;
  const { term = newTerm(now) } = memory;
  if (state.state !== "running") return { ...memory, term: termAfterVisit(term, state, false, now) };
  const known = term.running ? memory.cooldown : recall(memory.cooldown, state, moment);
  const cooldown = cooldownAfter(known, state.assessment, now);
  const sawActivity = cooldown.roused || state.assessment.activity === "active";
  return {
    ...memory,
    cooldown: { ...cooldown, roused: false },
    term: termAfterVisit(term, state, sawActivity, now),
  };
}
