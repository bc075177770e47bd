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
import {
  afterWrite,
  askedBy,
  decide,
  highestAllowed,
  readsMetrics,
  type HpaRules,
  type Memory,
} from "../world/hpa-arithmetic.ts";
import { ANY, BLINDING, isQuiet, PROMPT_MS } from "./allowances.ts";
import { floorOf, isScaled, lastingLoad, pollMs } from "./asks.ts";

/**
 * No rise comes more than one poll later than that of a twin, which has the HPA alone and the true load. The twin
 * syncs when the workload does. After a fault or an edit it starts again from the workload's state, so it gains
 * no more than the fault's length.
 */
export function* checkTwin(history: History, past: AppHistory): Iterable<Violation> {
  let twin: { count: number; memory: Memory } | undefined;
  for (const sync of past.syncs) {
    const intent = stateAt(past.intents, sync.at);
    const { spec } = intent;
    const lateMs = pollMs(spec, true) + PROMPT_MS;
    // A Value metric depends on the ready pods, which the twin does not have.
    if (spec.shape === "value" || !isScaled(intent) || !isUndisturbed(history, past, sync, lateMs)) {
      twin = undefined;
      continue;
    }
    const { count, memory }: NonNullable<typeof twin> =
      twin && twin.count <= sync.count ? twin : forkAt(past, sync);
    // A spike that is shorter than a poll may pass unseen.
    const load = lastingLoad(past, spec, sync.at - lateMs, sync.at);
    const ask = askedBy(load * 1000, spec.threshold * 1000, true, { count, pods: count, ready: count });
    const { desired, ...outcome } = decide(sync.rules, count, [ask], memory, sync.at);
    twin = { count: desired, memory: afterWrite(sync.rules, outcome.memory, count, desired, sync.at + 100) };
    // A policy counts from the count at its period's start, so two that descend a poll apart may then rise apart.
    if (desired < count || sync.desired < sync.count) twin = undefined;
    const reached = Math.max(...statesIn(past.scales, sync.at, sync.at + lateMs).map((one) => one.count));
    if (desired <= count || reached >= desired) continue;
    twin = undefined;
    // Two counts within the tolerance of one load are both right. A scale-up window goes by its lowest load.
    const windowMs = 1000 * (spec.up?.stabilizationWindowSeconds ?? 0);
    if (reached * spec.threshold * 1.1 >= lastingLoad(past, spec, sync.at - lateMs - windowMs, sync.at))
      continue;
    const message = `${past.name} has ${reached}, where the HPA alone went to ${desired} more than a poll before`;
    yield { at: sync.at + lateMs, rule: "twin", message };
  }
}

function isUndisturbed(
  history: History,
  past: AppHistory,
  { at, count, rules }: Sync,
  lateMs: number,
): boolean {
  const [from, to] = [at - lateMs - 1.25 * history.story.syncSeconds * 1000, at + lateMs];
  const intent = stateAt(past.intents, at);
  // A change that a replica sees late counts against the user's policy for that much longer.
  const periods = intent.spec.up?.policies?.map((one) => one.periodSeconds) ?? [];
  const began = at - 1000 * Math.max(0, ...periods);
  return (
    readsMetrics(rules, count) &&
    isQuiet(history, BLINDING, began, at) &&
    // An HPA that has restarted, or is new, would spend that policy a second time.
    isQuiet(history, ["hpaRestart"], began, at) &&
    // Unlike the HPA, upbeat forgets a descent when the object is made anew, and counts a rise to a former minimum.
    statesIn(past.intents, began, at).every((one) => one.exists && floorOf(one) <= floorOf(intent)) &&
    !entriesIn(past.changes, began, at).some((one) => passesForHpas(past, one, rules)) &&
    isQuiet(history, ANY, from, to, past.name) &&
    statesIn(past.intents, from, to).length === 1 &&
    entriesIn(past.hpaEnds, Math.min(from, began), to).length === 0 &&
    !past.rollouts.some((one) => one.at <= to && one.until >= from) &&
    !entriesIn(past.changes, from, to).some((one) => one.by === "user" || one.from === 0 || one.to === 0)
  );
}

/** A rise by hand that the policy would have allowed may be the HPA's, for all that upbeat knows, and spends it. */
function passesForHpas(past: AppHistory, { at, from, to, by }: Change, { behavior }: HpaRules): boolean {
  const startOf = (seconds: number): number =>
    Math.max(floorOf(stateAt(past.intents, at)), stateAt(past.scales, at - seconds * 1000).count);
  return by === "user" && to > from && to <= highestAllowed(behavior?.scaleUp, startOf);
}

/** The early steps so far count against the twin's policy, as if its HPA had made them. */
function forkAt(past: AppHistory, { at, count, memory }: Sync): { count: number; memory: Memory } {
  const steps = entriesIn(past.changes, at - 200_000, at).filter(({ at: when, from, to, by }) => {
    const intent = stateAt(past.intents, when);
    return by === "upbeat" && from > 0 && to > Math.max(from, floorOf(intent)) && isScaled(intent);
  });
  return {
    count,
    memory: {
      ...memory,
      added: [...memory.added, ...steps.map((one) => ({ at: one.at, count: one.to - one.from }))],
    },
  };
}
