import type { KubeObject } from "../model/object.ts";
import type { KubeApi, Page } from "./types.ts";

// Small enough that parsing a page does not hold up a metric read.
const PAGE_SIZE = 200;

/** A collection page by page; every page is of the same resource version. */
export async function* pages<T = KubeObject>(
  kube: Pick<KubeApi, "request">,
  path: string,
  query: Record<string, string> = {},
  signal?: AbortSignal,
): AsyncIterable<Page<T>> {
  const search = new URLSearchParams({ ...query, limit: `${PAGE_SIZE}` });
  for (;;) {
    const page = await kube.request<Page<T>>("GET", `${path}?${search.toString()}`, {
      signal,
      timeoutMs: 60_000,
    });
    yield page;
    if (!page.metadata.continue) return;
    search.set("continue", page.metadata.continue);
  }
}

/** What `pick` makes of each object of a collection. The rest of a page is let go before the next comes. */
export async function listOf<Raw = KubeObject, T = Raw>(
  kube: Pick<KubeApi, "request">,
  path: string,
  pick: (raw: Raw) => T | [],
  query?: Record<string, string>,
  signal?: AbortSignal,
): Promise<T[]> {
  const picked: T[] = [];
  for await (const { items } of pages<Raw>(kube, path, query, signal))
    picked.push(...items.flatMap((raw) => pick(raw)));
  return picked;
}
