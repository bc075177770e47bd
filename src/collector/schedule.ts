import type { Result } from "../model/result.ts";

/** While a workload runs, it is polled at least this often, whatever its polling interval. */
export const RUNNING_INTERVAL_MS = 15_000;
/** Polls that come this often are fresh enough as they are. Readers never cause more than one query in this time. */
export const SHORTEST_TIMED_INTERVAL_MS = 5000;
export const LONGEST_RETRY_WAIT_MS = 15_000;
/** Timers fire on a shared grid, early rather than late, so that the process wakes less often. */
export const GRID_MS = 50;
/** A query is aimed to end this long before its read, which leaves time to pass the result to a follower. */
const MARGIN_MS = 250;
/** A poll may be late by this share of its interval, if that makes one query of two. */
const POLL_SLACK = 0.1;
/** A poll may be early by this share of its interval, if that puts it just after a scrape. */
const POLL_ADVANCE = 1 / 3;

/** The latest run of a query, on any replica. Times are by the monotonic clock. */
export interface LastRun {
  startedAt: number;
  endedAt: number;
  failed: boolean;
  /** The next interval counts from here, so that a poll that went early adds none. */
  countsFrom: number;
  /** Whether whoever ran it follows scrapes. */
  followsScrapes: boolean;
  /** How long the next run is likely to take. */
  expectedMs: number;
  /** When a reader last caused a run. */
  aimedAt: number;
  /** When the value is known to change. */
  changesAt: number;
  /** The share of an interval by which polls are still to move forward, so that queries that began together part. */
  drift: number;
}

/** What one subscriber asks of the schedule. */
export interface PollNeed {
  readonly intervalMs: number;
  /** The earliest time for its next read, if a query is to be aimed at that. */
  readonly earliestReadAt: number | undefined;
}

/** The source has new data at `at`, and a whole number of periods before and after. */
export interface Arrival {
  at: number;
  periodMs: number;
}

export interface Due {
  at: number;
  cause: "interval" | "read" | "scrape";
  /** Set if it takes the place of a poll at this later time. */
  countsFrom?: number;
}

interface Circumstances {
  /** Undefined for a run that the schedule did not ask for. */
  due: Due | undefined;
  failed: boolean;
  changesInMs: number | undefined;
  /** In [0, 1). */
  chance: number;
}

export function intervalOf(
  pollingMs: number,
  { running, cached }: { running: boolean; cached: boolean },
): number {
  return running && !cached ? Math.min(pollingMs, RUNNING_INTERVAL_MS) : pollingMs;
}

export function runAfter(last: LastRun | undefined, result: Result<unknown>, how: Circumstances): LastRun {
  const { askedAt, latencyMs } = result;
  const { due, failed } = how;
  const expectedMs = last?.expectedMs ?? 0;
  return {
    startedAt: askedAt,
    endedAt: askedAt + latencyMs,
    failed,
    countsFrom: Math.max(due?.countsFrom ?? askedAt, askedAt),
    followsScrapes: result.scrape !== undefined,
    expectedMs: failed ? expectedMs : expectedLatencyMs(expectedMs, latencyMs),
    aimedAt: due?.cause === "read" ? askedAt : (last?.aimedAt ?? -Infinity),
    // The grid may fire a timer early, and the value has not changed until its time has come.
    changesAt: askedAt + latencyMs + (how.changesInMs ?? Infinity) + 2 * GRID_MS,
    drift: due?.cause === "read" ? 0 : last ? last.drift - driftStep(last) : how.chance,
  };
}

/**
 * When a replica that collects runs the query next: just after a scrape if those are known, else just before the
 * HPA's read if that is regular, else an interval after the last run. A known change of the value comes before all.
 */
export function nextRun(
  last: LastRun,
  needs: Iterable<PollNeed>,
  arrivals: readonly Arrival[],
  now: number,
): Due {
  let [intervalMs, aimAt] = [Infinity, Infinity];
  for (const need of needs) {
    intervalMs = Math.min(intervalMs, need.intervalMs);
    aimAt = Math.min(aimAt, aimFor(last, need, now));
  }
  const pollAt = nextPollAt(last, last.failed ? intervalMs : intervalMs * (1 - driftStep(last)));
  let due: Due = { at: pollAt, cause: "interval" };
  if (arrivals.length > 0 && !last.failed && intervalMs >= SHORTEST_TIMED_INTERVAL_MS)
    due = afterScrape(last, intervalMs, arrivals);
  else if (aimAt <= pollAt + intervalMs * POLL_SLACK) due = { at: aimAt, cause: "read" };
  return due.at <= last.changesAt ? due : { at: last.changesAt, cause: "interval" };
}

