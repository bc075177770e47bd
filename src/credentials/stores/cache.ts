import { LRUCache } from "lru-cache";
import { beforeDeadline } from "../../net/deadline.ts";
import { SourceError } from "../../net/errors.ts";
import type { Issued } from "../../net/tokens.ts";

/** How long a value serves before its store is asked again. The clouds charge for each read. */
export const STORE_INTERVAL_MS = 300_000;
/** Also after a failure, or after a source has refused the value, a store is asked no more often than this. */
export const LEAST_STORE_INTERVAL_MS = 30_000;
export const MAX_STORED_LENGTH = 32 * 2 ** 20;
const FETCH_TIMEOUT_MS = 8000;
const UNUSED_MS = 600_000;

/** The fields of one secret. `lifetimeMs` is how long they may serve unasked. */
export type Fetched = Issued<Readonly<Record<string, unknown>>>;

interface Entry {
  /** The latest fetch: under way, done or failed. */
  latest: Promise<Fetched["value"]>;
  askedAt: number;
  renewAt: number;
  held: Fetched["value"] | undefined;
}

/** What the secret stores gave. While a store is down its last value serves, but not once it has refused us. */
export class StoreCache {
  readonly #now: () => number;
  readonly #entries = new LRUCache<string, Entry>({
    maxSize: MAX_STORED_LENGTH,
    sizeCalculation: ({ held }) => 1000 + JSON.stringify(held ?? "").length,
    ttl: UNUSED_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  constructor(now: () => number) {
    this.#now = now;
  }

  /** `doubted` says that a source has just refused the value, which may have been rotated. */
  get(
    key: string,
    doubted: boolean,
    fetch: (signal: AbortSignal) => Promise<Fetched>,
  ): Promise<Fetched["value"]> {
    let entry = this.#entries.get(key);
    const dueAt =
      entry && (doubted ? Math.min(entry.renewAt, entry.askedAt + LEAST_STORE_INTERVAL_MS) : entry.renewAt);
    if (!entry || this.#now() >= (dueAt ?? 0)) entry = this.#ask(key, entry?.held, fetch);
    const { held, latest } = entry;
    if (!held) return latest;
    return doubted ? latest.catch(() => held) : Promise.resolve(held);
  }

  #ask(key: string, held: Entry["held"], fetch: (signal: AbortSignal) => Promise<Fetched>): Entry {
    const [askedAt, signal] = [this.#now(), AbortSignal.timeout(FETCH_TIMEOUT_MS)];
    const settle = (kept: Entry["held"], waitMs: number): void => {
      const renewAt = askedAt + Math.max(waitMs, 1000);
      this.#entries.set(key, { latest, askedAt, renewAt, held: kept });
    };
    const latest: Entry["latest"] = beforeDeadline(fetch(signal), signal, "the secret store").then(
      ({ value, lifetimeMs }) => {
        settle(value, lifetimeMs);
        return value;
      },
      (error: SourceError) => {
        const isRefusal = ["credentials", "unauthorized", "rejected", "forbidden"].includes(error.kind);
        settle(isRefusal ? undefined : held, LEAST_STORE_INTERVAL_MS);
        throw new SourceError(isRefusal ? "credentials" : "connection", error.message);
      },
    );
    latest.catch(() => undefined);
    const entry = { latest, askedAt, renewAt: Infinity, held };
    this.#entries.set(key, entry);
    return entry;
  }
}
