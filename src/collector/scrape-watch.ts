import type { Result } from "../model/result.ts";
import { MAX_PHASES, type Scrape, type ScrapeAge, type Sighting } from "../model/scrape.ts";
import type { Clock, Timer } from "../model/time.ts";
import { STAYING_MS, type Phase, type Phases } from "./phase.ts";
import type { Cancellable } from "./runner.ts";
import { latestAtOrBefore, SHORTEST_TIMED_INTERVAL_MS, type Arrival, type Due } from "./schedule.ts";

/** A query may spend this many probes at once, and earns one in so many polls. */
export const [PROBES_IN_RESERVE, POLLS_PER_PROBE] = [10, 15];
/** The phases are checked after this many polls, and after twice as many where none was of use. */
export const POLLS_PER_CHECK = 20;
/** Phases that moved this often lately are not followed: two servers may share the address, each with its own. */
const RESTLESS = 2;
/** The queries of one phase are spread out, so that about this many run at a time, and 200 a second at most. */
const [AT_A_TIME, LEAST_SPACING_MS] = [8, 5];

/** No server is followed that says its scrapes are further apart, or older, than this. */
const LONGEST_MS = 600_000;

export interface Watched {
  readonly origin: string;
  readonly clock: Clock;
  readonly phases: Phases;
  probe(onEnd: (result: Result<Sighting | undefined>) => void): Cancellable;
  /** Called when `arrivals` may give something else. */
  onNews(): void;
}

/** Learns which scrapes feed one query, by a probe now and then. */
export class ScrapeWatch {
  readonly #watched: Watched;
  /** Its place among the queries of a phase, from 0 to 1. */
  readonly #place: number;
  #phases: readonly Phase[] = [];
  #probes = PROBES_IN_RESERVE;
  #pollsUntilCheck = 0;
  #checkGap = 0;
  #checkedAt = -Infinity;
  #moves = 0;
  /** The phase whose lag this query is finding. */
  #measured: Phase | undefined;
  #timer: Timer | undefined;
  #probing: Cancellable | undefined;

  constructor(watched: Watched) {
    this.#watched = watched;
    this.#place = watched.clock.random();
  }

