// What the manual says that a workload's manifest and readings ask for.

import {
  entriesIn,
  statesIn,
  type AppHistory,
  type Change,
  type History,
  type Intent,
  type Reading,
  type Sync,
} from "../history.ts";
import { hasFormula, seriesOf } from "../story/manifests.ts";
import type { Series, Spec } from "../story/story.ts";
import { askedBy, type Scale } from "../world/hpa-arithmetic.ts";
import { GROWTH_PER_SECOND, loadAt, NOISE_MS } from "../world/sources.ts";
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
  skewIn,
} from "./allowances.ts";

const TIMEOUT_MS = 10_000;
/** The longest time between two syncs of the HPA. */
const ROUND_MS = 65_000;
const TAKEOVER_MS = 4000;
/** A follower cannot know how long a value was on its way. */
const TRANSIT_MS = 50;

export const ceilingOf = ({ spec, window }: Intent): number => window?.max ?? spec.max;
/** The least count of an active workload. */
export const floorOf = (intent: Intent): number =>
  Math.min(ceilingOf(intent), Math.max(1, intent.spec.min, intent.window?.min ?? 0));
/** The count of an idle workload. */
export const restOf = (intent: Intent): number =>
  intent.window ? floorOf(intent) : (intent.spec.idle ?? Math.min(intent.spec.min, ceilingOf(intent)));
export const isScaled = ({ exists, pause }: Intent): boolean =>
  exists && pause !== "all" && typeof pause !== "number";
export const downWindowMs = ({ spec }: Intent): number =>
  (spec.down?.stabilizationWindowSeconds ?? 300) * 1000;
export const pollMs = (spec: Spec, isRunning: boolean): number =>
  1000 * (isRunning && !spec.cached ? Math.min(spec.polling, 15) : spec.polling);

/** The series that add up to each of the HPA's metrics. The second counter of a difference adds nothing. */
export const metricsOf = (spec: Spec): Series[][] =>
  hasFormula(spec) ? [["a", "b"]] : seriesOf(spec).map((one) => [one]);

export function isCronOpen({ cron }: Spec, at: number): boolean {
  return cron !== undefined && at >= cron.start * 60_000 && at < cron.end * 60_000;
}

/** The highest of the metrics' true values, each at its lowest in a span. */
export function lastingLoad(past: AppHistory, spec: Spec, from: number, to: number): number {
  const times = [
    from,
    ...[past.loads.a, past.loads.b].flatMap((list) => entriesIn(list, from, to).map(({ at }) => at)),
  ];
  for (let at = Math.ceil(from / NOISE_MS) * NOISE_MS; at <= to; at += NOISE_MS) times.push(at);
  const lowest = (series: Series): number =>
    series === "b" && spec.shape === "difference"
      ? 0
      : Math.min(...times.map((at) => loadAt(past, series, at)));
  return Math.max(...metricsOf(spec).map((parts) => parts.reduce((sum, series) => sum + lowest(series), 0)));
}

/** For how long a value may be used: twice its interval, the timeout, and a follower's wait for the leader. */
export function usableMs(past: AppHistory, spec: Spec, at: number): number {
  const counts = statesIn(past.scales, at - 2 * pollMs(spec, false) - TIMEOUT_MS, at).map(
    ({ count }) => count,
  );
  return 2 * pollMs(spec, !counts.includes(0)) + TIMEOUT_MS + TAKEOVER_MS + TRANSIT_MS;
}

export function freshReadings(
  past: AppHistory,
  spec: Spec,
  series: Series,
  from: number,
  to: number,
): Reading[] {
  const oldest = from - usableMs(past, spec, from);
  return entriesIn(past.readings[series], oldest - TIMEOUT_MS, to).filter(
    (one) => (hasFormula(spec) ? roundEndOf(past, one) : one.askedAt) >= oldest,
  );
}

/** The age of a formula's value counts from when the last of its queries ended. */
function roundEndOf({ readings }: AppHistory, { askedAt, replica }: Reading): number {
  const round = Object.values(readings)
    .flatMap((list) => entriesIn(list, askedAt - 1, askedAt + TIMEOUT_MS + TRANSIT_MS))
    .filter((one) => one.replica === replica && Math.abs(one.askedAt - askedAt) < TRANSIT_MS);
  return Math.max(...round.map(({ at }) => at));
}

/** Whether more queries in a row have failed than the fallback's threshold, the last of them lately. */
export function mayFallBack(
  history: History,
  past: AppHistory,
  spec: Spec,
  series: Series,
  at: number,
): boolean {
  if (!spec.fallback) return false;
  const { failureThreshold } = spec.fallback;
  const lately = believedSince(history, DELAYING, at) - usableMs(past, spec, at);
  const readings = entriesIn(past.readings[series], 0, at);
  const failures = readings.filter(({ quality }) => quality === "failed");
  const first = failures.find((one) => one.at >= lately);
  if (!first) return false;
  // During a fault, one replica's answer need not end another's row.
  const began = believedSince(history, ANY, first.askedAt);
  const answered = readings.findLast((one) => one.at < began && one.quality !== "failed")?.askedAt ?? 0;
  return failures.filter((one) => one.at > answered).length > failureThreshold;
}

function fallbackCount({ fallback }: Spec, count: number): number {
  const { behavior = "static", replicas = 0 } = fallback ?? {};
  const [higher, lower] = [Math.max(count, replicas), Math.min(count, replicas)];
  return {
    static: replicas,
    currentReplicas: count,
    currentReplicasIfHigher: higher,
    currentReplicasIfLower: lower,
  }[behavior];
}

