import {
  entriesIn,
  stateAt,
  statesIn,
  type AppHistory,
  type Change,
  type History,
  type Sync,
  type Violation,
} from "../history.ts";
import { highestAllowed, withDefaults } from "../world/hpa-arithmetic.ts";
import {
  believedSince,
  BLINDING,
  DELAYING,
  intentsFor,
  isQuiet,
  PROMPT_MS,
  troublesIn,
} from "./allowances.ts";
import { ceilingOf, downWindowMs, floorOf, isScaled, justifiedAt } from "./asks.ts";

/** A rise by upbeat that no minimum or pause accounts for. */
export function isEarlyStep(history: History, past: AppHistory, { at, from, to, by }: Change): boolean {
  if (by !== "upbeat" || from === 0 || to < from) return false;
  return intentsFor(history, past, at).every((intent) => to > floorOf(intent) && intent.pause !== to);
}

/** Every rise is asked for, and keeps to the bounds, the pauses and the user's policy. */
export function* checkRises(history: History, past: AppHistory): Iterable<Violation> {
  for (const change of past.changes) {
    const { at, from, to, by, sync } = change;
    if (to < from || by === "user" || (sync && sync.count !== from)) continue;
    const [rule, why] = objectionTo(history, past, change) ?? [];
    if (rule)
      yield {
        at,
        rule,
        message: `${sync ? "the HPA" : "upbeat"} took ${past.name} from ${from} to ${to}, though ${why}`,
      };
  }
}

function objectionTo(
  history: History,
  past: AppHistory,
  change: Change,
): [rule: string, why: string] | undefined {
  const { at, to, sync } = change;
  const intents = intentsFor(history, past, sync?.startedAt ?? at, at);
  if (intents.some(({ pause }) => pause === to)) return undefined;
  if (intents.every((intent) => to > ceilingOf(intent))) return ["bounds", "that is above its maximum"];
  // Under a one-way pause the HPA still enforces its minimum.
  const isToMinimum = intents.some((intent) => to <= floorOf(intent));
  if (intents.every((one) => !isScaled(one) || (one.pause === "out" && !(sync && isToMinimum))))
    return ["pause", "it is paused"];
  if (isToMinimum) return undefined;
  if (!sync && intents.every(({ spec }) => spec.noEarlySteps))
    return ["excess", "it has opted out of early steps"];

  const { from: count } = change;
  const step = {
    count,
    pods: count,
    ready: count,
    at: at - 1,
    startedAt: believedSince(history, BLINDING, at),
  };
  const most = sync ? mostForHpa(history, past, sync) : mostAt(history, past, step);
  if (to > most) return ["excess", `nothing asked for more than ${most}`];
  const lowest = sync ? Infinity : lowestInUpWindow(history, past, change);
  if (to > lowest) return ["policy", `within its scale-up window nothing asked for more than ${lowest}`];
  const allowed = allowedByPolicy(history, past, change);
  return to > allowed ? ["policy", `its scale-up policy allows ${allowed}`] : undefined;
}

/** An early step stands for its scale-down window, and may be made again, but not after a trip to zero. */
function mostAt(history: History, past: AppHistory, moment: Parameters<typeof justifiedAt>[2]): number {
  const { startedAt, at } = moment;
  const start = startedAt - Math.max(...intentsFor(history, past, at).map(downWindowMs)) - PROMPT_MS;
  const zero = past.changes.findLast((one) => one.at < startedAt - PROMPT_MS && one.to === 0)?.at ?? 0;
  const steps = entriesIn(past.changes, Math.max(start, zero), at).filter(({ by }) => by === "upbeat");
  const lost = lostStepTimes(history, past, Math.max(start, zero), at).map(
    (time) => justifiedAt(history, past, { ...moment, startedAt: time - PROMPT_MS, at: time }).most,
  );
  return Math.max(justifiedAt(history, past, moment).most, ...steps.map(({ to }) => to), ...lost);
}

