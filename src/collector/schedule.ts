import type { Result } from "../model/result.ts";

/** While a workload runs, it is polled at least this often, whatever its polling interval. */
export const RUNNING_INTERVAL_MS = 15_000;
/** Polls that come more often are fresh enough as they are. Readers never cause more than one query in this time. */
export const SHORTEST_TIMED_INTERVAL_MS = 5000;
export const LONGEST_RETRY_WAIT_MS = 15_000;
/** Timers fire on a shared grid, early rather than late, so that the process wakes less often. */
export const GRID_MS = 50;
/** Polls that aim at nothing share a coarser one, since queries cost much less CPU time together than one by one. */
const INTERVAL_GRID_MS = 250;
/** The time allowed for a result to reach a follower. */
const MARGIN_MS = 250;
/** A poll may be late by this share of its interval, to meet a read or a scrape. */
const MOST_LATE = 0.1;
/** Polls catch up with reads that have slipped by this much a little each round, and not by an added poll. */
const MOST_SLIP_MS = 3000;
/** A poll may be early by this share of its interval, to meet a scrape. */
const MOST_EARLY = 1 / 3;

/** What one subscriber asks of the schedule. */
export interface PollNeed {
  readonly intervalMs: number;
  /** The earliest time for the HPA's next read, if a poll is to end before that. */
  readonly earliestReadAt: number | undefined;
}

/** Something that happens at `at`, and a whole number of periods before and after. */
export interface Cycle {
  at: number;
  periodMs: number;
}

export interface Due {
  at: number;
  cause: "interval" | "scrape" | "read" | "change";
  /** Set if it takes the place of a poll at this later time. */
  insteadOf?: number;
}

/** The latest run of a query, on any replica. Times are by the monotonic clock. */
export interface LastRun {
  startedAt: number;
  endedAt: number;
  failed: boolean;
  /** When it would have started had it not gone early for a scrape. So going early adds no poll. */
  countsFrom: number;
  /** Whether the replica that ran it follows scrapes. */
  followsScrapes: boolean;
  /** How long the next run is likely to take. */
  expectedMs: number;
  /** When a run last started for a read. */
  forReadAt: number;
  /** When the value is known to change, as at the start of a cron window. */
  changesAt: number;
  /**
   * Parts queries that began together. It starts as a random share of an interval, and is used up half an interval
   * at a time: with 0.7, polls that are due each 30 s come after 15 s, 24 s and then 30 s.
   */
  drift: number;
}

export function intervalOf(
  pollingMs: number,
  { running, cached }: { running: boolean; cached: boolean },
): number {
  return running && !cached ? Math.min(pollingMs, RUNNING_INTERVAL_MS) : pollingMs;
}

/**
 * When a query runs next: just after a scrape if those are known, else just before the HPA's read if that is
 * regular, else an interval after the last run. `scrapes` gives the times at which a poll would see new data.
 */
export function nextRun(
  last: LastRun,
  needs: readonly PollNeed[],
  scrapes: readonly Cycle[],
  now: number,
): Due {
  const intervalMs = shortestInterval(needs);
  if (last.failed) return orAtChange(last, { at: retryAt(last, intervalMs), cause: "interval" });
  if (scrapes.length > 0 && intervalMs >= SHORTEST_TIMED_INTERVAL_MS)
    return orAtChange(last, afterScrape(last, intervalMs, scrapes));

  const exactAt = last.startedAt + intervalMs * (1 - nextDrift(last));
  const pollAt = intervalMs > SHORTEST_TIMED_INTERVAL_MS ? exactAt - (exactAt % INTERVAL_GRID_MS) : exactAt;
  const readAt = needs.reduce((first, need) => Math.min(first, beforeRead(last, need, now)), Infinity);
  const latestAt = pollAt + intervalMs * MOST_LATE;
  const slipMs = last.forReadAt === last.startedAt ? MOST_SLIP_MS : 0;
  const due: Due =
    readAt <= latestAt + slipMs
      ? { at: Math.min(readAt, latestAt), cause: "read" }
      : { at: pollAt, cause: "interval" };
  return orAtChange(last, due);
}

/** When a follower should have had the leader's next result, however late `nextRun` puts it. */
export function overdue(last: LastRun, needs: readonly PollNeed[]): Due {
  const longestMs = shortestInterval(needs) * (1 + MOST_LATE + (last.followsScrapes ? MOST_EARLY : 0));
  const startsBy = last.failed ? retryAt(last, longestMs) : last.startedAt + longestMs;
  return orAtChange(last, { at: startsBy + last.expectedMs + MARGIN_MS, cause: "interval" });
}

