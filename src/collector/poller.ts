import { failureOf, type Failure, type Result } from "../model/result.ts";
import type { Clock, Timer } from "../model/time.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { attempt, type Attempt } from "./attempt.ts";
import { QUICK_MS, type Origin, type Ticket } from "./origin.ts";
import type { Query } from "./query.ts";
import type { Rhythm } from "./rhythm.ts";
import { GRID_MS, nextReminder, nextRun, runAfter } from "./schedule.ts";
import type { PollNeed, Due, LastRun } from "./schedule.ts";
import { ALONE, type Sharing } from "./sharing.ts";
import type { Subscriber } from "./subscriber.ts";

/** Another replica has this long, beyond the query's own timeout, to give a result. */
const PEER_PATIENCE_MS = 2000;
/** While a query fails on a follower too, the leader has it tried there after one failure in this many. */
const FAILURES_PER_OPINION = 4;
const GIVEN_UP = new Error("the query was given up");

export interface PollerContext {
  readonly clock: Clock;
  readonly rhythm: Rhythm;
  readonly metrics: Metrics;
  sharing: Sharing;
  report(error: unknown): void;
  release(poller: Poller<unknown>): void;
}

type State<T> =
  | { phase: "resting"; until: number }
  /** A follower waits for the leader's result, or the leader holds back a `failure` until a follower has tried. */
  | { phase: "asking"; since: number; failure?: Result<T> }
  | { phase: "waiting"; enteredAt: number; aimed: boolean }
  | { phase: "running"; enteredAt: number; aimed: boolean; startedAt: number; attempt: Attempt<T> }
  | { phase: "stopped" };

/** One distinct query. It rests until it is due, and then waits for a slot and runs, or asks another replica. */
export class Poller<T> implements Ticket {
  /** The digest of the query's key. */
  readonly id: string;
  query: Query<T>;
  readonly origin: Origin;
  readonly context: PollerContext;
  readonly subscribers = new Set<Subscriber<T>>();
  result: Result<T> | undefined;
  /** Whether another replica got that result. */
  isSecondHand = false;
  #state: State<T> = { phase: "resting", until: Infinity };
  #timer: Timer | undefined;
  #last: LastRun | undefined;
  /** There must be a run that started at this time or later, whatever the schedule says. */
  #wantedSince = -Infinity;
  #isQuick = false;
  /** This replica's own, in a row. */
  #failures = 0;

  constructor(id: string, query: Query<T>, origin: Origin, context: PollerContext) {
    this.id = id;
    this.query = query;
    this.origin = origin;
    this.context = context;
  }

