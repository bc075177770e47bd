import type { Result } from "../../model/result.ts";
import { MAX_PHASES, type Scrape, type ScrapeAge, type Sighting } from "../../model/scrape.ts";
import type { Clock, Timer } from "../../model/time.ts";
import { isEmpty, probedQueryOf, type Work } from "../round.ts";
import { latestOf, SHORTEST_TIMED_INTERVAL_MS, type Cycle, type Due } from "../schedule.ts";
import type { Cancellable, Runner } from "../slots/runner.ts";
import type { Lag } from "./lag.ts";
import { JITTER_MS, type Phase, type Phases } from "./phase.ts";

/** A query may spend this many probes at once, and earns one in so many polls. */
const PROBES_IN_RESERVE = 10;
const POLLS_PER_PROBE = 15;
/** The phases are checked after this many polls, and after twice as many where there was none. */
const POLLS_PER_CHECK = 20;
/** Phases are not followed once they have moved this often lately: two servers may share the address. */
const RESTLESS = 2;
/** The queries of one phase are spread out, so that about this many run at a time, and 200 a second at most. */
const AT_A_TIME = 8;
const LEAST_SPACING_MS = 5;
/** No server is followed that says its scrapes are further apart, or older, than this. */
const LONGEST_MS = 600_000;
const NONE: readonly Phase[] = [];

/** A poller, as its watch sees it. */
export interface Watched {
  readonly work: Work<unknown>;
  readonly namespaces: string[];
  readonly context: { readonly clock: Clock; readonly runner: Runner; readonly phases: Phases };
  replan(): void;
}

/**
 * Learns which scrapes feed one query, by probes. A check goes out beside a poll, and finds the phases.
 * A measurement goes out at a chosen age of a scrape, and narrows down one phase's lag.
 */
export class ScrapeWatch {
  readonly #poller: Watched;
  /** Its turn among the queries of a phase, from 0 to 1. */
  readonly #turn: number;
  #phases = NONE;
  #probedAt = -Infinity;
  #probesLeft = PROBES_IN_RESERVE;
  #pollsUntilCheck = 0;
  /** While a target is awaited, checks come after 2, 4, 8 polls and so on. Otherwise it is 0. */
  #backoff = 0;
  /** A probe that finds a phase gone adds 1, and any other takes off a third. */
  #moves = 0;
  #measurement: { lag: Lag; timer: Timer } | undefined;
  #probing: Cancellable | undefined;

  constructor(poller: Watched) {
    this.#poller = poller;
    this.#turn = poller.context.clock.random();
  }

