import { LRUCache } from "lru-cache";
import { SourceError } from "./errors.ts";
import type { Reply } from "./exchange.ts";

/** However long a source asks us to wait. GitHub's limits last an hour. */
export const LONGEST_REST_MS = 3_600_000;

/** What is left of a rate limit, as the last reply gave it. Times are by `Date.now()`. */
export interface Quota {
  remaining: number;
  resetsAt: number;
}

/** A header gives a time as seconds from now, as a Unix time or as a date. NaN if it is absent. */
function timeIn(header: Reply["headers"][string]): number {
  const seconds = Number(header);
  if (Number.isNaN(seconds)) return Date.parse(String(header));
  return seconds > 1e9 ? seconds * 1000 : Date.now() + seconds * 1000;
}

/** What sources have said of their rate limits, for each origin and identity. */
export class RateLimits {
  readonly #restsUntil = new LRUCache<string, number>({ max: 4096 });
  readonly #quotas = new LRUCache<string, Quota>({ max: 4096 });

  /** Throws while the source wants no request. */
  check(key: string, origin: string): void {
    const until = this.#restsUntil.get(key) ?? 0;
    if (Date.now() >= until) return;
    const time = new Date(until).toISOString().slice(11, 19);
    throw new SourceError(
      "throttled",
      `${origin} wants no request until ${time} UTC, for its rate limit`,
      429,
    );
  }

  /** Gives whether the reply asks for a rest. */
  note(key: string, { status, headers }: Reply): boolean {
    const remaining = Number(headers["x-ratelimit-remaining"]);
    const resetsAt = timeIn(headers["x-ratelimit-reset"]);
    if (remaining >= 0 && resetsAt) this.#quotas.set(key, { remaining, resetsAt });
    const spent = remaining === 0 && status >= 400;
    const until = timeIn(headers["retry-after"]) || (spent ? resetsAt : 0);
    if (!(until > Date.now())) return false;
    this.#restsUntil.set(key, Math.min(until, Date.now() + LONGEST_REST_MS));
    return true;
  }

  quotaOf(key: string): Quota | undefined {
    return this.#quotas.get(key);
  }
}
