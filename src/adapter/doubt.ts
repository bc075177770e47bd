import type { MetricTarget } from "../model/hpa.ts";
import { parseQuantity } from "../model/quantity.ts";
import type { Item } from "./answer.ts";

/** A value is too old once it has missed two polls. */
export const MAX_RULE_VALUE_AGE_MS = 30_000;
/** After this, the last whole result says little of the load. Without an end, it could bar every rise for good. */
export const WHOLE_RESULT_KEPT_MS = 5 * 60_000;

/** What one HPA does with a metric. */
export interface Use {
  perPod: boolean;
  target: MetricTarget;
  /** The workload's count, if it is known. */
  replicas(): number | undefined;
}

export function isTooOld(ageMs: number, latencyMs: number): boolean {
  return ageMs > MAX_RULE_VALUE_AGE_MS + latencyMs;
}

const totalOf = (items: readonly Item[]): number => items.reduce((sum, { value }) => sum + value, 0);

/**
 * A partial result may be too low, so it is served only where it cannot lower a count. With 4 replicas and a target
 * of 10 each, a total of 45 is served and one of 25 is not. Nor is any value that is below the last whole one.
 */
export function mayServePartial(
  items: readonly Item[],
  whole: readonly Item[],
  uses: readonly Use[],
): boolean {
  const before = new Map(whole.map(({ name, value }) => [name, value]));
  const hasFallen = uses.some(({ perPod }) => perPod)
    ? items.some(({ name, value }) => value < (before.get(name) ?? -Infinity))
    : whole.length > 0 && totalOf(items) < totalOf(whole);
  return !hasFallen && items.length > 0 && uses.every((use) => keepsCount(items, use));
}

function keepsCount(items: readonly Item[], use: Use): boolean {
  const { averageValue, value } = use.target;
  const total = totalOf(items);
  const wanted = parseQuantity(averageValue ?? value ?? "") ?? Infinity;
  if (use.perPod) return total / items.length >= wanted;
  return averageValue === undefined
    ? total >= wanted
    : Math.ceil(total / wanted) >= (use.replicas() ?? Infinity);
}
