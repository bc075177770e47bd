// Long lists from an HTTP API, at the least cost to its rate limit: in pages, by ETag, and shared among triggers.
import { LRUCache } from "lru-cache";
import type { HttpService } from "../../identity/http-service.ts";
import { beforeDeadline } from "../../net/deadline.ts";
import { badReply } from "../../net/errors.ts";
import type { Reply } from "../../net/exchange.ts";
import type { Network } from "../../net/network.ts";

export const MAX_PAGES = 100;
/** Of all triggers together, in characters. Past it, the page longest unused is asked for in full again. */
export const MAX_KEPT_PAGES_LENGTH = 16 * 2 ** 20;
const UNUSED_MS = 3_600_000;
const SHARED_TIMEOUT_MS = 30_000;

export interface Page<Item> {
  items: Item[];
  /** The path of the page after it. */
  next?: string | undefined;
}

export interface Listing<Item> {
  items: Item[];
  requests: number;
  /** How many of the replies were no 304. */
  changed: number;
}

/** A value of which each network has its own, so that it ends with that. */
export function perNetwork<T>(create: () => T): (network: Network) => T {
  const all = new WeakMap<Network, T>();
  return (network) => all.get(network) ?? (all.set(network, create()).get(network) as T);
}

const keptPages = perNetwork(
  () =>
    new LRUCache<string, { etag: string; page: Page<unknown> }>({
      maxSize: MAX_KEPT_PAGES_LENGTH,
      sizeCalculation: (kept, key) => JSON.stringify(kept).length + key.length,
      ttl: UNUSED_MS,
      ttlAutopurge: true,
      updateAgeOnGet: true,
    }),
);

/** Every page. Only what `pageIn` picks from a reply is kept, under that page's own path. */
export async function listAll<Item>(
  api: HttpService,
  first: string,
  signal: AbortSignal,
  pageIn: (reply: Reply, number: number) => Page<Item>,
): Promise<Listing<Item>> {
  const pages = keptPages(api.network);
  const listing: Listing<Item> = { items: [], requests: 0, changed: 0 };
  for (let path: string | undefined = first; path !== undefined;) {
    if (++listing.requests > MAX_PAGES) badReply(`${api.origin} lists over ${MAX_PAGES} pages; ask for less`);
    const kept = pages.get(api.key + path);
    const headers = { accept: "application/json", ...(kept && { "if-none-match": kept.etag }) };
    const reply = await api.send({ method: "GET", path, headers }, signal);
    let page = kept?.page as Page<Item>;
    if (reply.status === 200) {
      listing.changed++;
      page = pageIn(reply, listing.requests);
      const { etag } = reply.headers;
      if (typeof etag === "string") pages.set(api.key + path, { etag, page });
    }
    listing.items = listing.items.concat(page.items);
    path = page.next;
  }
  return listing;
}

const answers = perNetwork(
  () => new LRUCache<string, Promise<unknown>>({ max: 4096, ttl: SHARED_TIMEOUT_MS, ttlAutopurge: true }),
);

/** One answer for all who ask under this name while it is fetched, and for `keptMs` after. A failure is not kept. */
export function shared<T>(
  api: HttpService,
  name: string,
  keptMs: number,
  signal: AbortSignal,
  fetch: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const [all, key] = [answers(api.network), api.key + name];
  let answer = all.get(key) as Promise<T> | undefined;
  if (!answer) {
    // It has a deadline of its own, since the first to ask may be about to give up.
    const fetching = (answer = fetch(AbortSignal.timeout(SHARED_TIMEOUT_MS)));
    all.set(key, fetching);
    fetching.then(
      () => {
        all.delete(key);
        all.set(key, fetching, { ttl: keptMs });
      },
      () => all.delete(key),
    );
  }
  return beforeDeadline(answer, signal, api.origin);
}
