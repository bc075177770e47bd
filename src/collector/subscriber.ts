import type { Result } from "../model/result.ts";
import type { Poller, Subscribed } from "./poller.ts";
import type { Interest, Subscription } from "./query.ts";
import type { Read } from "./rhythm.ts";
import { Round } from "./round.ts";

/** Reads closer together than this count as one, such as an HPA's sync and its retry. */
const SAME_READ_MS = 500;
/** A follower takes up to this long to find that the leader is gone, and its values must outlast that. */
const TAKEOVER_MS = 4000;

/** One interest in a query, and its last read by the HPA. */
export class Subscriber<T> implements Subscription<T>, Subscribed<T> {
  readonly interest: Interest<T>;
  intervalMs: number;
  earliestReadAt: number | undefined;
  readonly #poller: Poller<T>;
  #read: Read | undefined;

  constructor(poller: Poller<T>, interest: Interest<T>) {
    this.#poller = poller;
    this.interest = interest;
    this.intervalMs = interest.intervalMs;
  }

  get id(): string {
    return `${this.interest.namespace}/${this.interest.id ?? ""}`;
  }

  get result(): Result<T> | undefined {
    return this.#poller.result;
  }

  get nextReadAt(): number | undefined {
    const { rhythm, clock } = this.#poller.context;
    return this.#read && rhythm.likelyAfter(this.#read, clock.now());
  }

  isFresh(askedAt: number, now: number): boolean {
    const { work, result, isSecondHand } = this.#poller;
    // A value waits for the rest of its round, so beside a query that hangs it is one timeout old on arrival.
    const roundMs = work instanceof Round ? (result?.latencyMs ?? 0) : 0;
    return now - askedAt < 2 * this.intervalMs + work.timeoutMs + roundMs + (isSecondHand ? TAKEOVER_MS : 0);
  }

  refresh(since = this.#poller.context.clock.now()): void {
    this.#poller.refresh(since);
  }

  noteRead(at: number): void {
    const { rhythm, sharing } = this.#poller.context;
    if (sharing.role === "following") {
      // A follower sees only some of the reads, so the leader keeps the time for both.
      this.#read = this.earliestReadAt = undefined;
      return sharing.noteRead(this.#poller.id, this.id, at);
    }
    const before = this.#read;
    const gapMs = before ? at - before.at : Infinity;
    if (gapMs < SAME_READ_MS) return;
    this.#read = { at, gapMs };
    if (before) rhythm.record(this.#read);
    this.expectRead();
  }

  expectRead(): void {
    if (!this.#read || !this.interest.followsReads) return;
    this.earliestReadAt = this.#poller.context.rhythm.earliestAfter(this.#read);
    if (this.earliestReadAt !== undefined) this.#poller.bringForward(this);
  }

  setInterval(intervalMs: number): void {
    if (intervalMs === this.intervalMs) return;
    this.intervalMs = intervalMs;
    this.#poller.bringForward(this);
  }

  close(): void {
    this.#poller.unsubscribe(this);
  }
}
