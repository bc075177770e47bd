import type { Result } from "../../model/result.ts";
import type { Sighting } from "../../model/scrape.ts";
import type { Clock } from "../../model/time.ts";
import type { Metrics } from "../../telemetry/metrics.ts";
import { Origin } from "./origin.ts";
import type { Query } from "../query.ts";
import { joined, queriesOf, Round, type RoundValue, type Work } from "../round.ts";
import { Run, type RunOptions } from "./run.ts";

export interface Cancellable {
  cancel(): void;
}

/** Starts queries, rounds and probes, each in a slot of its origin. */
export class Runner {
  readonly #clock: Clock;
  readonly #metrics: Metrics;
  readonly #concurrency: number;
  readonly #origins = new Map<string, Origin>();

  constructor(clock: Clock, metrics: Metrics, concurrencyPerOrigin: number) {
    this.#clock = clock;
    this.#metrics = metrics;
    this.#concurrency = concurrencyPerOrigin;
  }

  load(): { running: number; waiting: number } {
    const origins = [...this.#origins.values()];
    return {
      running: origins.reduce((sum, origin) => sum + origin.running, 0),
      waiting: origins.reduce((sum, origin) => sum + origin.waiting, 0),
    };
  }

  /** An origin lasts from the first `hold` of work that goes there until the last `release`. */
  hold<T>(work: Work<T>): void {
    for (const query of queriesOf(work)) this.#originOf(query).queries++;
  }

  release<T>(work: Work<T>): void {
    for (const query of queriesOf(work))
      if (--this.#originOf(query).queries === 0) this.#origins.delete(query.origin);
  }

  /** `onEnd` is never called before this returns. */
  start<T>(work: Work<T>, how: RunOptions<T>): Cancellable {
    return work instanceof Round
      ? this.#round(work, how as RunOptions<RoundValue<unknown>>)
      : this.#query(work, how);
  }

  /** It is tried once, and counts as no query. */
  probe(
    query: Query<unknown>,
    namespaces: string[],
    onEnd: (result: Result<Sighting | undefined>) => void,
  ): Cancellable {
    const probe = { timeoutMs: query.timeoutMs, run: async (signal: AbortSignal) => query.probe?.(signal) };
    const how = { namespaces, isQuick: false, previous: undefined, thorough: false, onEnd };
    return new Run(probe, this.#originOf(query), this.#clock, how);
  }

  #round<T>({ parts }: Round<T>, how: RunOptions<RoundValue<T>>): Cancellable {
    const results: Result<T>[] = [];
    let outstanding = parts.length;
    const runs = parts.map((part, index) => {
      const before = how.previous?.[index];
      const onEnd = (result: Result<T>): void => {
        results[index] = result;
        if (--outstanding === 0) how.onEnd(joined(results));
      };
      return this.#query(part, { ...how, previous: before?.ok ? before.value : undefined, onEnd });
    });
    return { cancel: () => runs.forEach((run) => run.cancel()) };
  }

  #query<T>(query: Query<T>, how: RunOptions<T>): Cancellable {
    const [origin, metrics] = [this.#originOf(query), this.#metrics];
    return new Run(query, origin, this.#clock, {
      ...how,
      mayRetry(): boolean {
        const granted = origin.takeRetry();
        if (granted) metrics.queryRetries.inc();
        return granted;
      },
      onEnd(result): void {
        metrics.queries.inc({ result: result.ok ? "success" : "failure" });
        metrics.queryDuration.observe(result.latencyMs / 1000);
        how.onEnd(result);
      },
    });
  }

  #originOf({ origin: name }: Pick<Query<unknown>, "origin">): Origin {
    const origin = this.#origins.get(name) ?? new Origin(this.#concurrency, this.#clock);
    this.#origins.set(name, origin);
    return origin;
  }
}
