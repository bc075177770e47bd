import type { Result } from "../model/result.ts";
import type { Sighting } from "../model/scrape.ts";

export interface RunContext<T> {
  /** The value before, from whichever replica got it. Undefined after a failure. */
  previous: T | undefined;
  /** Whether any subscriber asks for that. */
  thorough: boolean;
  /** Set on the retry. */
  firstError?: Error;
}

export interface Query<T> {
  /** Queries with equal keys give equal results on any replica, and are run once for all their subscribers. */
  readonly key: string;
  /** One with an equal key and another revision takes its place, as when a token is renewed. */
  readonly revision?: string;
  /** Concurrency and retries are rationed per origin. */
  readonly origin: string;
  /** Covers the retry too. */
  readonly timeoutMs: number;
  /** Each replica runs it for itself, and its result, which may be a secret, never leaves the process. */
  readonly local?: boolean;
  /** One attempt. An error with `mayPass: true` may draw a second one. */
  run(signal: AbortSignal, context: RunContext<T>): Promise<T>;
  /** For a value that is known to change at a certain time. */
  changesInMs?(value: T): number | undefined;
  /** Asks when the query's data was last scraped, so that polls can follow the scrapes. It is called rarely. */
  readonly probe?: ((signal: AbortSignal) => Promise<Sighting | undefined>) | undefined;
  /** Whether the value stands for no data. Data that comes after none may be from a new target, so it draws a probe. */
  isEmpty?(value: T): boolean;
}

export interface Interest<T> {
  /** The time from one poll to the next. */
  intervalMs: number;
  /** Whether queries are also timed to `Subscription.noteRead`. */
  followsReads: boolean;
  /** Whose query it is. Namespaces take turns at an origin's slots. */
  namespace: string;
  /**
   * Tells this subscriber from others of the same query and namespace, alike on every replica: an object's name, say.
   * Without it, the leader cannot tell whose read went to a follower.
   */
  readonly id?: string;
  /** Whether a doubtful result is worth further requests now. */
  readonly thorough?: boolean;
  /** Whether one more failure would start a fallback. */
  nextFailureMatters?(): boolean;
  onResult(result: Result<T>): void;
}

export interface Subscription<T> {
  /** The latest result, which may be from before this subscription, and of any age: see `isFresh`. */
  readonly result: Result<T> | undefined;
  /** Whether a value asked for at that time may still be served. */
  isFresh(askedAt: number, now: number): boolean;
  /** Makes sure that there is a query that started at `since` or later. */
  refresh(since?: number): void;
  /** Notes a read by the reader whose rhythm is to be followed. */
  noteRead(now: number): void;
  /** When that reader is next expected, if its reads are regular. */
  readonly nextReadAt?: number | undefined;
  setInterval(intervalMs: number): void;
  close(): void;
}

export class QueryTimeout extends Error {
  readonly kind = "timeout";

  constructor(timeoutMs: number) {
    super(`no answer within ${timeoutMs / 1000} s`);
  }
}
