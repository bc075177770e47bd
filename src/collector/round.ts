import type { Result } from "../model/result.ts";
import type { Query } from "./query.ts";

/** The result of each query of a round, in order. Their `askedAt` counts from the round's, so it suits any replica. */
export type RoundValue<T> = readonly Result<T>[];

/** Queries that start together and give one result, so that values of different times are never combined. */
export class Round<T> {
  readonly parts: readonly Query<T>[];
  readonly key: string;
  readonly revision: string;
  readonly timeoutMs: number;
  readonly local = false;

  constructor(parts: readonly Query<T>[]) {
    this.parts = parts;
    this.key = JSON.stringify(parts.map(({ key }) => key));
    this.revision = JSON.stringify(parts.map(({ revision }) => revision));
    this.timeoutMs = Math.max(...parts.map(({ timeoutMs }) => timeoutMs));
  }

  changesInMs(results: RoundValue<T>): number {
    const endedAt = endOf(results);
    const changesAt = results.map(
      (result, index) =>
        result.askedAt +
        result.latencyMs +
        ((result.ok ? this.parts[index]?.changesInMs?.(result.value) : undefined) ?? Infinity),
    );
    return Math.max(0, Math.min(...changesAt) - endedAt);
  }
}

/** What a poller repeats. For a round, `T` is a `RoundValue`. */
export type Work<T> = Query<T> | (Round<unknown> & { changesInMs(value: T): number });

export function queriesOf<T>(work: Work<T>): readonly Query<unknown>[] {
  return work instanceof Round ? work.parts : [work];
}

/** A round follows the scrapes of its first query that has any. */
export function probedQueryOf<T>(work: Work<T>): Query<unknown> | undefined {
  return queriesOf(work).find(({ probe }) => probe);
}

export function hasFailed<T>(work: Work<T>, result: Result<T>): boolean {
  return !result.ok || (work instanceof Round && (result.value as RoundValue<unknown>).some(({ ok }) => !ok));
}

/** Whether the result, or any part of a round's, stands for no data. A failure does not. */
export function isEmpty<T>(work: Work<T>, result: Result<T> | undefined): boolean {
  if (!result?.ok) return false;
  if (!(work instanceof Round)) return work.isEmpty?.(result.value) ?? false;
  return work.parts.some((part, index) => isEmpty(part, (result.value as RoundValue<unknown>)[index]));
}

export function joined<T>(results: readonly Result<T>[]): Result<RoundValue<T>> {
  const askedAt = Math.min(...results.map((result) => result.askedAt));
  const value = results.map((result) => ({ ...result, askedAt: result.askedAt - askedAt }));
  const waitedMs = Math.min(...results.map((result) => result.waitedMs));
  return { ok: true, value, askedAt, latencyMs: endOf(value), waitedMs };
}

/** One query's result, as if it had run alone. */
export function partOf<T>(round: Result<RoundValue<T>>, index: number): Result<T> {
  if (!round.ok) return round;
  const part = round.value[index] as Result<T>;
  return {
    ...part,
    askedAt: round.askedAt + part.askedAt,
    scrape: round.scrape,
    unconfirmed: round.unconfirmed,
  };
}

function endOf(results: RoundValue<unknown>): number {
  return Math.max(...results.map(({ askedAt, latencyMs }) => askedAt + latencyMs));
}