  /** When new data can be had. Empty if that is not known. `expectedMs` is how long the query takes. */
  arrivals(expectedMs: number): Arrival[] {
    const spacingMs = Math.max(LEAST_SPACING_MS, expectedMs / AT_A_TIME);
    return this.#followed().map(({ at, waitMs = 0, periodMs, members }) => {
      const spreadMs = Math.min(Math.max(0, members - AT_A_TIME) * spacingMs, periodMs);
      return { at: at + waitMs + this.#place * spreadMs, periodMs };
    });
  }

  /** The newest scrape that a result holds, given the result before it. */
  scrapeIn(
    { askedAt, latencyMs }: Result<unknown>,
    before: Result<unknown> | undefined,
  ): ScrapeAge | undefined {
    let newest: ScrapeAge | undefined;
    for (const { at, waitMs = 0, periodMs } of this.#followed()) {
      // A timer may fire a little early.
      const ageMs = askedAt - latestAtOrBefore(at, periodMs, askedAt - waitMs + STAYING_MS / 2);
      if (ageMs < (newest?.ageMs ?? Infinity)) newest = { ageMs, periodMs, tookMs: ageMs + latencyMs };
    }
    if (!newest || !before?.scrape) return newest;
    const isSame = askedAt - newest.ageMs < before.askedAt - before.scrape.ageMs + STAYING_MS;
    return isSame ? { ...newest, tookMs: before.scrape.tookMs } : newest;
  }

  /** A check goes out beside a poll, and so shows whether polls really see the scrape that they follow. */
  onPoll({ cause }: Due): void {
    this.#probes = Math.min(this.#probes + 1 / POLLS_PER_PROBE, PROBES_IN_RESERVE);
    const isTelling = cause === "scrape" || this.#followed().length === 0;
    const isDue =
      (--this.#pollsUntilCheck <= 0 && isTelling) ||
      this.#phases.some(({ leftAt }) => leftAt > this.#checkedAt);
    if (this.#probing || this.#measured || this.#probes < 1) return;
    if (!isDue) return this.#measure();
    if (this.#probes === PROBES_IN_RESERVE)
      for (const phase of this.#phases) phase.forget(this.#watched.clock.now());
    this.#probe();
  }

  /** A workload's first pods, or an exporter's new one, have phases that no probe has seen. */
  onDataAgain(): void {
    this.#pollsUntilCheck = this.#checkGap = 0;
  }

  close(): void {
    this.#watched.clock.cancel(this.#timer);
    this.#probing?.cancel();
    this.#endMeasuring();
    this.#belongTo([]);
  }

  #followed(): readonly Phase[] {
    return this.#moves < RESTLESS ? this.#phases.filter(({ waitMs }) => waitMs !== undefined) : [];
  }

  /** Sends a probe at the next moment that tells more of a lag, unless another member does. */
  #measure(): void {
    const phase = this.#phases.find(
      ({ ageToTryMs, isMeasuring }) => ageToTryMs !== undefined && !isMeasuring,
    );
    if (!phase || this.#probes < 1 || this.#moves >= RESTLESS) return;
    const { clock } = this.#watched;
    const now = clock.now();
    const at = latestAtOrBefore(phase.at + (phase.ageToTryMs ?? 0), phase.periodMs, now) + phase.periodMs;
    this.#measured = phase;
    phase.isMeasuring = true;
    this.#timer = clock.after(at - now, () => this.#probe());
  }

  #endMeasuring(): void {
    if (this.#measured) this.#measured.isMeasuring = false;
    this.#measured = undefined;
  }

  #probe(): void {
    this.#probes--;
    this.#probing = this.#watched.probe((result) => {
      this.#probing = undefined;
      this.#endMeasuring();
      this.#take(result.ok ? result.value : undefined, result);
      this.#measure();
      this.#watched.onNews();
    });
  }

  #take(sighting: Sighting | undefined, result: Result<unknown>): void {
    const { origin, phases, clock } = this.#watched;
    const [before, seen] = [this.#phases, sighting?.scrapes ?? []];
    const scrapes = seen.length > MAX_PHASES ? [] : seen;
    const found = new Set<Phase>();
    for (const scrape of scrapes) {
      if (!sighting || !isOfUse(scrape, sighting)) continue;
      const phase = before.find((one) => one.has(scrape, STAYING_MS)) ?? phases.of(origin, scrape);
      phase.see(scrape, sighting, result);
      found.add(phase);
    }
    this.#belongTo([...found]);
    this.#checkedAt = clock.now();
    const left = before.filter((phase) => !found.has(phase));
    // When an exporter's pod is replaced, its other queries check at their next poll.
    if (sighting) for (const phase of left) phase.leftAt = this.#checkedAt;
    this.#moves = Math.min(Math.max(0, this.#moves + (left.length > 0 ? 1 : -1 / 3)), 2 * RESTLESS);

    // A target that is new shows its period at its second scrape, and one that was lost may soon be replaced.
    const isUnsettled =
      scrapes.some(({ periodMs }) => periodMs === 0) || (left.length > 0 && found.size === 0);
    const isWaiting = this.#checkGap > 0 && found.size === 0;
    this.#checkGap = isUnsettled || isWaiting ? Math.min(2 * (this.#checkGap || 1), 2 * POLLS_PER_CHECK) : 0;
    // Queries that began together check at different times.
    const usualGap = POLLS_PER_CHECK * (found.size === 0 ? 2 : before.length === 0 ? 0.5 + this.#place : 1);
    this.#pollsUntilCheck = this.#checkGap || usualGap;
  }

  #belongTo(phases: readonly Phase[]): void {
    for (const phase of phases) phase.members++;
    for (const phase of this.#phases) this.#watched.phases.leave(this.#watched.origin, phase);
    this.#phases = phases;
  }
}

/** The server is a tenant's choice, and absurd times would upset the schedule's arithmetic. */
function isOfUse({ atMs, periodMs }: Scrape, sighting: Sighting): boolean {
  const isPeriod = periodMs % 1000 === 0 && periodMs >= SHORTEST_TIMED_INTERVAL_MS && periodMs <= LONGEST_MS;
  return isPeriod && Math.abs(sighting.atMs - atMs) <= LONGEST_MS && Math.abs(atMs) < 2 ** 45;
}
