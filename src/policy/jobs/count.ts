// How many Jobs one poll creates.

import type { TriggerPlan } from "../../model/plan.ts";
import type { Assessment, Reading, TriggerReading } from "../../model/reading.ts";
import type { Job, JobPlan, JobPod } from "../../model/scaled-job.ts";
import { isActive } from "../object/assess.ts";

/** What one active trigger asks for. `jobs` is value ÷ target, up to the room above the minimum. */
export interface JobAsk {
  trigger: TriggerPlan;
  value: number;
  target: number;
  jobs: number;
}

export interface Census {
  /** Pending, suspended and terminating ones too. */
  unfinished: number;
  /** Of those, the ones that have not begun to work. Counted only if the strategy needs it. */
  pending: number;
}

/** The number to create, with each step that led to it. */
export interface JobCount extends Census {
  asks: JobAsk[];
  /** The triggers combined and rounded up: their value, and the Jobs that it needs. */
  items: number;
  demand: number;
  /** The spares that are missing from the minimum. They are created beside what the strategy gives. */
  spares: number;
  /** What the strategy gives, before any limit. */
  proposed: number;
  create: number;
  /** What decided, if not the strategy. */
  limit: "minimum" | "inactive" | "items" | "maximum" | undefined;
}

export function haveWholeValues(triggers: readonly Reading[]): boolean {
  return triggers.every(({ outcome }) => outcome.kind === "value" && !outcome.sample.lowerBound);
}

export function assessJobTriggers({ minJobs }: JobPlan, readings: readonly Reading[]): Assessment {
  const triggers = readings.map((one): TriggerReading => ({
    ...one,
    active: isActive(one),
    fallingBack: false,
  }));

  const active = minJobs > 0 || triggers.some((trigger) => trigger.active);
  return {
    triggers,
    composite: undefined,
    activity: active ? "active" : haveWholeValues(triggers) ? "idle" : "unknown",
    askedAt: Math.min(...triggers.map(({ outcome }) => ("askedAt" in outcome ? outcome.askedAt : -Infinity))),
  };
}

export function needsPods({ strategy }: JobPlan): boolean {
  return strategy.name === "accurate" || strategy.name === "eager";
}

export function censusOf(
  plan: JobPlan,
  jobs: readonly Job[],
  podsOf: (job: Job) => readonly JobPod[],
): Census {
  const wanted = plan.pendingPodConditions;
  const works = ({ started, conditions }: JobPod): boolean =>
    wanted.length === 0 ? started : wanted.every((type) => conditions.includes(type));
  const unfinished = jobs.filter(({ end }) => !end);
  const pending = needsPods(plan) ? unfinished.filter((job) => !podsOf(job).some(works)) : [];
  return { unfinished: unfinished.length, pending: pending.length };
}

function asksOf(triggers: readonly TriggerReading[], room: number): JobAsk[] {
  return triggers.flatMap(({ plan: trigger, active, outcome, metrics }) => {
    if (!active || outcome.kind !== "value") return [];
    const [value, target] = [Math.max(0, outcome.sample.values[0] ?? 0), metrics?.[0]?.target ?? 0];
    return { trigger, value, target, jobs: target > 0 ? Math.min(value / target, room) : 0 };
  });
}

/** Triggers are compared by the Jobs that they need, since their values have different units. */
function combined(asks: readonly JobAsk[], how: JobPlan["combine"]): Pick<JobAsk, "value" | "jobs"> {
  if (how === "sum" || how === "avg") {
    const total = (field: "value" | "jobs"): number =>
      asks.reduce((sum, ask) => sum + ask[field], 0) / (how === "avg" ? asks.length || 1 : 1);
    return { value: total("value"), jobs: total("jobs") };
  }
  const ranked = asks.toSorted((a, b) => a.jobs - b.jobs || a.value - b.value);
  return ranked.at(how === "min" ? 0 : -1) ?? { value: 0, jobs: 0 };
}

// 2.1 ÷ 0.3 is a hair above 7 in floating point.
const roundUp = (value: number): number => Math.ceil(value * (1 - 1e-12));

/** `busy` and `room` leave out the minimum, which is spare capacity on top of the demand. */
function propose({ strategy }: JobPlan, demand: number, busy: number, pending: number, room: number): number {
  switch (strategy.name) {
    case "default":
      return demand - busy;
    case "custom":
      return demand - strategy.deduction - Math.trunc(busy * strategy.runningShare);
    case "accurate":
      return demand - pending;
    case "eager":
      // The first term is KEDA's. It takes pending Jobs off twice, and alone would stop at 6 of 10 while 6 are pending.
      return Math.max(Math.min(room - busy - pending, demand), demand - Math.min(pending, busy));
  }
}

export function countJobs(
  plan: JobPlan,
  { triggers }: Pick<Assessment, "triggers">,
  census: Census,
): JobCount {
  const { minJobs, maxJobs, strategy } = plan;
  const { unfinished, pending } = census;
  const room = maxJobs - minJobs;
  const asks = asksOf(triggers, room);
  const { value, jobs } = combined(asks, plan.combine);
  const [items, demand] = [roundUp(value), roundUp(Math.min(jobs, room))];
  const [spares, busy] = [Math.max(0, minJobs - unfinished), Math.max(0, unfinished - minJobs)];
  const proposed = propose(plan, demand, busy, pending, room);
  const steps = { ...census, asks, items, demand, spares, proposed };
  const free = room - busy;
  const more = asks.length > 0 ? Math.min(proposed, strategy.name === "eager" ? Infinity : items, free) : 0;
  if (spares > 0 && more <= 0) return { ...steps, create: spares, limit: "minimum" };
  if (asks.length === 0) return { ...steps, create: 0, limit: "inactive" };
  const limit = more === free ? "maximum" : more < proposed ? "items" : undefined;
  return { ...steps, create: spares + Math.max(0, more), limit };
}