/** `due` is undefined for a run that this replica's schedule did not ask for. `chance` is random, from 0 to 1. */
export function runAfter(
  last: LastRun | undefined,
  { askedAt, latencyMs, scrape }: Result<unknown>,
  how: { due: Due | undefined; failed: boolean; changesInMs: number | undefined; chance: number },
): LastRun {
  const { due, failed, changesInMs = Infinity, chance } = how;
  const { expectedMs = 0, forReadAt = -Infinity } = last ?? {};
  const drift = last ? last.drift - nextDrift(last) : chance;
  return {
    startedAt: askedAt,
    endedAt: askedAt + latencyMs,
    failed,
    countsFrom: Math.max(due?.insteadOf ?? askedAt, askedAt),
    followsScrapes: scrape !== undefined,
    // It rises at once with a slow answer and falls gently, since a query that ends after its read is wasted.
    expectedMs: failed ? expectedMs : Math.max(latencyMs, expectedMs * 0.75 + latencyMs * 0.25),
    // The grid may fire a timer early, and the value has not changed until its time has come.
    changesAt: askedAt + latencyMs + changesInMs + 2 * GRID_MS,
    forReadAt: due?.cause === "read" ? askedAt : forReadAt,
    drift: due?.cause === "read" ? 0 : drift,
  };
}

/** The last time of a cycle that is no later than `limit`. */
export function latestOf({ at, periodMs }: Cycle, limit: number): number {
  return at + Math.floor((limit - at) / periodMs) * periodMs;
}

/**
 * Polls stay an interval apart, and are shifted so that one falls on a scrape. With scrapes at 0, 10, 20 and 30 s
 * and an interval of 15 s, that gives 0, 15 and 30. The poll at 15 would get the data of 10, so it goes then.
 */
function afterScrape(last: LastRun, intervalMs: number, scrapes: readonly Cycle[]): Due {
  const starts = bestStarts(intervalMs, scrapes);
  const lateMs = Math.min(intervalMs * MOST_LATE, starts.periodMs / 2);
  const pollAt = latestOf(starts, last.countsFrom + intervalMs + lateMs);
  // Each 1 here allows for rounding.
  const scrapeAt = Math.max(...scrapes.map((scrape) => latestOf(scrape, pollAt + 1)));
  const isNear = pollAt - scrapeAt <= intervalMs * MOST_EARLY + 1;
  const isNew = scrapeAt > last.startedAt + MARGIN_MS;
  return isNear && isNew
    ? { at: scrapeAt, cause: "scrape", insteadOf: pollAt }
    : { at: pollAt, cause: "interval", insteadOf: pollAt };
}

/**
 * Polls each 15 s meet scrapes at 0, 10 and 20 s if they start at any multiple of 5 s, the common divisor.
 * Of several targets, the one is met that leaves the others the shortest waits.
 */
function bestStarts(intervalMs: number, scrapes: readonly Cycle[]): Cycle {
  const all = scrapes.map(({ at, periodMs }) => ({ at, periodMs: commonDivisor(intervalMs, periodMs) }));
  const waitsMs = ({ at }: Cycle): number => all.reduce((sum, other) => sum + at - latestOf(other, at), 0);
  return all.reduce((best, other) => (waitsMs(other) < waitsMs(best) ? other : best));
}

function commonDivisor(a: number, b: number): number {
  return b < 1 ? a : commonDivisor(b, a % b);
}

/** For a read at 15 s, a query that takes 0.2 s starts at 14.55 s. Infinity if that is done or cannot be. */
function beforeRead(last: LastRun, { earliestReadAt, intervalMs }: PollNeed, now: number): number {
  if (earliestReadAt === undefined || intervalMs <= SHORTEST_TIMED_INTERVAL_MS) return Infinity;
  const bestAt = earliestReadAt - last.expectedMs - MARGIN_MS;
  if (last.startedAt >= bestAt - MARGIN_MS) return Infinity;
  const at = Math.max(bestAt, last.forReadAt + SHORTEST_TIMED_INTERVAL_MS + GRID_MS);
  return Math.max(at, now) > earliestReadAt ? Infinity : at;
}

function orAtChange({ changesAt }: LastRun, due: Due): Due {
  return due.at <= changesAt ? due : { at: changesAt, cause: "change" };
}

function retryAt({ endedAt }: LastRun, intervalMs: number): number {
  return endedAt + Math.min(intervalMs, LONGEST_RETRY_WAIT_MS);
}

function nextDrift({ drift }: LastRun): number {
  return Math.min(drift, 0.5);
}

function shortestInterval(needs: readonly PollNeed[]): number {
  return needs.reduce((shortest, { intervalMs }) => Math.min(shortest, intervalMs), Infinity);
}