  /** When a poll that takes `expectedMs` should go for new data. Empty if that is not known. */
  pollTimes(expectedMs: number): Cycle[] {
    const spacingMs = Math.max(LEAST_SPACING_MS, expectedMs / AT_A_TIME);
    return this.#followed().map(({ at, periodMs, lag: { pollAfterMs = 0 }, queries }) => {
      const spreadMs = Math.min(Math.max(0, queries - AT_A_TIME) * spacingMs, periodMs);
      return { at: at + pollAfterMs + this.#turn * spreadMs, periodMs };
    });
  }

  onPoll({ cause }: Due): void {
    this.#probesLeft = Math.min(this.#probesLeft + 1 / POLLS_PER_PROBE, PROBES_IN_RESERVE);
    this.#pollsUntilCheck--;
    if (this.#probing || this.#measurement || this.#probesLeft < 1) return;
    // Beside a poll that follows a scrape, a check also shows whether such polls really see it.
    const isGoodMoment = cause === "scrape" || this.#followed().length === 0;
    // When an exporter's pod is replaced, one of its queries finds that, and the others check at once.
    const isWarned = this.#phases.some(({ lostAt }) => lostAt > this.#probedAt);
    if (isWarned || (this.#pollsUntilCheck <= 0 && isGoodMoment)) this.#check();
    else this.#measure();
  }

  /** Gives the newest scrape that a result holds. */
  onResult(result: Result<unknown>, before: Result<unknown> | undefined): ScrapeAge | undefined {
    const { work } = this.#poller;
    // A workload's first pods, or an exporter's new one, have phases that no probe has seen.
    if (isEmpty(work, before) && !isEmpty(work, result)) this.#pollsUntilCheck = this.#backoff = 0;
    return newestScrape(this.#followed(), result, before);
  }

  close(): void {
    this.#probing?.cancel();
    this.#endMeasurement();
    this.#poller.context.phases.move(this.#phases, NONE);
  }

  #followed(): readonly Phase[] {
    return this.#moves < RESTLESS ? this.#phases.filter(({ lag }) => lag.pollAfterMs !== undefined) : NONE;
  }

  #check(): void {
    // To measure a lag anew may take most of the reserve.
    if (this.#probesLeft === PROBES_IN_RESERVE)
      for (const { lag } of this.#phases) lag.doubt(this.#poller.context.clock.now());
    this.#probe();
  }

  /** Plans a probe for the next moment that tells more of a lag, unless another query has. */
  #measure(): void {
    const phase = this.#phases.find(({ lag }) => lag.ageToTryMs !== undefined && !lag.isBeingMeasured);
    if (!phase || this.#probesLeft < 1 || this.#moves >= RESTLESS) return;
    const { clock } = this.#poller.context;
    const { lag } = phase;
    const now = clock.now();
    lag.isBeingMeasured = true;
    const timer = clock.after(phase.nextAtAge(lag.ageToTryMs ?? 0, now) - now, () => this.#probe());
    this.#measurement = { lag, timer };
  }

  #endMeasurement(): void {
    if (!this.#measurement) return;
    this.#poller.context.clock.cancel(this.#measurement.timer);
    this.#measurement.lag.isBeingMeasured = false;
    this.#measurement = undefined;
  }

  #probe(): void {
    const { work, namespaces, context } = this.#poller;
    const query = probedQueryOf(work);
    if (!query) return;
    this.#probesLeft--;
    this.#probing = context.runner.probe(query, namespaces, (result) => {
      this.#probing = undefined;
      this.#endMeasurement();
      this.#learn(query.origin, result);
      this.#measure();
      this.#poller.replan();
    });
  }

  #learn(origin: string, result: Result<Sighting | undefined>): void {
    const { phases, clock } = this.#poller.context;
    const sighting = result.ok ? result.value : undefined;
    const scrapes = sighting && sighting.scrapes.length <= MAX_PHASES ? sighting.scrapes : [];
    const before = this.#phases;
    const found = new Set<Phase>();
    for (const scrape of scrapes) {
      if (!sighting || !isPlausible(scrape, sighting)) continue;
      const phase = before.find((one) => one.has(scrape, JITTER_MS)) ?? phases.of(origin, scrape);
      phase.see(scrape, sighting, result);
      found.add(phase);
    }
    this.#phases = [...found];
    this.#probedAt = clock.now();
    phases.move(before, this.#phases);

    const lost = before.filter((phase) => !found.has(phase));
    if (sighting) for (const phase of lost) phase.lostAt = this.#probedAt;
    this.#moves = Math.min(Math.max(0, this.#moves + (lost.length > 0 ? 1 : -1 / 3)), 2 * RESTLESS);
    this.#planCheck(before, scrapes);
  }

  #planCheck(before: readonly Phase[], scrapes: readonly Scrape[]): void {
    const hasNone = this.#phases.length === 0;
    // A new target shows its period at its second scrape, and one that was lost may soon be replaced.
    const isNew = scrapes.some(({ periodMs }) => periodMs === 0);
    const isLost = hasNone && (before.length > 0 || this.#backoff > 0);
    this.#backoff = isNew || isLost ? Math.min(2 * (this.#backoff || 1), 2 * POLLS_PER_CHECK) : 0;
    if (this.#backoff > 0) this.#pollsUntilCheck = this.#backoff;
    else if (hasNone) this.#pollsUntilCheck = 2 * POLLS_PER_CHECK;
    // Queries that began together first check after 10 to 30 polls, and so at different times from then on.
    else this.#pollsUntilCheck = POLLS_PER_CHECK * (before.length === 0 ? 0.5 + this.#turn : 1);
  }
}

/** Polls at 0.5 s and 15.5 s both hold the scrape of 0 s, and `tookMs` is that of the first for both. */
function newestScrape(
  phases: readonly Phase[],
  { askedAt, latencyMs }: Result<unknown>,
  before: Result<unknown> | undefined,
): ScrapeAge | undefined {
  let newest: ScrapeAge | undefined;
  for (const phase of phases) {
    // A timer may fire a little early.
    const ageMs = askedAt - latestOf(phase, askedAt - (phase.lag.pollAfterMs ?? 0) + JITTER_MS / 2);
    if (ageMs < (newest?.ageMs ?? Infinity))
      newest = { ageMs, periodMs: phase.periodMs, tookMs: ageMs + latencyMs };
  }
  if (!newest || !before?.scrape) return newest;
  const isSame = askedAt - newest.ageMs < before.askedAt - before.scrape.ageMs + JITTER_MS;
  return isSame ? { ...newest, tookMs: before.scrape.tookMs } : newest;
}

/** The server is a tenant's choice, and absurd times would upset the schedule's arithmetic. */
function isPlausible({ atMs, periodMs }: Scrape, sighting: Sighting): boolean {
  const isPeriod = periodMs % 1000 === 0 && periodMs >= SHORTEST_TIMED_INTERVAL_MS && periodMs <= LONGEST_MS;
  return isPeriod && Math.abs(sighting.atMs - atMs) <= LONGEST_MS && Math.abs(atMs) < 2 ** 45;
}
