import {
  entriesIn,
  stateAt,
  statesIn,
  type AppHistory,
  type Change,
  type History,
  type Intent,
  type Sync,
  type Violation,
} from "../history.ts";
import { timeOf } from "../story/words.ts";
import {
  BLINDING,
  countLagMs,
  DELAYING,
  intentsFor,
  intentsIn,
  isQuiet,
  PROMPT_MS,
  skewIn,
} from "./allowances.ts";
import { ceilingOf, downWindowMs, floorOf, isScaled, justifiedAt, restOf } from "./asks.ts";
import { whyNotAtRest } from "./cooldown.ts";
import { isEarlyStep } from "./rises.ts";

/** Every descent is justified by whole readings throughout its window or cooldown, or by what the user wrote. */
export function* checkDescents(history: History, past: AppHistory): Iterable<Violation> {
  for (const change of past.changes) {
    const { at, from, to, by, sync } = change;
    if (to > from || by === "user") continue;
    const [rule, why] =
      (sync ? againstHpa(history, past, change, sync) : againstUpbeat(history, past, change)) ?? [];
    const writer = sync ? "the HPA" : "upbeat";
    if (rule) yield { at, rule, message: `${writer} took ${past.name} from ${from} to ${to}, though ${why}` };
  }
}

type Objection = [rule: string, why: string] | undefined;

function againstUpbeat(history: History, past: AppHistory, change: Change): Objection {
  const intents = intentsFor(history, past, change.at);
  if (intents.some(({ pause }) => pause === change.to)) return undefined;
  const resting = intents.filter(
    (one) => isScaled(one) && one.pause !== "in" && restOf(one) === change.to && change.to === 0,
  );
  if (resting.length === 0) return ["bounds", "its manifest asks for no such count"];
  const why = whyNotAtRest(history, past, resting, change);
  return why ? ["cooldown", why] : undefined;
}

function againstHpa(history: History, past: AppHistory, change: Change, sync: Sync): Objection {
  const { from, to } = change;
  if (from !== sync.count) return againstOverwrite(history, past, change, sync);
  const intents = intentsFor(history, past, sync.startedAt, change.at);
  if (intents.some((intent) => to >= ceilingOf(intent))) return undefined;
  if (intents.every((intent) => !isScaled(intent) || intent.pause === "in")) return ["pause", "it is paused"];

  // Once upbeat has raised a count, it has shown that it knows the minimum.
  const raised = past.changes.findLast(
    (one) => one.at < sync.startedAt && one.by === "upbeat" && one.to > one.from,
  );
  const skewMs = skewIn(history, raised?.at ?? 0, change.at);
  const known =
    raised && raised.to === floorOf(stateAt(past.intents, raised.at))
      ? intentsIn(past, raised.at, change.at, skewMs)
      : intents;
  const isKnown = (one: Intent): boolean =>
    known.some(({ at, window }) => at === one.at && window === one.window);
  const floor = Math.min(...intents.filter(isKnown).map(floorOf));
  if (to < floor) {
    const resting = intents.filter((intent) => restOf(intent) <= to);
    if (resting.length === 0 || !resting.some(isKnown)) return ["bounds", `its minimum is ${floor}`];
    const why = whyNotAtRest(history, past, resting, { ...change, at: sync.startedAt });
    if (why) return ["cooldown", why];
  }

  const start = sync.at - Math.min(...intents.map(downWindowMs));
  const remembered = Math.max(start, (sync.memory.recommendations[0]?.at ?? sync.at) - 1);
  for (const one of [...entriesIn(past.syncs, remembered, sync.at - 1), sync]) {
    if (one.recommended === undefined) continue;
    const { least } = justifiedAt(history, past, one);
    if (to < least)
      return ["readings", `at ${timeOf(one.at)} no whole reading asked for fewer than ${least}`];
  }
  return againstWindow(history, past, change, start + PROMPT_MS + skewIn(history, start, sync.at));
}