  get #sharing(): Sharing {
    return this.query.local ? ALONE : this.context.sharing;
  }

  get #collects(): boolean {
    return this.#sharing.role === "collecting";
  }

  subscribe(subscriber: Subscriber<T>): void {
    this.subscribers.add(subscriber);
    // The leader gets the same subscriber, and runs the query for it.
    if (this.#collects) this.refresh(this.context.clock.now());
    else this.reconsider(subscriber);
  }

  unsubscribe(subscriber: Subscriber<T>): void {
    if (!this.subscribers.delete(subscriber) || this.subscribers.size > 0) return;
    this.stop();
    this.context.release(this);
  }

  stop(): void {
    this.#become({ phase: "stopped" });
  }

  refresh(since: number): void {
    this.#wantedSince = Math.max(this.#wantedSince, Math.min(since, this.context.clock.now()));
    const state = this.#state;
    const askedTooLittle = state.phase === "asking" && !state.failure && state.since < since;
    if (state.phase === "resting" || askedTooLittle) this.#plan();
  }

  /** Only ever brings the timer forward, so a read costs the same however many subscribe. */
  reconsider(need: PollNeed): void {
    if (this.#state.phase !== "resting") return;
    if (!this.#last) return this.#plan();
    const { at } = this.#due(this.#last, [need]);
    if (at < this.#state.until) this.#restUntil(at);
  }

  /** The role or the peers have changed, so a question may have been lost. */
  regroup(): void {
    const state = this.#state;
    if (state.phase === "asking" && state.failure) this.#ask(state.since, state.failure);
    else if (state.phase === "asking" || state.phase === "resting") this.#plan();
  }

  /** Runs it on this replica, whoever collects. */
  runHere(): void {
    if (this.#state.phase === "resting" || this.#state.phase === "asking") this.#enter(false);
  }

  /** Gives whether another replica's result was of use. */
  accept(result: Result<T>): boolean {
    const { phase } = this.#state;
    const isUnwantedFailure = this.#collects && !result.ok && phase !== "asking";
    if (phase === "stopped" || isUnwantedFailure || result.askedAt <= (this.#last?.startedAt ?? -Infinity))
      return false;
    if (phase !== "running") this.#become({ phase: "resting", until: Infinity });
    this.#take(result, { isSecondHand: true, aimed: false });
    return true;
  }

  /** The replica that was asked gives no result. */
  goAhead(): void {
    if (this.#state.phase !== "asking") return;
    const { failure } = this.#state;
    if (failure) this.#conclude(failure, false);
    else this.#enter(false);
  }

  start(): void {
    if (this.#state.phase !== "waiting") return;
    const { enteredAt, aimed } = this.#state;
    const startedAt = this.context.clock.now();
    const run = attempt(this.query, this.context.clock, () => {
      const granted = this.origin.takeRetry();
      if (granted) this.context.metrics.queryRetries.inc();
      return granted;
    });
    const state: State<T> = { phase: "running", enteredAt, aimed, startedAt, attempt: run };
    this.#state = state;
    const end = (outcome: { ok: true; value: T } | { ok: false; error: Failure }): void => {
      if (this.#state !== state) return;
      const latencyMs = this.context.clock.now() - startedAt;
      this.#finish({ ...outcome, askedAt: startedAt, latencyMs, waitedMs: startedAt - enteredAt }, aimed);
    };
    run.outcome.then(
      (value) => end({ ok: true, value }),
      (error: unknown) =>
        end({ ok: false, error: failureOf(error instanceof Error ? error : new Error(String(error))) }),
    );
  }

  cutShort(): void {
    this.#isQuick = false;
    this.#enter(this.#state.phase === "running" && this.#state.aimed);
  }

  #plan(): void {
    const last = this.#last;
    const now = this.context.clock.now();
    const isWanted = !last || last.startedAt < this.#wantedSince;
    const due = isWanted ? { at: now, aimed: false } : this.#due(last, this.subscribers);
    if (due.at > now + GRID_MS) return this.#restUntil(due.at);
    if (this.#collects) return this.#enter(due.aimed);
    // Any result will do that is not the last one again, and not from before a known change.
    const newer = !last ? -Infinity : last.changesAt === due.at ? now : Math.min(now, last.endedAt + GRID_MS);
    this.#ask(Math.max(this.#wantedSince, newer));
  }

  #due(last: LastRun, needs: Iterable<PollNeed>): Due {
    return this.#collects ? nextRun(last, needs, this.context.clock.now()) : nextReminder(last, needs);
  }

  #restUntil(until: number): void {
    this.#become({ phase: "resting", until });
    this.#after(Math.ceil(Math.floor(until / GRID_MS) * GRID_MS - this.context.clock.now()) + 1, () =>
      this.#plan(),
    );
  }

  #ask(since: number, failure?: Result<T>): void {
    this.#become({ phase: "asking", since, failure });
    // Second opinions are for the leader. A follower's failure starts no fallback.
    const mayAsk = !failure || this.#collects;
    if (!mayAsk || !this.#sharing.ask(this.id, since)) return this.goAhead();
    this.#after(this.query.timeoutMs + PEER_PATIENCE_MS, () => this.goAhead());
  }

  #enter(aimed: boolean): void {
    this.#become({ phase: "waiting", enteredAt: this.context.clock.now(), aimed });
    const namespaces = Array.from(this.subscribers, ({ interest }) => interest.namespace);
    this.origin.enter(this, namespaces, this.#isQuick);
  }

  #finish(result: Result<T>, aimed: boolean): void {
    const { metrics } = this.context;
    metrics.queries.inc({ result: result.ok ? "success" : "failure" });
    metrics.queryDuration.observe(result.latencyMs / 1000);
    this.#isQuick = result.latencyMs <= QUICK_MS;
    this.#failures = result.ok ? 0 : this.#failures + 1;
    // The run is over, so there is nothing to cancel.
    this.#state = { phase: "resting", until: Infinity };
    this.origin.leave(this);
    if (result.askedAt < (this.#last?.startedAt ?? -Infinity)) this.#plan();
    else if (!result.ok && this.#needsSecondOpinion()) this.#ask(result.askedAt, result);
    else this.#conclude(result, aimed);
  }

  /** The fault may be this replica's alone, as when its node is cut off from the source. */
  #needsSecondOpinion(): boolean {
    if (this.#failures >= 2 && (this.result?.ok || this.#failures % FAILURES_PER_OPINION === 2)) return true;
    return [...this.subscribers].some(({ interest }) => interest.nextFailureMatters?.());
  }

  #conclude(result: Result<T>, aimed: boolean): void {
    this.#become({ phase: "resting", until: Infinity });
    this.#sharing.announce(this.id, result);
    this.#take(result, { isSecondHand: false, aimed });
  }

  #take(result: Result<T>, { isSecondHand, aimed }: { isSecondHand: boolean; aimed: boolean }): void {
    const changesInMs = result.ok ? this.query.changesInMs?.(result.value) : undefined;
    this.#last = runAfter(this.#last, result, { aimed, changesInMs, chance: this.context.clock.random() });
    this.result = result;
    this.isSecondHand = isSecondHand;
    for (const { interest } of this.subscribers) {
      try {
        interest.onResult(result);
      } catch (error) {
        this.context.report(error);
      }
    }
    if (this.#state.phase === "resting") this.#plan();
  }

  /** Ends whatever the state before held: a timer, a place in the queue, a run. */
  #become(next: State<T>): void {
    const state = this.#state;
    this.#state = next;
    this.context.clock.cancel(this.#timer);
    if (state.phase === "running") state.attempt.cancel(GIVEN_UP);
    if (state.phase === "running" || state.phase === "waiting") this.origin.leave(this);
  }

  #after(delayMs: number, act: () => void): void {
    this.#timer = this.context.clock.after(Math.max(1, delayMs), act);
  }
}
