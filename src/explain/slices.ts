import pLimit from "p-limit";
import type { ExplainerParts } from "./parts.ts";

const SHORTEST_SLICE_MS = 4;
/** The longest that work on the whole fleet keeps a metric read waiting. */
const LONGEST_SLICE_MS = 25;

type Parts = Pick<ExplainerParts, "clock" | "kept">;

/** Visits the items a few milliseconds at a time, and gives each slice's results. */
export async function* inSlices<Item, Result>(
  { clock, kept }: Parts,
  items: Iterable<Item>,
  visit: (item: Item) => Result,
): AsyncIterable<Result[]> {
  // All callers take turns, so ten of them hold up a read no longer than one does.
  const oneAtATime = (kept.oneAtATime ??= pLimit(1));
  const left = [...items].reverse();
  let restedFrom = clock().now;
  const slice = async (): Promise<Result[]> => {
    await clock.turn();
    // As long as other work just took, so that a busy replica still gives this half of its time.
    const { now } = clock();
    const end = now + Math.min(Math.max(now - restedFrom, SHORTEST_SLICE_MS), LONGEST_SLICE_MS);
    const results: Result[] = [];
    do results.push(visit(left.pop() as Item));
    while (left.length > 0 && clock().now <= end);
    restedFrom = clock().now;
    return results;
  };
  while (left.length > 0) yield await oneAtATime(slice);
}

export async function visitAll<Item>(
  parts: Parts,
  items: Iterable<Item>,
  visit: (item: Item) => void,
): Promise<void> {
  for await (const slice of inSlices(parts, items, visit)) void slice;
}