/** What the HPA does not remember by itself, the scale-down window must cover all the same. */
function againstWindow(history: History, past: AppHistory, { at, to }: Change, start: number): Objection {
  // A count that someone has lowered since, or that went to zero, starts afresh.
  const lowered = past.changes.findLast(
    (one) => one.at < at && (one.by === "user" || (one.to < one.from && one.to <= to)),
  );
  const stopped = past.intents.findLast((one) => one.at < at && (!isScaled(one) || ceilingOf(one) <= to));
  // An edit that lengthens the window brings back nothing that the shorter one had let go, or kept from a read.
  const letGo = entriesIn(past.intents, start, at).map((one) => {
    const formerMs = downWindowMs(stateAt(past.intents, one.at - 1));
    return formerMs < downWindowMs(one) ? Math.min(one.at, at - formerMs + PROMPT_MS) : 0;
  });
  const from = Math.max(
    start,
    ...letGo,
    lowered?.at ?? 0,
    stopped ? (past.intents[past.intents.indexOf(stopped) + 1]?.at ?? at) : 0,
  );

  const step = entriesIn(past.changes, from, at).find(
    (one) => one.to > to && isEarlyStep(history, past, one) && !passesForHpas(history, past, one),
  );
  if (step)
    return ["step", `upbeat had raised it to ${step.to} at ${timeOf(step.at)}, within the scale-down window`];

  for (const end of entriesIn(past.intents, from, at)) {
    const open = stateAt(past.intents, end.at - 1);
    // A replica that starts after the window knows nothing of it.
    const wasInForce =
      stateAt(past.scales, end.at).count >= floorOf(open) &&
      isQuiet(history, [...DELAYING, "skew"], open.at, end.at) &&
      isQuiet(history, ["crash", "roll"], end.at, nextValueAt(past, end.at));
    if (
      open.window &&
      !end.window &&
      wasInForce &&
      end.at - open.at > PROMPT_MS &&
      floorOf(open) > Math.max(to, open.spec.min)
    )
      return [
        "schedule",
        `a schedule asked for ${floorOf(open)} until ${timeOf(end.at)}, within the scale-down window`,
      ];
  }

  let failingSince: number | undefined;
  for (const sync of entriesIn(past.syncs, 0, at)) {
    const hasFailed = sync.reads.length > 0 && sync.recommended === undefined;
    const since = failingSince ?? sync.at;
    failingSince = hasFailed ? since : undefined;
    if (hasFailed || sync.at <= from || sync.count <= to || sync.recommended === undefined) continue;
    const halfMs = downWindowMs(stateAt(past.intents, sync.at)) / 2;
    const isLong = sync.startedAt - since > halfMs + 2 * PROMPT_MS + 2 * skewIn(history, since, at);
    const isReported =
      isQuiet(history, BLINDING, since, sync.at) &&
      entriesIn(past.intents, since - PROMPT_MS, sync.at).length === 0;
    if (
      isLong &&
      isReported &&
      !wasLowThroughout(history, past, sync, start, to) &&
      entriesIn(past.hpaEnds, since, sync.at).length === 0
    )
      return [
        "outage",
        `the HPA had no value from ${timeOf(since)} to ${timeOf(sync.at)}, within the scale-down window`,
      ];
  }
  return undefined;
}

/** If the HPA was setting the same count, its status hides the step from replicas that start before its next read. */
function passesForHpas({ lives }: History, past: AppHistory, { at, to }: Change): boolean {
  const { reads } = stateAt(past.syncs, nextValueAt(past, at));
  const isNew = lives.some(({ name, from }) => from > at && reads.some(({ replica }) => replica === name));
  return isNew && stateAt(past.syncs, at).desired === to;
}

const nextValueAt = ({ syncs }: AppHistory, after: number): number =>
  syncs.find(({ at, recommended }) => at > after && recommended !== undefined)?.at ?? Infinity;

function wasLowThroughout(
  history: History,
  past: AppHistory,
  sync: Sync,
  from: number,
  count: number,
): boolean {
  for (let at = from; at < sync.at; at += PROMPT_MS)
    if (justifiedAt(history, past, { ...sync, at, startedAt: at }).least > count) return false;
  return true;
}

/** The HPA writes what it decided, whatever has happened since. What it takes from upbeat must be put back. */
function againstOverwrite(history: History, past: AppHistory, { at, from }: Change, sync: Sync): Objection {
  const between = entriesIn(past.changes, sync.startedAt - PROMPT_MS, at - 1);
  const step = between.findLast((one) => one.to === from);
  if (!step || !isEarlyStep(history, past, step) || between.some(({ by }) => by === "user")) return undefined;
  // The HPA's status may be lost, and then only the next poll shows its write.
  const end = at + 2 * PROMPT_MS + countLagMs(history, past, at);
  const intents = statesIn(past.intents, at - PROMPT_MS, end);
  if (intents.length > 1 || intents.some((one) => downWindowMs(one) < end - step.at)) return undefined;
  // An edit costs the sync its status. Its write then passes for a person's, which a step under a policy must heed.
  const wasEdited = entriesIn(past.intents, sync.startedAt, at).length > 0;
  if (wasEdited && intents.some(({ spec }) => spec.up?.policies)) return undefined;
  if (!isQuiet(history, [...BLINDING, "crash", "roll", "cut"], at, end)) return undefined;
  if (entriesIn(past.changes, at, end).some((one) => one.to >= from || one.by === "user")) return undefined;
  return ["overwrite", `upbeat had just raised it to ${from}, and did not put that back`];
}
