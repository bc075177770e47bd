import { COOLDOWN_ANNOTATION, SCHEDULES_ANNOTATION, type HpaContent } from "../../model/hpa.ts";
import type { Activity } from "../../model/reading.ts";
import type { Moment } from "../../model/time.ts";
import { desiredHpa } from "../hpa/manifest.ts";
import { longerCooldown, type Cooldown } from "./cooldown.ts";
import { earlyStep, type EarlyStep } from "./early-step.ts";
import type { ObjectMemory } from "./memory.ts";
import { ownCount, type OwnCount } from "./replicas.ts";
import type { Running } from "./state.ts";

/** Why a running object has its count, and what is to become of that. `decide` acts on it, and `explain` tells it. */
export interface Reasons extends Running {
  memory: ObjectMemory;
  /** Activity that came and went between two visits counts too, once. */
  activity: Activity;
  longerCooldown: Cooldown["longer"];
  count: OwnCount;
  early: EarlyStep | undefined;
}

/** The memory must have had the visit. */
export function reasonsFor(running: Running, memory: ObjectMemory, moment: Moment): Reasons {
  const activity = memory.term?.sawActivity ? "active" : running.assessment.activity;
  const count = ownCount(running, activity, memory, moment);
  const early = count.write ? undefined : earlyStep(running, memory, moment);
  return {
    ...running,
    memory,
    activity,
    longerCooldown: longerCooldown(memory.cooldown, moment.wallMs),
    count,
    early,
  };
}

/** Undefined while the metrics are not known. */
export function wantedHpa({
  object,
  plan,
  target,
  assessment,
  hpa,
  count,
  longerCooldown: longer,
}: Reasons): HpaContent | undefined {
  const { triggers, scheduled } = assessment;
  const notes = {
    [SCHEDULES_ANNOTATION]: scheduled?.annotation,
    [COOLDOWN_ANNOTATION]: longer && JSON.stringify(longer),
  };
  return desiredHpa({
    object,
    plan,
    target,
    triggers,
    minReplicas: count.hpaMinReplicas,
    live: hpa?.content,
    notes,
  });
}
