import {
  entriesIn,
  stateAt,
  statesIn,
  type AppHistory,
  type History,
  type Stamped,
  type Sync,
  type Violation,
} from "../history.ts";
import { seriesOf } from "../story/manifests.ts";
import {
  ANY,
  believedSince,
  BLINDING,
  countLagMs,
  DELAYING,
  intentsFor,
  isPolled,
  isQuiet,
  PROMPT_MS,
  RECOVERY_MS,
  troublesIn,
} from "./allowances.ts";
import { downWindowMs, mayFallBack, usableMs } from "./asks.ts";

/** A replica that has been ready for this long has had time to join the stream and to answer a query. */
const JOINED_MS = 6000;
/** Once a query has failed everywhere, a follower tries it at every fourth failure, and has no value until then. */
const RETRIED_MS = 4 * 25_000;

/** The replicas that were ready, and could reach the source. The leader asks one of them, so two that fail are believed. */
function healthyIn(history: History, past: AppHistory, from: number, to: number): string[] {
  const troubles = troublesIn(history, ["source", "freeze"], from, to, past.name);
  const isSick = (name: string): boolean => troubles.some(({ replicas }) => replicas?.includes(name) ?? true);
  const live = history.lives.filter((life) => life.from <= to && life.until > to);
  if (live.filter(({ name }) => isSick(name)).length > 1) return [];
  return live.filter((life) => life.from <= to - JOINED_MS && !isSick(life.name)).map(({ name }) => name);
}

/** No read fails while a healthy replica has a value. */
export function* checkReads(history: History, past: AppHistory): Iterable<Violation> {
  for (const sync of past.syncs)
    for (const { metric, replica, failure } of sync.reads)
      if (failure && !isExcused(history, past, sync, replica))
        yield {
          at: sync.at,
          rule: "read",
          message: `a read of ${past.name}'s ${metric} at ${replica} failed: ${failure}`,
        };
}

function isExcused(history: History, past: AppHistory, sync: Sync, replica: string | undefined): boolean {
  const { startedAt, at, pods, count } = sync;
  // A read fails on purpose while pods come and go, and while the HPA has other targets than the manifest.
  const knownAt = believedSince(history, BLINDING, startedAt);
  const polledMs = countLagMs(history, past, at);
  const scales = statesIn(past.scales, knownAt - polledMs, at);
  if (pods !== count || scales.some((one) => one.pods !== count || one.count !== count)) return true;
  if (isStepInDoubt(history, past, sync) || isMinimumInDoubt(history, sync)) return true;
  if (intentsFor(history, past, startedAt - 10_000, at).length > 1) return true;
  if (entriesIn(past.hpaEnds, believedSince(history, DELAYING, startedAt), at).length > 0) return true;
  // A count that is only polled is held by reads that fail, for a scale-down window after an outage.
  const reportedAt = past.syncs.findLast((one) => one.at < knownAt && !one.isUnreported)?.at ?? 0;
  if (
    isPolled(history, past) &&
    past.app.kind !== "Pool" &&
    entriesIn(past.syncs, reportedAt - 1, startedAt - 1).some((one) => one.recommended === undefined) &&
    !isSettled(history, past, startedAt)
  )
    return true;
  if (!replica) return !isQuiet(history, ["crash", "freeze"], startedAt, at);
  // A replica that starts while kube-apiserver refuses it may not have read a custom kind's count yet.
  const readyAt = history.lives.find(({ name }) => name === replica)?.from ?? 0;
  if (past.app.kind === "Rollout" || past.app.kind === "Pool")
    if (troublesIn(history, ["api"], at, at).some((one) => one.at < readyAt)) return true;
  const from = startedAt - usableMs(past, past.intents.at(-1)?.spec ?? past.app.spec, at);
  const isSourceWell = isQuiet(history, ["source", "freeze"], from, at, past.name);
  if (isSourceWell) return false;
  // A lower bound is an answer, so no other replica is asked. It may hold the count by a read that fails.
  const faults = troublesIn(history, ["source"], from, at, past.name);
  if (faults.some((one) => one.kind === "source" && (one.how === "partial" || one.how === "blind")))
    return true;
  const since = from - RETRIED_MS;
  return (
    healthyIn(history, past, since, at).length === 0 || !isQuiet(history, [...DELAYING, "cut"], since, at)
  );
}

/** From 11 to 12 is within the tolerance, so while such a step may be landing, no value holds both counts. */
function isStepInDoubt(history: History, past: AppHistory, { at, count, reads }: Sync): boolean {
  if (count < 10 || !reads.some(({ failure }) => failure?.includes("while pods come and go"))) return false;
  const from = at - downWindowMs(stateAt(past.intents, at));
  return entriesIn(past.changes, at, at + PROMPT_MS).length > 0 || !isQuiet(history, DELAYING, from, at);
}

/** A replica that has lost the leader goes by its last word on a minimum that the HPA lacks, for 40 s. */
function isMinimumInDoubt(history: History, { at, reads }: Sync): boolean {
  const losses = troublesIn(history, [...BLINDING, "crash", "roll", "cut"], at, at);
  return (
    reads.some(({ failure }) => failure?.includes("its minimum has been raised")) &&
    !isQuiet(history, ["hpaRefused", "api"], at, at) &&
    losses.some((one) => at - one.at < RECOVERY_MS)
  );
}

/** Whether no fault, edit or change of load has come for two scale-down windows. */
function isSettled(history: History, past: AppHistory, at: number): boolean {
  const from = at - 2 * downWindowMs(stateAt(past.intents, at)) - RETRIED_MS;
  const lists = [past.intents, past.changes, past.loads.a, past.loads.b];
  return (
    isQuiet(history, ANY, from, at, past.name) &&
    lists.every((list) => entriesIn<Stamped>(list, from, at).length === 0)
  );
}

/** A fallback starts only after enough failures, and not while another replica could give a value. */
export function* checkFallbacks(history: History, past: AppHistory): Iterable<Violation> {
  for (const { at, isOn, replica } of past.fallbacks) {
    if (!isOn) continue;
    const specs = intentsFor(history, past, at).map(({ spec }) => spec);
    const found = (why: string): Violation => ({
      at,
      rule: "fallback",
      message: `${replica} started ${past.name}'s fallback, though ${why}`,
    });
    if (!specs.some((spec) => seriesOf(spec).some((series) => mayFallBack(history, past, spec, series, at))))
      yield found("too few queries had failed");
    const [helper] = healthyIn(history, past, at - PROMPT_MS, at).filter((name) => name !== replica);
    const wasOn = past.fallbacks.some((one) => one.at < at && one.at > at - 60_000);
    if (helper && !wasOn && isQuiet(history, [...BLINDING, "cut"], at - PROMPT_MS, at))
      yield found(`${helper} could reach the source`);
  }
}
