import type { Result } from "../model/result.ts";

/** Readers can never cause more than one query in this time. */
export const READER_FLOOR_MS = 5000;
export const LONGEST_RETRY_WAIT_MS = 15_000;
/** Timers fire on a shared grid, early rather than late, so that the process wakes less often. */
export const GRID_MS = 50;
/** A query is aimed to end this long before its read, which leaves time to pass the result to a follower. */
const MARGIN_MS = 250;
/** A poll may be late by this share of its interval, if that makes one query of a poll and an aimed one. */
const POLL_SLACK = 0.1;

/** The latest run of a query, on any replica. Times are by the monotonic clock. */
export interface LastRun {
  startedAt: number;
  endedAt: number;
  failed: boolean;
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

export interface Due {
  at: number;
  aimed: boolean;
}

interface Circumstances {
  aimed: boolean;
  changesInMs: number | undefined;
  /** In [0, 1). */
  chance: number;
}

export function runAfter(last: LastRun | undefined, result: Result<unknown>, how: Circumstances): LastRun {
  const { ok, askedAt, latencyMs } = result;
  const expectedMs = last?.expectedMs ?? 0;
  return {
    startedAt: askedAt,
    endedAt: askedAt + latencyMs,
    failed: !ok,
    expectedMs: ok ? expectedLatencyMs(expectedMs, latencyMs) : expectedMs,
    aimedAt: how.aimed ? askedAt : (last?.aimedAt ?? -Infinity),
    // The grid may fire a timer early, and the value has not changed until its time has come.
    changesAt: askedAt + latencyMs + (how.changesInMs ?? Infinity) + 2 * GRID_MS,
    drift: how.aimed ? 0 : last ? last.drift - driftStep(last) : how.chance,
  };
}

/** When a replica that collects runs the query next. */
export function nextRun(last: LastRun, needs: Iterable<PollNeed>, now: number): Due {
  let [intervalMs, aimAt] = [Infinity, Infinity];
  for (const need of needs) {
    intervalMs = Math.min(intervalMs, need.intervalMs);
    aimAt = Math.min(aimAt, aimFor(last, need, now));
  }
  const pollAt = nextPollAt(last, last.failed ? intervalMs : intervalMs * (1 - driftStep(last)));
  const aimed = aimAt <= Math.min(pollAt + intervalMs * POLL_SLACK, last.changesAt);
  return { at: aimed ? aimAt : Math.min(pollAt, last.changesAt), aimed };
}

/** When a follower misses the leader's next result, and asks for it. */
export function nextReminder(last: LastRun, needs: Iterable<PollNeed>): Due {
  let intervalMs = Infinity;
  for (const need of needs) intervalMs = Math.min(intervalMs, need.intervalMs);
  const overdueAt = nextPollAt(last, intervalMs * (1 + POLL_SLACK)) + last.expectedMs + MARGIN_MS;
  return { at: Math.min(overdueAt, last.changesAt), aimed: false };
}

/**
 * The controller queues an HPA again one period after it read it. But if the HPA waited in the queue, its next
 * turn may count from when the wait began. So a late read moves the next aim no later.
 */
export function earliestReadAfter(readAt: number, gapMs: number, periodMs: number): number {
  const lateMs = Math.max(0, gapMs - periodMs);
  return readAt + periodMs - (lateMs < READER_FLOOR_MS ? lateMs : 0);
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
  if (last.failed || earliestReadAt === undefined || intervalMs <= READER_FLOOR_MS) return Infinity;
  const aim = earliestReadAt - last.expectedMs - MARGIN_MS;
  const isAnswered = last.startedAt >= aim - MARGIN_MS;
  const at = Math.max(aim, last.aimedAt + READER_FLOOR_MS + GRID_MS);
  return isAnswered || Math.max(at, now) > earliestReadAt ? Infinity : at;
}
