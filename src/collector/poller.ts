import type { Result } from "../model/result.ts";
import type { Clock, Timer } from "../model/time.ts";
import type { Interest } from "./query.ts";
import type { Rhythm } from "./rhythm.ts";
import { hasFailed, probedQueryOf, type Work } from "./round.ts";
import { GRID_MS, nextRun, overdue, runAfter, SHORTEST_TIMED_INTERVAL_MS } from "./schedule.ts";
import type { Due, LastRun, PollNeed } from "./schedule.ts";
import type { Phases } from "./scrapes/phase.ts";
import { ScrapeWatch } from "./scrapes/watch.ts";
import { ALONE, type Sharing } from "./sharing.ts";
import { QUICK_MS } from "./slots/origin.ts";
import type { Cancellable, Runner } from "./slots/runner.ts";

/** Another replica has this long, beyond the query's own timeout, to give a result. */
const PEER_PATIENCE_MS = 2000;
/** While a query fails on a follower too, the leader has it tried there after one failure in this many. */
const FAILURES_PER_OPINION = 4;

/** What all pollers have in common. */
export interface PollerContext {
  readonly clock: Clock;
  readonly runner: Runner;
  readonly phases: Phases;
  readonly rhythm: Rhythm;
  sharing: Sharing;
  report(error: unknown): void;
  /** Called when a poller has lost its last subscriber. */
  onUnused(id: string): void;
}

/** A subscriber, as its poller and the collector see it. */
export interface Subscribed<T> extends PollNeed {
  /** The same on every replica. */
  readonly id: string;
  readonly interest: Interest<T>;
  noteRead(at: number): void;
  /** Has a poll timed for the next read, if reads are regular. */
  expectRead(): void;
}

/**
 *     leader:    resting ─due─▶ running ─failed─▶ awaitingOpinion
 *     follower:  resting ─overdue─▶ awaitingLeader ─no answer─▶ running
 *
 * A result, from this replica or another, leads back to resting.
 */
type State<T> =
  | { kind: "resting"; until: number }
  /** It may still wait for a slot. */
  | { kind: "running"; run: Cancellable; isOpinion: boolean }
  /** The leader holds back a failure until a follower has tried, since the fault may be the leader's alone. */
  | { kind: "awaitingOpinion"; failure: Result<T> }
  /** A follower waits for a result of the leader's that began at `since` or later. */
  | { kind: "awaitingLeader"; since: number }
  | { kind: "stopped" };

const UNPLANNED = { kind: "resting", until: Infinity } as const;

/** Repeats one distinct query, or round, for all its subscribers. */
export class Poller<T> {
  /** The digest of the work's key. */
  readonly id: string;
  work: Work<T>;
  readonly context: PollerContext;
  readonly subscribers = new Set<Subscribed<T>>();
  result: Result<T> | undefined;
  /** Whether another replica got that result. */
  isSecondHand = false;
  #state: State<T> = UNPLANNED;
  #timer: Timer | undefined;
  #last: LastRun | undefined;
  #scrapes: ScrapeWatch | undefined;
  /** There must be a run that started at this time or later, whatever the schedule says. */
  #wantedSince = -Infinity;
  /** Of this replica's own runs: whether the last was quick, and how many have failed in a row. */
  #isQuick = false;
  #failures = 0;

  constructor(id: string, work: Work<T>, context: PollerContext) {
    this.id = id;
    this.work = work;
    this.context = context;
    context.runner.hold(work);
  }

  get namespaces(): string[] {
    return Array.from(this.subscribers, ({ interest }) => interest.namespace);
  }

