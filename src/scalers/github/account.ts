import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { HttpService } from "../../identity/http-service.ts";
import type { Quota } from "../../net/rate-limits.ts";
import { perNetwork } from "../base/listings.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { workAt, type Work } from "./repository.ts";

export const MAX_REPOSITORIES = 10_000;
const CONCURRENT_REQUESTS = 8;
const LEAST_REUSE_MS = 2000;
/** 600 a minute. GitHub's secondary limit is 900, and counts a 304 too. */
const MS_PER_REQUEST = 100;
const UNUSED_MS = 3_600_000;

type Cost = Pick<Work, "requests" | "changed">;

/**
 * How long a listing must serve, if reading them all costs this much. The hourly limit counts only replies that
 * changed: 50 of them a round, with 2,500 left for half an hour, allow a round every 36 s.
 */
export function reuseMs({ requests, changed }: Cost, quota: Quota | undefined, now: number): number {
  const leftMs = quota ? Math.max(0, quota.resetsAt - now) : 0;
  const hourly = Math.min(leftMs, (changed * leftMs) / Math.max(1, quota?.remaining ?? 0));
  return Math.max(LEAST_REUSE_MS, requests * MS_PER_REQUEST, hourly);
}

interface Entry {
  /** Under way, done or failed. */
  latest: Promise<Work>;
  /** Infinity while it is under way. */
  at: number;
  last: Work | undefined;
  cost: Cost;
}

/** What one token sees. All triggers with that token share its listings, as they share its rate limit. */
export class Account {
  readonly #api: HttpService;
  readonly #limit = pLimit(CONCURRENT_REQUESTS);
  readonly #entries = new LRUCache<string, Entry>({
    maxSize: MAX_REPOSITORIES,
    sizeCalculation: () => 1,
    ttl: UNUSED_MS,
    updateAgeOnGet: true,
  });

  constructor(api: HttpService) {
    this.#api = api;
  }

  /** The work of each repository, with the time at which it was read. */
  workIn(paths: readonly string[]): Promise<Work & { at: number }>[] {
    const [now, round] = [Date.now(), { requests: 0, changed: 0 }];
    for (const { cost } of this.#entries.values()) {
      round.requests += cost.requests;
      round.changed += cost.changed;
    }
    const oldest = now - reuseMs(round, this.#api.network.rateLimits.quotaOf(this.#api.key), now);
    return paths.map(async (path) => {
      const known = this.#entries.get(path);
      const entry = known && known.at > oldest ? known : this.#read(path, known?.last);
      return { ...(await entry.latest), at: Math.min(entry.at, Date.now()) };
    });
  }

  #read(path: string, last: Work | undefined): Entry {
    // No trigger's deadline ends it, so a long round is done by the next query.
    const latest = workAt(this.#api, path, last?.runs.keys() ?? [], (call) =>
      this.#limit(() => call(AbortSignal.timeout(DEFAULT_TIMEOUT_MS))),
    );
    const entry: Entry = {
      latest,
      at: Infinity,
      last,
      cost: this.#entries.peek(path)?.cost ?? { requests: 0, changed: 0 },
    };
    latest.then(
      // A first reading has no ETag to send, which says nothing of the next.
      (work) =>
        Object.assign(entry, { at: Date.now(), last: work, cost: last ? work : { ...work, changed: 0 } }),
      () => Object.assign(entry, { at: Date.now(), cost: { requests: 1, changed: 1 } }),
    );
    this.#entries.set(path, entry);
    return entry;
  }
}

const accounts = perNetwork(
  () =>
    new LRUCache<string, Account>({ max: 1024, ttl: UNUSED_MS, ttlAutopurge: true, updateAgeOnGet: true }),
);

export function accountOf(api: HttpService): Account {
  const all = accounts(api.network);
  const account = all.get(api.key) ?? new Account(api);
  all.set(api.key, account);
  return account;
}
