import { intervalOf, LONGEST_RETRY_WAIT_MS, SHORTEST_TIMED_INTERVAL_MS } from "../collector/schedule.ts";
import type { Reading } from "../model/reading.ts";
import { readingAt, type Track } from "./tracks.ts";
import type { Scenario, Span } from "./types.ts";

/** Queries a track when the collector would have queried its source. A test holds it to the collector. */
export class Feed {
  readonly track: Track;
  reading: Reading;
  readonly #pollingMs: number;
  readonly #span: Span;
  #askedAt: number;
  #wantedAt = Infinity;

  constructor(track: Track, { plan, span }: Scenario) {
    this.track = track;
    this.#pollingMs = plan.pollingIntervalMs;
    this.#span = span;
    this.#askedAt = span.from;
    this.reading = this.query(span.from, 0);
  }

  /**
   * `nextReadAt` is undefined while the workload has no replica, and the HPA reads nothing. Polls that would get
   * the same sample again are made only while a decision is `waiting` for one.
   */
  dueAt(nextReadAt: number | undefined, waiting: boolean): number {
    const intervalMs = this.#intervalMs(nextReadAt !== undefined);
    const answered = this.reading.outcome.kind === "value";
    const { from, stepMs } = this.#span;
    const nextSampleAt = this.#askedAt + stepMs - ((this.#askedAt - from) % stepMs);
    const pollAt = Math.max(this.#askedAt + intervalMs, answered && !waiting ? nextSampleAt : 0);
    const followsReads = answered && !this.track.plan.useCachedMetrics;
    const aimAt =
      followsReads && intervalMs > SHORTEST_TIMED_INTERVAL_MS ? (nextReadAt ?? Infinity) : Infinity;
    const aimed = aimAt - this.#askedAt > 0 ? aimAt : Infinity;
    return Math.min(pollAt, this.#wantedAt, aimed);
  }

  query(now: number, failures = this.reading.log.failures): Reading {
    const { outcome } = (this.reading = readingAt(this.track, now, failures));
    this.#askedAt = now;
    this.#wantedAt = now + ((outcome.kind === "value" ? outcome.sample.changesInMs : undefined) ?? Infinity);
    return this.reading;
  }

  /** Asks for a value queried at `since` or later. */
  refresh(since: number): void {
    if (!this.track.plan.useCachedMetrics && this.#askedAt < since) this.#wantedAt = since;
  }

  /** Passes over the polls before `time`, which would all have had the same answer. */
  skipTo(time: number, running: boolean): void {
    const intervalMs = this.#intervalMs(running);
    this.#askedAt += Math.floor((time - this.#askedAt) / intervalMs) * intervalMs;
  }

  #intervalMs(running: boolean): number {
    if (this.reading.outcome.kind === "failed") return Math.min(this.#pollingMs, LONGEST_RETRY_WAIT_MS);
    return intervalOf(this.#pollingMs, { running, cached: this.track.plan.useCachedMetrics });
  }
}