  get #sharing(): Sharing {
    return this.work.local ? ALONE : this.context.sharing;
  }

  get #collects(): boolean {
    return this.#sharing.role === "collecting";
  }

  // What subscribers and the collector ask of it.

  /** The subscriber's `work` has this poller's key, and replaces one of another revision. */
  subscribe(subscriber: Subscribed<T>, work: Work<T>): void {
    if (work.revision !== this.work.revision) {
      this.context.runner.hold(work);
      this.context.runner.release(this.work);
      this.work = work;
    }
    this.subscribers.add(subscriber);
    // The leader gets the same subscriber, and runs the query for it.
    if (this.#collects) this.refresh(this.context.clock.now());
    else this.bringForward(subscriber);
  }

  unsubscribe(subscriber: Subscribed<T>): void {
    if (!this.subscribers.delete(subscriber) || this.subscribers.size > 0) return;
    this.stop();
    this.context.runner.release(this.work);
    this.context.onUnused(this.id);
  }

  stop(): void {
    this.#become({ kind: "stopped" });
    this.#forgetScrapes();
  }

  refresh(since: number): void {
    this.#wantedSince = Math.max(this.#wantedSince, Math.min(since, this.context.clock.now()));
    const state = this.#state;
    if (state.kind === "resting" || (state.kind === "awaitingLeader" && state.since < since)) this.#plan();
  }

  /** Something that the schedule goes by has changed. */
  replan(): void {
    if (this.#state.kind === "resting") this.#plan();
  }

  /** Replans for one subscriber alone, so that a read costs the same however many subscribe. */
  bringForward(need: PollNeed): void {
    if (this.#state.kind !== "resting") return;
    if (!this.#last) return this.#plan();
    const { at } = this.#due(this.#last, [need]);
    if (at < this.#state.until) this.#restUntil(at);
  }

  // What other replicas ask of it.

  /** A question to another replica may have been lost. */
  onPeersChanged(): void {
    const state = this.#state;
    if (!this.#collects) this.#forgetScrapes();
    if (state.kind === "awaitingOpinion") this.#askOpinion(state.failure);
    else if (state.kind === "awaitingLeader" || state.kind === "resting") this.#plan();
  }

  /** Runs it on this follower, for the leader. */
  giveOpinion(): void {
    if (this.#state.kind === "resting" || this.#state.kind === "awaitingLeader") this.#run();
    if (this.#state.kind === "running") this.#state.isOpinion = true;
  }

  /** Gives whether another replica's result was of use. */
  accept(result: Result<T>): boolean {
    const { kind } = this.#state;
    if (kind === "stopped" || (this.#last && result.askedAt <= this.#last.startedAt)) return false;
    // A replica that collects takes another's failure only if it asked for an opinion.
    if (this.#collects && kind !== "awaitingOpinion" && hasFailed(this.work, result)) return false;
    if (kind !== "running") this.#become(UNPLANNED);
    this.isSecondHand = true;
    this.#deliver(result);
    return true;
  }

  /** The replica that was asked gives no result. */
  stopWaiting(): void {
    if (this.#state.kind === "awaitingOpinion") this.#publish(this.#state.failure, this.#sharing.leads);
    else if (this.#state.kind === "awaitingLeader") this.#run();
  }

  // From one run to the next.

  #plan(): void {
    const last = this.#last;
    const now = this.context.clock.now();
    const isWanted = !last || last.startedAt < this.#wantedSince;
    const due = isWanted ? undefined : this.#due(last, [...this.subscribers]);
    if (due && due.at > now + GRID_MS) this.#restUntil(due.at);
    else if (this.#collects) this.#run(due);
    // Any result will do that is not the last one again, and not from before a known change.
    else if (due?.cause === "change") this.#askLeader(now);
    else this.#askLeader(last ? Math.min(now, last.endedAt + GRID_MS) : -Infinity);
  }

  #due(last: LastRun, needs: readonly PollNeed[]): Due {
    if (!this.#collects) return overdue(last, needs);
    return nextRun(last, needs, this.#scrapes?.pollTimes(last.expectedMs) ?? [], this.context.clock.now());
  }

  #restUntil(until: number): void {
    this.#become({ kind: "resting", until });
    const delayMs = Math.ceil(Math.floor(until / GRID_MS) * GRID_MS - this.context.clock.now()) + 1;
    this.#timer = this.context.clock.after(Math.max(1, delayMs), () => this.#plan());
  }

  #run(due?: Due): void {
    const subscribers = [...this.subscribers];
    const run = this.context.runner.start(this.work, {
      namespaces: this.namespaces,
      isQuick: this.#isQuick,
      previous: this.result?.ok ? this.result.value : undefined,
      thorough: subscribers.some(({ interest }) => interest.thorough),
      onEnd: (result) => this.#onRunEnd(result, due),
    });
    this.#become({ kind: "running", run, isOpinion: false });
    if (subscribers.some(({ intervalMs }) => intervalMs < SHORTEST_TIMED_INTERVAL_MS)) this.#forgetScrapes();
    else if (due && !this.#last?.failed && probedQueryOf(this.work))
      (this.#scrapes ??= new ScrapeWatch(this)).onPoll(due);
  }

  #onRunEnd(result: Result<T>, due: Due | undefined): void {
    const failed = hasFailed(this.work, result);
    const isOpinion = this.#state.kind === "running" && this.#state.isOpinion;
    this.#isQuick = result.latencyMs <= QUICK_MS;
    this.#failures = failed ? this.#failures + 1 : 0;
    this.#become(UNPLANNED);
    // Another replica may have sent a newer result meanwhile.
    if (this.#last && result.askedAt < this.#last.startedAt) return this.#plan();
    if (failed && this.#sharing.leads && this.#needsOpinion()) return this.#askOpinion(result);
    const scrape = failed ? undefined : this.#scrapes?.onResult(result, this.result);
    this.#publish(scrape ? { ...result, scrape } : result, this.#sharing.leads || isOpinion, due);
  }

  /** Gives this replica's own result to the other replicas, and to the subscribers. */
  #publish(own: Result<T>, isConfirmed: boolean, due?: Due): void {
    const result = isConfirmed || !hasFailed(this.work, own) ? own : { ...own, unconfirmed: true };
    this.#become(UNPLANNED);
    this.#sharing.announce(this.id, result);
    this.isSecondHand = false;
    this.#deliver(result, due);
  }

  #deliver(result: Result<T>, due?: Due): void {
    this.result = result;
    this.#last = runAfter(this.#last, result, {
      due,
      failed: hasFailed(this.work, result),
      changesInMs: result.ok ? this.work.changesInMs?.(result.value) : undefined,
      chance: this.context.clock.random(),
    });
    for (const { interest } of this.subscribers) {
      try {
        interest.onResult(result);
      } catch (error) {
        this.context.report(error);
      }
    }
    this.replan();
  }

  #needsOpinion(): boolean {
    const wasWell = this.#last?.failed === false;
    if (wasWell || this.#failures % FAILURES_PER_OPINION === 1) return true;
    return [...this.subscribers].some(({ interest }) => interest.nextFailureMatters?.());
  }

  #askOpinion(failure: Result<T>): void {
    this.#become({ kind: "awaitingOpinion", failure });
    if (this.#sharing.leads) this.#askPeer(failure.askedAt);
    else this.stopWaiting();
  }

  #askLeader(earliest: number): void {
    const since = Math.max(this.#wantedSince, earliest);
    this.#become({ kind: "awaitingLeader", since });
    this.#askPeer(since);
  }

  #askPeer(since: number): void {
    if (!this.#sharing.ask(this.id, since)) return this.stopWaiting();
    this.#timer = this.context.clock.after(this.work.timeoutMs + PEER_PATIENCE_MS, () => this.stopWaiting());
  }

  #forgetScrapes(): void {
    this.#scrapes?.close();
    this.#scrapes = undefined;
  }

  /** Ends whatever the state before held: a timer or a run. */
  #become(next: State<T>): void {
    const state = this.#state;
    this.#state = next;
    this.context.clock.cancel(this.#timer);
    if (state.kind === "running") state.run.cancel();
  }
}
