import type { Result } from "../model/result.ts";
import type { Poller, Subscribed } from "./poller.ts";
import type { Interest, Subscription } from "./query.ts";
import { SCATTER_MS } from "./rhythm.ts";
import { Round } from "./round.ts";
import { earliestReadAfter } from "./schedule.ts";

/** Reads closer together than this belong to one visit, such as an HPA's sync and its retry. */
const ONE_VISIT_MS = 500;
/** A follower takes up to this long to find that the leader is gone, and its values must outlast that. */
const TAKEOVER_MS = 4000;

/** One interest in a query, and the reads that it has had. */
export class Subscriber<T> implements Subscription<T>, Subscribed<T> {
  /** The same on every replica. */
  readonly id: string;
  readonly interest: Interest<T>;
  intervalMs: number;
  earliestReadAt: number | undefined;
  readonly #poller: Poller<T>;
  #readAt: number | undefined;
  #gapMs = Infinity;

  constructor(poller: Poller<T>, interest: Interest<T>) {
    this.#poller = poller;
    this.id = `${interest.namespace}/${interest.id ?? ""}`;
    this.interest = interest;
    this.intervalMs = interest.intervalMs;
  }

  get result(): Result<T> | undefined {
    return this.#poller.result;
  }

  get nextReadAt(): number | undefined {
    const { beat } = this.#poller.context.rhythm;
    if (this.#readAt === undefined || beat?.periodMs === undefined) return undefined;
    const at = this.#readAt + beat.roundMs;
    return this.#poller.context.clock.now() > at + SCATTER_MS ? undefined : at;
  }

  isFresh(askedAt: number, now: number): boolean {
    const graceMs = this.#poller.isSecondHand ? TAKEOVER_MS : 0;
    const { work } = this.#poller;
    // A value waits for the rest of its round, so beside a query that hangs it is one timeout old on arrival.
    const timeoutsMs = work.timeoutMs * (work instanceof Round ? 2 : 1);
    return now - askedAt < 2 * this.intervalMs + timeoutsMs + graceMs;
  }

  refresh(since = this.#poller.context.clock.now()): void {
    this.#poller.refresh(since);
  }

  noteRead(at: number): void {
    const { rhythm, sharing } = this.#poller.context;
    if (sharing.role === "following") {
      // A follower sees only some of the reads, so the leader keeps the time for both.
      this.#readAt = this.earliestReadAt = undefined;
      return sharing.noteRead(this.#poller.id, this.id, at);
    }
    const gapMs = at - (this.#readAt ?? -Infinity);
    if (gapMs < ONE_VISIT_MS) return;
    if (this.#readAt !== undefined) rhythm.record(gapMs, at);
    [this.#readAt, this.#gapMs] = [at, gapMs];
    this.aim();
  }

  /** Has a query timed for the next read, if the reads are regular. */
  aim(): void {
    if (this.#readAt === undefined) return;
    const periodMs = this.interest.followsReads ? this.#poller.context.rhythm.beat?.periodMs : undefined;
    this.earliestReadAt = periodMs && earliestReadAfter(this.#readAt, this.#gapMs, periodMs);
    if (periodMs) this.#poller.reconsider(this);
  }

  setInterval(intervalMs: number): void {
    if (intervalMs === this.intervalMs) return;
    this.intervalMs = intervalMs;
    this.#poller.reconsider(this);
  }

  close(): void {
    this.#poller.unsubscribe(this);
  }
}
