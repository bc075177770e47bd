import { timedOut } from "../../net/deadline.ts";
import { connectionFailure } from "../../net/exchange.ts";
import type { Table } from "./table.ts";

/** For each database and login. */
export const MAX_SESSIONS = 16;
/** Quick queries take turns on one session. When one has waited this long, another is opened. */
export const PATIENCE_MS = 250;
export const SPARE_KEPT_MS = 120_000;

/** One connection to a database, which runs one query at a time. */
export interface Session {
  readonly alive: boolean;
  /** Runs it read-only, and then undoes its settings and locks, or dies. Rejects with a `SourceError`. */
  query(text: string): Promise<Table>;
  /** Also stops a query that still runs. Never rejects. */
  end(): Promise<void>;
}

interface Waiter {
  resolve(session: Session): void;
  reject(error: Error): void;
}

/** As few sessions as keep every query from waiting. */
export class SessionPool {
  readonly #peer: string;
  readonly #open: () => Promise<Session>;
  /** Longest idle first. */
  readonly #idle: { session: Session; since: number }[] = [];
  readonly #busy = new Set<Session>();
  readonly #waiting = new Set<Waiter>();
  readonly #ending = new Set<Promise<void>>();
  #growing = false;
  #closed = false;

  private constructor(peer: string, open: () => Promise<Session>) {
    this.#peer = peer;
    this.#open = open;
  }

  static async open(peer: string, open: () => Promise<Session>): Promise<SessionPool> {
    const pool = new SessionPool(peer, open);
    pool.#release(await open());
    return pool;
  }

  async query(text: string, signal: AbortSignal): Promise<Table> {
    const session = await this.#acquire(signal);
    const abandon = (): void => this.#end(session);
    signal.addEventListener("abort", abandon, { once: true });
    try {
      const table = await session.query(text);
      // A statement such as PREPARE or LOAD outlasts a rollback, and gives no number anyway.
      if (table.columns === 0) abandon();
      return table;
    } finally {
      signal.removeEventListener("abort", abandon);
      if (this.#busy.has(session)) this.#release(session);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const session of [...this.#busy, ...this.#idle.splice(0).map(({ session }) => session)]) {
      this.#end(session);
    }
    await Promise.all(this.#ending);
  }

  #acquire(signal: AbortSignal): Promise<Session> {
    if (signal.aborted) return Promise.reject(timedOut(this.#peer));
    for (let spare; (spare = this.#idle.pop()?.session);) {
      if (!spare.alive) continue;
      this.#busy.add(spare);
      return Promise.resolve(spare);
    }
    return new Promise((resolve, reject) => {
      const waiter = { resolve, reject };
      this.#waiting.add(waiter);
      signal.addEventListener("abort", () => this.#waiting.delete(waiter) && reject(timedOut(this.#peer)));
      void this.#grow();
    });
  }

  #release(session: Session): void {
    if (this.#closed || !session.alive) return this.#end(session);
    const [waiter] = this.#waiting;
    if (waiter) {
      this.#waiting.delete(waiter);
      this.#busy.add(session);
      return waiter.resolve(session);
    }
    const now = performance.now();
    this.#busy.delete(session);
    while (this.#idle[0] && now - this.#idle[0].since > SPARE_KEPT_MS) {
      this.#end(this.#idle[0].session);
      this.#idle.shift();
    }
    this.#idle.push({ session, since: now });
  }

  #end(session: Session): void {
    this.#busy.delete(session);
    const ending = session.end().finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }

  async #grow(): Promise<void> {
    if (this.#growing) return;
    this.#growing = true;
    while (this.#waiting.size > 0 && !this.#closed) {
      if (this.#busy.size > 0) {
        const last = [...this.#waiting].at(-1) as Waiter;
        await new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
        if (!this.#waiting.has(last) || this.#busy.size >= MAX_SESSIONS || this.#closed) continue;
      }
      await this.#open().then(
        (session) => {
          if (!session.alive) this.#failWaiting(connectionFailure({ code: "ECONNRESET" }, this.#peer));
          this.#release(session);
        },
        (error: Error) => this.#failWaiting(error),
      );
    }
    this.#growing = false;
  }

  /** A server that takes no more connections can still answer on those that it has. */
  #failWaiting(error: Error): void {
    if (this.#busy.size > 0) return;
    for (const waiter of this.#waiting) waiter.reject(error);
    this.#waiting.clear();
  }
}
