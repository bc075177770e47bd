import type { Result } from "../model/result.ts";
import type { Scrape, Sighting } from "../model/scrape.ts";

/** Scrapes this close together count as one phase. A member stays in its phase through the jitter of a busy server. */
export const [JOINING_MS, STAYING_MS] = [100, 500];
/** The lag is found in steps that double between these, and a poll waits one step longer than the lag. */
const [LEAST_STEP_MS, MOST_STEP_MS] = [250, 2000];
/** After this long without a late scrape, the lag may have shrunk. */
const FORGET_MS = 600_000;

type Timed = Pick<Result<unknown>, "askedAt" | "latencyMs">;

/**
 * Scrapes that recur at one moment of their period at one server, and how long after it a query sees them.
 * It is learnt from ages by the server's own clock, so it does not matter how far that clock is from ours.
 */
export class Phase {
  readonly periodMs: number;
  /** The queries that it feeds. */
  members = 0;
  /** How long after a scrape to poll. Undefined until the lag is known. */
  waitMs: number | undefined;
  /** Whether a member is finding the lag. */
  isMeasuring = false;
  /** When a member last found that it no longer feeds it. */
  leftAt = -Infinity;
  /** One of the scrapes, by the server's clock. */
  readonly #serverMs: number;
  /** Our clock less the server's. */
  #skewMs = Infinity;
  /** The lag lies between the greatest age at which a scrape was still missing, and the least at which one was there. */
  #missingMs = 0;
  #thereMs = Infinity;
  #missedAt = -Infinity;

  constructor({ atMs, periodMs }: Scrape) {
    this.#serverMs = atMs;
    this.periodMs = periodMs;
  }

  /** One of the scrapes, by our clock. */
  get at(): number {
    return this.#serverMs + this.#skewMs;
  }

  /** The age at which to look for a scrape next, or undefined if the lag is known well enough. */
  get ageToTryMs(): number | undefined {
    const ageMs = this.#missingMs + stepFrom(this.#missingMs);
    return this.#thereMs <= ageMs + LEAST_STEP_MS ? undefined : ageMs;
  }

  has({ atMs, periodMs }: Scrape, toleranceMs: number): boolean {
    return periodMs === this.periodMs && Math.abs(atMs - this.#nearest(atMs)) <= toleranceMs;
  }

  /** With a period of 30 s, a newest scrape that is 32 s old shows a lag of over 2 s, and of at most 32 s. */
  see(scrape: Scrape, { atMs }: Sighting, { askedAt, latencyMs }: Timed): void {
    // The server read its clock somewhere between our request and its reply.
    this.#skewMs = Math.min(Math.max(this.#skewMs, askedAt - atMs), askedAt + latencyMs - atMs);
    const ageMs = atMs - this.#nearest(scrape.atMs);
    if (ageMs - this.periodMs > this.#missingMs)
      [this.#missingMs, this.#missedAt] = [ageMs - this.periodMs, askedAt];
    if (this.#thereMs <= this.#missingMs) [this.#thereMs, this.waitMs] = [Infinity, undefined];
    if (ageMs > this.#missingMs) this.#thereMs = Math.min(this.#thereMs, Math.max(ageMs, LEAST_STEP_MS));
    if (this.ageToTryMs === undefined) this.waitMs = this.#thereMs + stepFrom(this.#thereMs);
  }

  /** Has a shorter lag tried, so that one slow scrape does not delay every poll for good. */
  forget(now: number): void {
    if (now - this.#missedAt < FORGET_MS) return;
    this.#missingMs = Math.max(0, this.#missingMs - 2 * stepFrom(this.#missingMs / 4));
    this.#missedAt = now;
  }

  #nearest(atMs: number): number {
    return this.#serverMs + Math.round((atMs - this.#serverMs) / this.periodMs) * this.periodMs;
  }
}

function stepFrom(ageMs: number): number {
  return Math.min(Math.max(ageMs, LEAST_STEP_MS), MOST_STEP_MS);
}

/** The phases that feed a query now, by origin. What one query learns of a phase serves all its members. */
export class Phases {
  readonly #byOrigin = new Map<string, Set<Phase>>();

  of(origin: string, scrape: Scrape): Phase {
    const all = this.#byOrigin.get(origin) ?? new Set();
    for (const phase of all) if (phase.has(scrape, JOINING_MS)) return phase;
    const phase = new Phase(scrape);
    this.#byOrigin.set(origin, all.add(phase));
    return phase;
  }

  leave(origin: string, phase: Phase): void {
    const all = this.#byOrigin.get(origin);
    if (--phase.members === 0) all?.delete(phase);
    if (all?.size === 0) this.#byOrigin.delete(origin);
  }
}
