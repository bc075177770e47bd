import { labelOf } from "../model/plan.ts";
import type { JobPlan } from "../model/scaled-job.ts";
import { counted, figure } from "../model/text.ts";
import { needsPods, type JobCount } from "../policy/jobs/count.ts";
import type { JobsAnswer } from "./answers.ts";

export function whyThatMany({ minJobs, maxJobs }: JobPlan, { limit, items, demand }: JobCount): string {
  switch (limit) {
    case "minimum":
      return `minReplicaCount is ${minJobs}`;
    case "inactive":
      return "no trigger asks for more";
    case "maximum":
      return `maxReplicaCount is ${maxJobs}`;
    case "items":
      return `the value is only ${items}`;
    default:
      return `its values ask for ${demand}`;
  }
}

function strategyWorking({ strategy, minJobs, maxJobs }: JobPlan, count: JobCount): string {
  const { demand, unfinished, pending, spares, proposed } = count;
  const spare = minJobs - spares;
  const busy = spare > 0 ? `(${unfinished} unfinished − ${spare} spare)` : `${unfinished} unfinished`;
  const room = maxJobs - spares;
  switch (strategy.name) {
    case "default":
      return `${demand} − ${busy}`;
    case "custom":
      return `${demand} − ${strategy.deduction} − ${busy} × ${strategy.runningShare}, rounded up`;
    case "accurate":
      return `${demand} − ${pending} pending`;
    case "eager":
      return proposed > room - unfinished - pending
        ? `${demand} − ${demand - proposed} pending`
        : `the lesser of ${demand} and ${room} − ${unfinished} unfinished − ${pending} pending`;
  }
}

/** The arithmetic of one poll. */
export function jobsAnswer(plan: JobPlan, count: JobCount): JobsAnswer {
  const { asks, demand, proposed, unfinished, pending, create, spares } = count;
  const steps = asks.map(({ trigger, value, target, jobs }) => ({
    step: labelOf(trigger),
    working: `${figure(value)} ÷ ${figure(target)} → ${figure(jobs)}${jobs < value / target ? ", all that there is room for" : ""}`,
  }));
  if (asks.length > 0) {
    steps.push({
      step: "demand",
      working: `${asks.length > 1 ? `their ${plan.combine}, ` : ""}rounded up → ${demand}`,
    });
    steps.push({
      step: `${plan.strategy.name} strategy`,
      working: `${strategyWorking(plan, count)} → ${proposed}`,
    });
  }
  if (spares > 0) steps.push({ step: "spares", working: `${spares} more, to fill the minimum` });
  steps.push(
    { step: "bounds", working: `${plan.minJobs} to ${plan.maxJobs}` },
    { step: "now", working: counted(unfinished, "unfinished Job") },
    { step: "next poll", working: `creates ${create}: ${whyThatMany(plan, count)}` },
  );
  return { unfinished, pending: needsPods(plan) ? pending : undefined, create, steps };
}
