import { failureOf, type Failure, type Result } from "../../model/result.ts";
import type { Clock, Timer } from "../../model/time.ts";
import type { Origin, Ticket } from "./origin.ts";
import { QueryTimeout, type Query, type RunContext } from "../query.ts";

const GIVEN_UP = new Error("the query was given up");

type Runnable<T> = Pick<Query<T>, "run" | "timeoutMs">;

export interface RunOptions<T> extends RunContext<T> {
  /** Those of its subscribers. */
  namespaces: readonly string[];
  /** Whether it was quick last time. */
  isQuick: boolean;
  /** Asked after a failure that may pass. Without it there is no retry. */
  mayRetry?(): boolean;
  onEnd(result: Result<T>): void;
}

/** One run of a query. It waits for a slot at its origin, and then has until its deadline, with one retry at most. */
export class Run<T> implements Ticket {
  readonly #query: Runnable<T>;
  readonly #origin: Origin;
  readonly #clock: Clock;
  readonly #options: RunOptions<T>;
  #enteredAt = 0;
  #running: AbortController | undefined;
  #deadline: Timer | undefined;

  constructor(query: Runnable<T>, origin: Origin, clock: Clock, options: RunOptions<T>) {
    this.#query = query;
    this.#origin = origin;
    this.#clock = clock;
    this.#options = options;
    this.#enter(options.isQuick);
  }

  start(): void {
    const askedAt = this.#clock.now();
    const running = (this.#running = new AbortController());
    const end = (outcome: { ok: true; value: T } | { ok: false; error: Failure }): void => {
      if (this.#running !== running) return;
      const latencyMs = this.#clock.now() - askedAt;
      this.#running = undefined;
      this.cancel();
      this.#options.onEnd({ ...outcome, askedAt, latencyMs, waitedMs: askedAt - this.#enteredAt });
    };
    const fail = (error: unknown): void =>
      end({ ok: false, error: failureOf(error instanceof Error ? error : new Error(String(error))) });
    // The run does not wait for a query to heed its signal, so a library that ignores it cannot keep a slot.
    this.#deadline = this.#clock.after(this.#query.timeoutMs, () => {
      const timeout = new QueryTimeout(this.#query.timeoutMs);
      running.abort(timeout);
      fail(timeout);
    });
    this.#attempt(running.signal).then((value) => end({ ok: true, value }), fail);
  }

  cutShort(): void {
    this.cancel();
    this.#enter(false);
  }

  /** No result follows. */
  cancel(): void {
    this.#clock.cancel(this.#deadline);
    this.#running?.abort(GIVEN_UP);
    this.#running = undefined;
    this.#origin.leave(this);
  }

  #enter(isQuick: boolean): void {
    this.#enteredAt = this.#clock.now();
    this.#origin.enter(this, this.#options.namespaces, isQuick);
  }

  async #attempt(signal: AbortSignal): Promise<T> {
    const { previous, thorough } = this.#options;
    try {
      return await this.#query.run(signal, { previous, thorough });
    } catch (error) {
      if (signal.aborted || !mayPass(error) || !this.#options.mayRetry?.()) throw error;
      return this.#query.run(signal, { previous, thorough, firstError: error });
    }
  }
}

function mayPass(error: unknown): error is Error {
  return error instanceof Error && "mayPass" in error && error.mayPass === true;
}
