import type { Result } from "../../model/result.ts";
import type { Scrape, Sighting } from "../../model/scrape.ts";
import { latestOf } from "../schedule.ts";
import { Lag } from "./lag.ts";

/** Scrapes this close together count as one phase. */
const SAME_PHASE_MS = 100;
/** A busy server starts a scrape up to this far from its time. */
export const JITTER_MS = 500;

/**
 * Scrapes that recur at one moment of their period at one server, such as at 7 s and 37 s of each minute.
 * Their ages are by the server's own clock, so it does not matter how far that clock is from ours.
 */
export class Phase {
  readonly origin: string;
  readonly periodMs: number;
  readonly lag = new Lag();
  /** How many queries it feeds. */
  queries = 0;
  /** When a query last found that this phase no longer feeds it. */
  lostAt = -Infinity;
  /** One of the scrapes, by the server's clock. */
  readonly #serverMs: number;
  /** Our clock less the server's. */
  #skewMs = Infinity;

  constructor(origin: string, { atMs, periodMs }: Scrape) {
    this.origin = origin;
    this.#serverMs = atMs;
    this.periodMs = periodMs;
  }

  /** One of the scrapes, by our clock. */
  get at(): number {
    return this.#serverMs + this.#skewMs;
  }

  /** The first time after `now` at which a scrape is of this age. */
  nextAtAge(ageMs: number, now: number): number {
    return latestOf({ at: this.at + ageMs, periodMs: this.periodMs }, now) + this.periodMs;
  }

  has({ atMs, periodMs }: Scrape, toleranceMs: number): boolean {
    return periodMs === this.periodMs && Math.abs(atMs - this.#nearest(atMs)) <= toleranceMs;
  }

  /** Learns from a probe whose newest scrape was one of these. */
  see(scrape: Scrape, { atMs }: Sighting, { askedAt, latencyMs }: Result<unknown>): void {
    // The server read its clock somewhere between our request and its reply.
    this.#skewMs = Math.min(Math.max(this.#skewMs, askedAt - atMs), askedAt + latencyMs - atMs);
    this.lag.see(atMs - this.#nearest(scrape.atMs), this.periodMs, askedAt);
  }

  #nearest(atMs: number): number {
    return this.#serverMs + Math.round((atMs - this.#serverMs) / this.periodMs) * this.periodMs;
  }
}

/** The phases that feed any query now. What one query learns of a phase serves all that it feeds. */
export class Phases {
  readonly #byOrigin = new Map<string, Set<Phase>>();

  of(origin: string, scrape: Scrape): Phase {
    const all = this.#byOrigin.get(origin) ?? new Set();
    for (const phase of all) if (phase.has(scrape, SAME_PHASE_MS)) return phase;
    const phase = new Phase(origin, scrape);
    this.#byOrigin.set(origin, all.add(phase));
    return phase;
  }

  /** Notes that other phases feed a query than before. One that feeds none is forgotten. */
  move(from: readonly Phase[], to: readonly Phase[]): void {
    for (const phase of to) phase.queries++;
    for (const phase of from) {
      const all = this.#byOrigin.get(phase.origin);
      if (--phase.queries === 0) all?.delete(phase);
      if (all?.size === 0) this.#byOrigin.delete(phase.origin);
    }
  }
}