/** When a step may have been told to the followers, and a fault have kept its write from landing. It stands too. */
function lostStepTimes(history: History, past: AppHistory, from: number, to: number): number[] {
  if (statesIn(past.intents, from, to).every(({ spec }) => spec.noEarlySteps)) return [];
  const tries = entriesIn(past.scaleCalls, from, to).filter(
    ({ at }) => !isQuiet(history, [...BLINDING, "roll"], at, at + PROMPT_MS),
  );
  const stops = troublesIn(history, ["crash", "freeze"], from, to).filter(({ at }) => at > from);
  return [...tries, ...stops].map(({ at }) => at);
}

/** Without `behavior`, the HPA climbs to the highest recommendation of its window. */
function mostForHpa(history: History, past: AppHistory, sync: Sync): number {
  const earlier = (sync.rules.behavior ? [] : sync.memory.recommendations).filter(
    ({ count }) => count >= sync.desired,
  );
  return Math.max(
    mostAt(history, past, sync),
    ...earlier.map(({ at, count }) => {
      const one = stateAt(past.syncs, at);
      return one.at === at ? Math.min(count, mostAt(history, past, one)) : count;
    }),
  );
}

/** A step that is made again, after the HPA overwrote it, has had its window. */
function lowestInUpWindow(history: History, past: AppHistory, { at, from, to }: Change): number {
  const windowMs =
    1000 *
    Math.min(...intentsFor(history, past, at).map(({ spec }) => spec.up?.stabilizationWindowSeconds ?? 0));
  let lowest = Infinity;
  if (entriesIn(past.changes, at - 300_000, at - 1).some((one) => one.by === "upbeat" && one.to === to))
    return lowest;
  for (let time = at - windowMs + PROMPT_MS; time < at; time += PROMPT_MS)
    lowest = Math.min(
      lowest,
      justifiedAt(history, past, { count: from, pods: from, ready: from, at: time, startedAt: time }).most,
    );
  return lowest;
}

/** A policy that the user wrote binds upbeat and the HPA together. */
function allowedByPolicy(history: History, past: AppHistory, { at, sync }: Change): number {
  const intent = stateAt(past.intents, at);
  const { up, polling } = intent.spec;
  if (!up?.policies) return Infinity;
  const start = at - 1000 * Math.max(...up.policies.map(({ periodSeconds }) => periodSeconds)) - PROMPT_MS;
  // The HPA alone forgets its changes when it restarts, or is made anew.
  const isRemembered =
    isQuiet(history, [...DELAYING, "hpaRestart"], start, at) &&
    entriesIn(past.hpaEnds, start, at).length === 0;
  // Until the next poll, the HPA takes a ScaleProxy's count for the workload's, and counts its steps from that.
  const wasOutdated =
    past.app.kind === "Pool" &&
    entriesIn(past.changes, start - polling * 1000, at).some(({ by }) => by === "user");
  if (!isRemembered || wasOutdated || statesIn(past.intents, start, at).length > 1) return Infinity;
  return highestAllowed(withDefaults(up, undefined)?.scaleUp, (seconds) => {
    const began = at - seconds * 1000;
    const counts = statesIn(past.scales, began - PROMPT_MS, began + PROMPT_MS).map(({ count }) => count);
    const others = entriesIn(past.changes, began, at - 1).filter(
      (one) => one.by !== "hpa" && !isEarlyStep(history, past, one),
    );
    // Only an early step must heed a fall that a person made, unless that was to zero or near the period's start.
    const sure = others.filter(
      (one) => one.to > one.from || (!sync && one.to > 0 && one.at > began + PROMPT_MS),
    );
    // A count that a person has lowered is a start like any other.
    const base = sure.reduce(
      (sum, { from, to }) => Math.max(sum + to - from, to < from ? to : 0),
      Math.max(...counts),
    );
    // No policy binds the rise to the minimum, even where the HPA has come first.
    return Math.max(base, floorOf(intent));
  });
}
