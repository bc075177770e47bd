import { createHash } from "node:crypto";
import type { Clock } from "../model/time.ts";
import { systemClock } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { Poller, type PollerContext } from "./poller.ts";
import type { Interest, Query, Subscription } from "./query.ts";
import { Rhythm } from "./rhythm.ts";
import { Round, type RoundValue, type Work } from "./round.ts";
import { Phases } from "./scrapes/phase.ts";
import { ALONE, type Sharing } from "./sharing.ts";
import { Runner } from "./slots/runner.ts";
import { Subscriber } from "./subscriber.ts";

export interface CollectorOptions {
  log: Logger;
  clock?: Clock;
  metrics: Metrics;
  concurrencyPerOrigin: number;
}

/** A query as another replica may use it. */
export type SharedPoller = Pick<
  Poller<unknown>,
  "result" | "refresh" | "giveOpinion" | "accept" | "stopWaiting"
>;

/** Runs keyed queries for their subscribers, so that each value is fresh when it is read. */
export class Collector {
  readonly #context: PollerContext;
  readonly #pollers = new Map<string, Poller<unknown>>();
  #isStopped = false;

  constructor({ log, clock = systemClock, metrics, concurrencyPerOrigin }: CollectorOptions) {
    this.#context = {
      clock,
      rhythm: new Rhythm(() => this.#expectReads()),
      runner: new Runner(clock, metrics, concurrencyPerOrigin),
      phases: new Phases(),
      sharing: ALONE,
      report: (error) => log.error({ cause: messageOf(error) }, "could not deliver a result"),
      onUnused: (id) => this.#pollers.delete(id),
    };
  }

  /** The HPA round: the median time between two reads of one value, once a gap has been seen. */
  get roundMs(): number | undefined {
    const { sharing, rhythm } = this.#context;
    return sharing.role === "following" ? sharing.roundMs : (rhythm.beat?.hpaRoundMs ?? sharing.roundMs);
  }

  load(): { queries: number; running: number; waiting: number } {
    return { queries: this.#pollers.size, ...this.#context.runner.load() };
  }

  /** The query runs at once, here or on the leader. Results never arrive before this call returns. */
  subscribe<T>(query: Query<T>, interest: Interest<T>): Subscription<T> {
    return this.#subscribe(query, interest);
  }

  /** The queries run together, and apart from any other subscription to one of them. */
  subscribeToRound<T>(
    queries: readonly Query<T>[],
    interest: Interest<RoundValue<T>>,
  ): Subscription<RoundValue<T>> {
    return this.#subscribe<RoundValue<T>>(new Round<unknown>(queries), interest);
  }

  /** Gives up every run. No query starts after this, and no result arrives. */
  stop(): void {
    this.#isStopped = true;
    for (const poller of this.#pollers.values()) poller.stop();
  }

  /** To be called again whenever the role changes or a peer leaves. */
  share(sharing: Sharing): void {
    this.#context.sharing = sharing;
    for (const poller of this.#pollers.values()) poller.onPeersChanged();
  }

  /** The digest of each query that has a result and is not local, and when that result was asked for. */
  *sharedResults(): Iterable<[query: string, askedAt: number]> {
    for (const { id, work, result } of this.#pollers.values())
      if (result && !work.local) yield [id, result.askedAt];
  }

  /** The query with this digest, unless it is unknown here or local. */
  shared(query: string): SharedPoller | undefined {
    const poller = this.#pollers.get(query);
    return poller?.work.local ? undefined : poller;
  }

  /** A read that went to a follower. */
  noteRead(query: string, subscriber: string, at: number): void {
    for (const candidate of this.#pollers.get(query)?.subscribers ?? [])
      if (candidate.id === subscriber) candidate.noteRead(at);
  }

  #expectReads(): void {
    for (const { subscribers } of this.#pollers.values())
      for (const subscriber of subscribers) subscriber.expectRead();
  }

  #subscribe<T>(work: Work<T>, interest: Interest<T>): Subscription<T> {
    const id = createHash("sha256").update(work.key).digest().toString("base64url", 0, 18);
    const poller = (this.#pollers.get(id) as Poller<T> | undefined) ?? this.#open(id, work);
    const subscriber = new Subscriber(poller, interest);
    poller.subscribe(subscriber, work);
    return subscriber;
  }

  #open<T>(id: string, work: Work<T>): Poller<T> {
    const poller = new Poller(id, work, this.#context);
    this.#pollers.set(id, poller);
    if (this.#isStopped) poller.stop();
    return poller;
  }
}