/** One read carries an ended window's minimum, or a rise that the HPA did not make, into its scale-down window. */
function carriedOver(past: AppHistory, { at: time, from }: Change, at: number): number {
  const since = time - ROUND_MS;
  const isUnread =
    entriesIn(past.hpaEnds, since, at).length > 0 ||
    entriesIn(past.changes, since, time - 1).some((one) => one.by !== "hpa" && one.to > one.from);
  const minima = statesIn(past.intents, since, at).map(({ window }) => window?.min ?? 0);
  return isUnread ? from : Math.min(from, Math.max(...minima));
}

export interface Range {
  least: number;
  most: number;
}

/**
 * The counts that the readings justify at a sync or an early step. Only a whole reading, or a fallback, justifies
 * fewer than there are.
 */
export function justifiedAt(
  history: History,
  past: AppHistory,
  sync: Scale & Pick<Sync, "startedAt" | "at">,
): Range {
  const { startedAt, at } = sync;
  const knownAt = believedSince(history, BLINDING, startedAt);
  // What a person does to a polled count shows only at the next poll. A hold is safe, but a rise may fall short of it.
  const unseen = entriesIn(past.changes, knownAt - countLagMs(history, past, at), knownAt).filter(
    ({ by }) => by === "user",
  );
  const counts = [sync.count, ...statesIn(past.scales, knownAt, at).map(({ count }) => count)];
  const fewest = Math.min(...counts, ...unseen.map(({ from }) => from + 1));
  const highest = Math.max(...counts);
  const range = { least: Infinity, most: Math.max(0, ...unseen.map((one) => carriedOver(past, one, at))) };
  // No value raises the count to an exact one that lies within the tolerance of the pods.
  const reachable = (exact: number): number =>
    Math.min(exact, Math.max(sync.count, askedBy(exact * 1000, 1000, true, sync)));
  for (const intent of intentsFor(history, past, startedAt, at)) {
    const { spec } = intent;
    const asks = (value: number): number[] => {
      const asked = askedBy(Math.max(0, value) * 1000, spec.threshold * 1000, spec.shape !== "value", sync);
      return spec.shape === "value" ? [asked] : [asked, Math.ceil(value / spec.threshold)];
    };
    // The two counters may be read on either side of a full second.
    const blur = spec.shape === "difference" ? GROWTH_PER_SECOND : 0;
    const ranges = metricsOf(spec).map((parts): Range => {
      const fresh = parts.map((series) => freshReadings(past, spec, series, startedAt, at));
      const whole = fresh.map((list) =>
        list.filter(({ quality }) => quality === "whole").map(({ value }) => value),
      );
      const low = whole.reduce((sum, values) => sum + Math.min(...values), -blur);
      const high = fresh.reduce(
        (sum, list) => sum + Math.max(0, ...list.map((one) => (one.quality === "failed" ? 0 : one.value))),
        blur,
      );
      // A Value within the tolerance may ask for more than a higher one does.
      const others = spec.shape === "value" ? fresh.flat().flatMap(({ value }) => asks(value)) : [];
      const fallsBack = parts.some((series) => mayFallBack(history, past, spec, series, at));
      return {
        least: Math.min(
          low < Infinity
            ? Math.min(...asks(low), ...(spec.shape === "value" ? whole.flat().flatMap(asks) : []))
            : fewest,
          fresh.flat().some(({ quality }) => quality === "lowerBound") ? fewest : Infinity,
          fallsBack ? reachable(fallbackCount(spec, fewest)) : Infinity,
        ),
        most: Math.max(...asks(high), ...others, fallsBack ? fallbackCount(spec, highest) : 0),
      };
    });
    const lagMs = PROMPT_MS + skewIn(history, at - 60_000, at);
    const cronTimes = [
      believedSince(history, ["freeze"], startedAt) -
        lagMs -
        (lagMs > PROMPT_MS ? usableMs(past, spec, at) : 0),
      at + lagMs,
    ];
    const crons = cronTimes.map((time) => (isCronOpen(spec, time) ? (spec.cron?.replicas ?? 0) : 0));
    range.least = Math.min(
      range.least,
      Math.max(reachable(Math.min(...crons)), ...ranges.map(({ least }) => least)),
    );
    range.most = Math.max(range.most, highest, floorOf(intent), ...crons, ...ranges.map(({ most }) => most));
  }
  if (!("reads" in sync)) return range;
  if (past.app.spec.shape !== "value") {
    // Within its tolerance the HPA takes the number of pods, which upbeat can avert only if it knows that.
    if (!isPolled(history, past) && isQuiet(history, BLINDING, startedAt, at)) return range;
    const made = (count: number): number => askedBy(count * 1000, 1000, true, sync);
    return { least: Math.min(range.least, made(range.least)), most: Math.max(range.most, made(range.most)) };
  }
  // upbeat aims a Value by the ready pods that it knows of, and the HPA multiplies it by those that there are.
  const scales = statesIn(past.scales, believedSince(history, BLINDING, startedAt), at);
  const factors = scales.map(
    ({ ready, pods }) => sync.ready / ((isPolled(history, past) ? pods : ready) || sync.ready || 1),
  );
  return {
    least: Math.floor(range.least * Math.min(1, ...factors)),
    most: Math.ceil(range.most * Math.max(1, ...factors)),
  };
}
