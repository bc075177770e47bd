import type { Path } from "../model/problem.ts";

/** A copy with one value replaced. `null` removes an item of a list. */
export function withValue(parent: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  if (typeof key === "string") {
    if (Array.isArray(parent)) throw new Error(`a list has no ${key}; name an item, as with [0]`);
    const fields = (typeof parent === "object" && parent ? parent : {}) as Record<string, unknown>;
    return { ...fields, [key]: withValue(fields[key], rest, value) };
  }
  const list: unknown[] = Array.isArray(parent) ? parent : [];
  if (key > list.length) throw new Error(`the list has no item ${key}; its items count from 0`);
  const item = withValue(list[key], rest, value);
  return item === null ? list.toSpliced(key, 1) : list.toSpliced(key, 1, item);
}
