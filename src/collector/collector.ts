import { createHash } from "node:crypto";
import type { Clock } from "../model/time.ts";
import { systemClock } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { Poller, type PollerContext } from "./poller.ts";
import { Origin } from "./origin.ts";
import type { Interest, Query, Subscription } from "./query.ts";
import { Rhythm } from "./rhythm.ts";
import { ALONE, type Sharing } from "./sharing.ts";
import { Subscriber } from "./subscriber.ts";

export interface CollectorOptions {
  log: Logger;
  clock?: Clock;
  metrics: Metrics;
  concurrencyPerOrigin: number;
}

/** A query as another replica may use it. */
export type SharedPoller = Pick<Poller<unknown>, "result" | "refresh" | "runHere" | "accept" | "goAhead">;

/** Runs keyed queries for their subscribers, so that each value is fresh when it is read. */
export class Collector {
  readonly #concurrency: number;
  readonly #context: PollerContext;
  readonly #pollers = new Map<string, Poller<unknown>>();
  readonly #origins = new Map<string, Origin>();
  #isStopped = false;

  constructor({ log, clock = systemClock, metrics, concurrencyPerOrigin }: CollectorOptions) {
    this.#concurrency = concurrencyPerOrigin;
    this.#context = {
      clock,
      rhythm: new Rhythm(() => this.#aimAgain()),
      metrics,
      sharing: ALONE,
      report: (error) => log.error({ cause: messageOf(error) }, "could not deliver a result"),
      release: (poller) => {
        this.#pollers.delete(poller.id);
        if (--poller.origin.users === 0) this.#origins.delete(poller.query.origin);
      },
    };
  }

  /** The median time between two reads of one value, once a gap has been seen. */
  get roundMs(): number | undefined {
    const { sharing, rhythm } = this.#context;
    return sharing.role === "following" ? sharing.roundMs : (rhythm.beat?.roundMs ?? sharing.roundMs);
  }

  load(): { queries: number; running: number; waiting: number } {
    const origins = [...this.#origins.values()];
    return {
      queries: this.#pollers.size,
      running: origins.reduce((sum, origin) => sum + origin.running, 0),
      waiting: origins.reduce((sum, origin) => sum + origin.waiting, 0),
    };
  }

  /** The query runs at once, here or on the leader. Results never arrive before this call returns. */
  subscribe<T>(query: Query<T>, interest: Interest<T>): Subscription<T> {
    const id = createHash("sha256").update(query.key).digest().toString("base64url", 0, 18);
    const poller = (this.#pollers.get(id) as Poller<T> | undefined) ?? this.#open(id, query);
    if (query.revision !== poller.query.revision) poller.query = query;
    const subscriber = new Subscriber(poller, interest);
    poller.subscribe(subscriber);
    return subscriber;
  }

  /** Gives up every run. No query starts after this, and no result arrives. */
  stop(): void {
    this.#isStopped = true;
    for (const poller of this.#pollers.values()) poller.stop();
  }

  /** To be called again whenever the role changes or a peer leaves. */
  share(sharing: Sharing): void {
    this.#context.sharing = sharing;
    for (const poller of this.#pollers.values()) poller.regroup();
  }

  /** The query with this digest, unless it is unknown here or local. */
  shared(query: string): SharedPoller | undefined {
    const poller = this.#pollers.get(query);
    return poller?.query.local ? undefined : poller;
  }

  /** A read that went to a follower. */
  noteRead(query: string, subscriber: string, at: number): void {
    for (const candidate of this.#pollers.get(query)?.subscribers ?? [])
      if (candidate.id === subscriber) candidate.noteRead(at);
  }

  #aimAgain(): void {
    for (const poller of this.#pollers.values())
      for (const subscriber of poller.subscribers) subscriber.aim();
  }

  #open<T>(id: string, query: Query<T>): Poller<T> {
    const origin = this.#origins.get(query.origin) ?? new Origin(this.#concurrency, this.#context.clock);
    this.#origins.set(query.origin, origin);
    origin.users++;
    const poller = new Poller(id, query, origin, this.#context);
    this.#pollers.set(id, poller);
    if (this.#isStopped) poller.stop();
    return poller;
  }
}