/** When a follower misses the leader's next result, and asks for it. */
export function nextReminder(last: LastRun, needs: Iterable<PollNeed>): Due {
  let intervalMs = Infinity;
  for (const need of needs) intervalMs = Math.min(intervalMs, need.intervalMs);
  const longestMs = intervalMs * (1 + POLL_SLACK + (last.followsScrapes ? POLL_ADVANCE : 0));
  const overdueAt = nextPollAt(last, longestMs) + last.expectedMs + MARGIN_MS;
  return { at: Math.min(overdueAt, last.changesAt), cause: "interval" };
}

/**
 * Polls stay an interval apart, and are shifted so that one falls on an arrival. With scrapes at 0, 10, 20 and 30 s
 * and an interval of 15 s, that gives 0, 15 and 30. The poll at 15 would get the data of 10, so it goes then.
 */
function afterScrape(last: LastRun, intervalMs: number, arrivals: readonly Arrival[]): Due {
  // Polls and arrivals meet again after any shift by this much.
  const stepOf = ({ periodMs }: Arrival): number => greatestCommonDivisor(intervalMs, periodMs);
  const totalWaitMs = ({ at }: Arrival): number =>
    arrivals.reduce((sum, other) => sum + at - latestAtOrBefore(other.at, stepOf(other), at), 0);
  const anchor = arrivals.reduce((best, other) => (totalWaitMs(other) < totalWaitMs(best) ? other : best));
  const slackMs = Math.min(intervalMs * POLL_SLACK, stepOf(anchor) / 2);
  const countsFrom = latestAtOrBefore(anchor.at, stepOf(anchor), last.countsFrom + intervalMs + slackMs);
  const newestAt = Math.max(
    ...arrivals.map(({ at, periodMs }) => latestAtOrBefore(at, periodMs, countsFrom + 1)),
  );
  const isNear =
    countsFrom - newestAt <= intervalMs * POLL_ADVANCE + 1 && newestAt > last.startedAt + MARGIN_MS;
  return { at: isNear ? newestAt : countsFrom, cause: isNear ? "scrape" : "interval", countsFrom };
}

/** Of the times that lie a whole number of periods from `at`. */
export function latestAtOrBefore(at: number, periodMs: number, limit: number): number {
  return at + Math.floor((limit - at) / periodMs) * periodMs;
}

function greatestCommonDivisor(a: number, b: number): number {
  return b < 1 ? a : greatestCommonDivisor(b, a % b);
}

/**
 * The controller queues an HPA again one period after it read it. But if the HPA waited in the queue, its next
 * turn may count from when the wait began. So a late read moves the next aim no later.
 */
export function earliestReadAfter(readAt: number, gapMs: number, periodMs: number): number {
  const lateMs = Math.max(0, gapMs - periodMs);
  return readAt + periodMs - (lateMs < SHORTEST_TIMED_INTERVAL_MS ? lateMs : 0);
}

/** Rises at once with a slow answer and falls gently, since a query that ends after its read is wasted. */
function expectedLatencyMs(previousMs: number, latestMs: number): number {
  return Math.max(latestMs, previousMs * 0.75 + latestMs * 0.25);
}

/** No poll comes sooner than half an interval after the last. */
function driftStep({ drift }: LastRun): number {
  return Math.min(drift, 0.5);
}

function nextPollAt(last: LastRun, intervalMs: number): number {
  if (last.failed) return last.endedAt + Math.min(intervalMs, LONGEST_RETRY_WAIT_MS);
  return last.startedAt + intervalMs;
}

function aimFor(last: LastRun, { earliestReadAt, intervalMs }: PollNeed, now: number): number {
  if (last.failed || earliestReadAt === undefined || intervalMs <= SHORTEST_TIMED_INTERVAL_MS)
    return Infinity;
  const aim = earliestReadAt - last.expectedMs - MARGIN_MS;
  const isAnswered = last.startedAt >= aim - MARGIN_MS;
  const at = Math.max(aim, last.aimedAt + SHORTEST_TIMED_INTERVAL_MS + GRID_MS);
  return isAnswered || Math.max(at, now) > earliestReadAt ? Infinity : at;
}
