import type { Result } from "../model/result.ts";
import type { Clock, Timer } from "../model/time.ts";
import { QUICK_MS } from "./origin.ts";
import type { Phases } from "./phase.ts";
import type { Interest, Query } from "./query.ts";
import type { Rhythm } from "./rhythm.ts";
import { hasFailed, isEmpty, queriesOf, type Work } from "./round.ts";
import type { Cancellable, Runner } from "./runner.ts";
import { GRID_MS, nextReminder, nextRun, runAfter, SHORTEST_TIMED_INTERVAL_MS } from "./schedule.ts";
import type { Due, LastRun, PollNeed } from "./schedule.ts";
import { ScrapeWatch } from "./scrape-watch.ts";
import { ALONE, type Sharing } from "./sharing.ts";

/** Another replica has this long, beyond the query's own timeout, to give a result. */
const PEER_PATIENCE_MS = 2000;
/** While a query fails on a follower too, the leader has it tried there after one failure in this many. */
const FAILURES_PER_OPINION = 4;

export interface PollerContext {
  readonly clock: Clock;
  readonly runner: Runner;
  readonly phases: Phases;
  readonly rhythm: Rhythm;
  sharing: Sharing;
  report(error: unknown): void;
  release(poller: Poller<unknown>): void;
}

/** A subscriber, as its poller and the collector see it. */
export interface Subscribed<T> extends PollNeed {
  readonly id: string;
  readonly interest: Interest<T>;
  noteRead(at: number): void;
  aim(): void;
}

type State<T> =
  | { kind: "resting"; until: number }
  /** A follower waits for a result of the leader's that began at `since` or later. */
  | { kind: "awaitingLeader"; since: number }
  /** It may still wait for a slot. */
  | { kind: "running"; run: Cancellable; isForLeader: boolean }
  /** The leader holds back a failure until a follower has tried, since the fault may be the leader's alone. */
  | { kind: "awaitingOpinion"; failure: Result<T> }
  | { kind: "stopped" };

/** One distinct query, or round. It rests until it is due, and then runs, or asks the leader. */
export class Poller<T> {
  /** The digest of the work's key. */
  readonly id: string;
  work: Work<T>;
  readonly context: PollerContext;
  readonly subscribers = new Set<Subscribed<T>>();
  result: Result<T> | undefined;
  /** Whether another replica got that result. */
  isSecondHand = false;
  #state: State<T> = { kind: "resting", until: Infinity };
  #timer: Timer | undefined;
  #last: LastRun | undefined;
  #scrapes: ScrapeWatch | undefined;
  /** There must be a run that started at this time or later, whatever the schedule says. */
  #wantedSince = -Infinity;
  #isQuick = false;
  /** This replica's own, in a row. */
  #failures = 0;

  constructor(id: string, work: Work<T>, context: PollerContext) {
    this.id = id;
    this.work = work;
    this.context = context;
  }

