// The Pub/Sub trigger's `aggregation`. The list API has no reducer for most of these, so they are worked out here.
import { sum } from "../../model/lists.ts";
import { valueAt } from "../../net/json.ts";
import { itemsAt } from "../base/replies.ts";

/** `count` values from `low` to `high`. A series of plain numbers gives one of no width. */
interface Bucket {
  count: number;
  low: number;
  high: number;
}

interface Population {
  count: number;
  mean: number;
  /** The sum of the squared distances from the mean. */
  squares: number;
  buckets: Bucket[];
}

// Google's JSON leaves out a field that is 0, and gives 64-bit numbers as text.
const number = (value: unknown, ...path: string[]): number => Number(valueAt(value, ...path) ?? 0);
const total = <T>(items: readonly T[], of: (item: T) => number): number => sum(items.map(of));

/** The upper bound of a bucket. The last has none, and counts as its lower bound. */
function boundOf(options: unknown, index: number): number {
  const [linear, exponential] = [valueAt(options, "linearBuckets"), valueAt(options, "exponentialBuckets")];
  const step = Math.min(index, number(linear ?? exponential, "numFiniteBuckets"));
  if (linear) return number(linear, "offset") + number(linear, "width") * step;
  if (exponential) return number(exponential, "scale") * number(exponential, "growthFactor") ** step;
  const bounds = itemsAt(options, "explicitBuckets", "bounds");
  return Number(bounds[Math.min(index, bounds.length - 1)]);
}

export function plainNumber(value: unknown): number {
  return Number(valueAt(value, "doubleValue") ?? valueAt(value, "int64Value"));
}

function populationOf(value: unknown): Population {
  const distribution = valueAt(value, "distributionValue");
  if (!distribution) {
    const mean = plainNumber(value);
    return { count: 1, mean, squares: 0, buckets: [{ count: 1, low: mean, high: mean }] };
  }
  const options = valueAt(distribution, "bucketOptions");
  const buckets = itemsAt(distribution, "bucketCounts").map((count, index) => {
    const high = boundOf(options, index);
    return { count: Number(count), low: index === 0 ? Math.min(0, high) : boundOf(options, index - 1), high };
  });
  const [count = 0, mean = 0, squares = 0] = ["count", "mean", "sumOfSquaredDeviation"].map((key) =>
    number(distribution, key),
  );
  return { count, mean, squares, buckets };
}

function percentile(populations: readonly Population[], share: number): number {
  const merged = new Map<number, Bucket>();
  for (const bucket of populations.flatMap(({ buckets }) => buckets)) {
    const middle = bucket.low + bucket.high;
    merged.set(middle, { ...bucket, count: bucket.count + (merged.get(middle)?.count ?? 0) });
  }
  const buckets = [...merged].sort(([a], [b]) => a - b).map(([, bucket]) => bucket);
  let rank = share * total(buckets, ({ count }) => count);
  for (const { count, low, high } of buckets) {
    if (count > 0 && rank <= count) return low + ((high - low) * rank) / count;
    rank -= count;
  }
  return NaN;
}

/** Over the newest point of each series. NaN where there is nothing to take a mean or a percentile of. */
export function aggregate(name: string, values: readonly unknown[]): number {
  const all = values.map(populationOf);
  const [count, added] = [total(all, (one) => one.count), total(all, (one) => one.count * one.mean)];
  const mean = added / count;
  const variance = total(all, (one) => one.squares + one.count * (one.mean - mean) ** 2) / count;
  const simple: Record<string, number> = { count, sum: added, mean, variance, stddev: Math.sqrt(variance) };
  return (
    simple[name] ?? percentile(all, name === "median" ? 0.5 : Number(name.replace("percentile", "")) / 100)
  );
}