  get #sharing(): Sharing {
    return this.work.local ? ALONE : this.context.sharing;
  }

  get #collects(): boolean {
    return this.#sharing.role === "collecting";
  }

  subscribe(subscriber: Subscribed<T>): void {
    this.subscribers.add(subscriber);
    // The leader gets the same subscriber, and runs the query for it.
    if (this.#collects) this.refresh(this.context.clock.now());
    else this.reconsider(subscriber);
  }

  unsubscribe(subscriber: Subscribed<T>): void {
    if (!this.subscribers.delete(subscriber) || this.subscribers.size > 0) return;
    this.stop();
    this.context.release(this);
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

  /** Only ever brings the timer forward, so a read costs the same however many subscribe. */
  reconsider(need: PollNeed): void {
    if (this.#state.kind !== "resting") return;
    if (!this.#last) return this.#plan();
    const { at } = this.#due(this.#last, [need]);
    if (at < this.#state.until) this.#restUntil(at);
  }

  /** The role or the peers have changed, so a question may have been lost. */
  regroup(): void {
    const state = this.#state;
    if (!this.#collects) this.#forgetScrapes();
    if (state.kind === "awaitingOpinion") this.#askOpinion(state.failure);
    else if (state.kind === "awaitingLeader" || state.kind === "resting") this.#plan();
  }

  /** Runs it on this follower, since the leader wants a second opinion. */
  runForLeader(): void {
    if (this.#state.kind === "resting" || this.#state.kind === "awaitingLeader") this.#run();
    if (this.#state.kind === "running") this.#state.isForLeader = true;
  }

  /** Gives whether another replica's result was of use. */
  accept(result: Result<T>): boolean {
    const { kind } = this.#state;
    const isUnwanted = this.#collects && kind !== "awaitingOpinion" && hasFailed(this.work, result);
    if (kind === "stopped" || isUnwanted || result.askedAt <= (this.#last?.startedAt ?? -Infinity))
      return false;
    if (kind !== "running") this.#become({ kind: "resting", until: Infinity });
    this.#take(result, true);
    return true;
  }

  /** The replica that was asked gives no result. */
  goAhead(): void {
    if (this.#state.kind === "awaitingOpinion") this.#conclude(this.#state.failure, this.#sharing.leads);
    else if (this.#state.kind === "awaitingLeader") this.#run();
  }

  #plan(): void {
    const last = this.#last;
    const now = this.context.clock.now();
    const due = last && last.startedAt >= this.#wantedSince ? this.#due(last, this.subscribers) : undefined;
    if (due && due.at > now + GRID_MS) return this.#restUntil(due.at);
    if (this.#collects) return this.#run(due);
    // Any result will do that is not the last one again, and not from before a known change.
    const newer = last && (last.changesAt === due?.at ? now : Math.min(now, last.endedAt + GRID_MS));
    const since = Math.max(this.#wantedSince, newer ?? -Infinity);
    this.#become({ kind: "awaitingLeader", since });
    this.#askPeer(since);
  }

  #due(last: LastRun, needs: Iterable<PollNeed>): Due {
    if (!this.#collects) return nextReminder(last, needs);
    return nextRun(last, needs, this.#scrapes?.arrivals(last.expectedMs) ?? [], this.context.clock.now());
  }

  #restUntil(until: number): void {
    this.#become({ kind: "resting", until });
    const delayMs = Math.ceil(Math.floor(until / GRID_MS) * GRID_MS - this.context.clock.now()) + 1;
    this.#timer = this.context.clock.after(Math.max(1, delayMs), () => this.#plan());
  }

  #askOpinion(failure: Result<T>): void {
    this.#become({ kind: "awaitingOpinion", failure });
    if (this.#sharing.leads) this.#askPeer(failure.askedAt);
    else this.goAhead();
  }

  #askPeer(since: number): void {
    if (!this.#sharing.ask(this.id, since)) return this.goAhead();
    this.#timer = this.context.clock.after(this.work.timeoutMs + PEER_PATIENCE_MS, () => this.goAhead());
  }

  #run(due?: Due): void {
    const subscribers = [...this.subscribers];
    const run = this.context.runner.start(this.work, {
      namespaces: this.#namespaces(),
      isQuick: this.#isQuick,
      previous: this.result?.ok ? this.result.value : undefined,
      thorough: subscribers.some(({ interest }) => interest.thorough),
      onEnd: (result) => this.#finish(result, due),
    });
    this.#become({ kind: "running", run, isForLeader: false });
    const isTimed = subscribers.every(({ intervalMs }) => intervalMs >= SHORTEST_TIMED_INTERVAL_MS);
    if (!isTimed) this.#forgetScrapes();
    else if (due && !this.#last?.failed) (this.#scrapes ??= this.#watchScrapes())?.onPoll(due);
  }

  #finish(result: Result<T>, due: Due | undefined): void {
    const failed = hasFailed(this.work, result);
    const isForLeader = this.#state.kind === "running" && this.#state.isForLeader;
    this.#isQuick = result.latencyMs <= QUICK_MS;
    this.#failures = failed ? this.#failures + 1 : 0;
    this.#state = { kind: "resting", until: Infinity };
    if (result.askedAt < (this.#last?.startedAt ?? -Infinity)) return this.#plan();
    if (failed && this.#sharing.leads && this.#needsOpinion()) return this.#askOpinion(result);
    if (!failed && isEmpty(this.work, this.result) && !isEmpty(this.work, result))
      this.#scrapes?.onDataAgain();
    const scrape = failed ? undefined : this.#scrapes?.scrapeIn(result, this.result);
    this.#conclude(scrape ? { ...result, scrape } : result, this.#sharing.leads || isForLeader, due);
  }

  #needsOpinion(): boolean {
    const wasWell = this.#last?.failed === false;
    if (wasWell || this.#failures % FAILURES_PER_OPINION === 1) return true;
    return [...this.subscribers].some(({ interest }) => interest.nextFailureMatters?.());
  }

  #conclude(own: Result<T>, isConfirmed: boolean, due?: Due): void {
    const result = isConfirmed || !hasFailed(this.work, own) ? own : { ...own, unconfirmed: true };
    this.#become({ kind: "resting", until: Infinity });
    this.#sharing.announce(this.id, result);
    this.#take(result, false, due);
  }

  #take(result: Result<T>, isSecondHand: boolean, due?: Due): void {
    const changesInMs = result.ok ? this.work.changesInMs?.(result.value) : undefined;
    const how = {
      due,
      failed: hasFailed(this.work, result),
      changesInMs,
      chance: this.context.clock.random(),
    };
    this.#last = runAfter(this.#last, result, how);
    this.result = result;
    this.isSecondHand = isSecondHand;
    for (const { interest } of this.subscribers) {
      try {
        interest.onResult(result);
      } catch (error) {
        this.context.report(error);
      }
    }
    if (this.#state.kind === "resting") this.#plan();
  }

  /** A round follows the scrapes of its first query that has any. */
  #watchScrapes(): ScrapeWatch | undefined {
    const { clock, phases, runner } = this.context;
    const probed = (): Query<unknown> | undefined => queriesOf(this.work).find(({ probe }) => probe);
    const origin = probed()?.origin;
    if (origin === undefined) return undefined;
    return new ScrapeWatch({
      origin,
      clock,
      phases,
      probe: (onEnd) => runner.probe(probed() as Query<unknown>, this.#namespaces(), onEnd),
      onNews: () => this.#state.kind === "resting" && this.#plan(),
    });
  }

  #forgetScrapes(): void {
    this.#scrapes?.close();
    this.#scrapes = undefined;
  }

  #namespaces(): string[] {
    return Array.from(this.subscribers, ({ interest }) => interest.namespace);
  }

  /** Ends whatever the state before held: a timer or a run. */
  #become(next: State<T>): void {
    const state = this.#state;
    this.#state = next;
    this.context.clock.cancel(this.#timer);
    if (state.kind === "running") state.run.cancel();
  }
}
