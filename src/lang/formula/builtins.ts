import { now, timezone } from "./clock.ts";
import { Fault, OverflowFault } from "./fault.ts";
import { add, compare, equal, itemAt, negate } from "./operators.ts";
import {
  asArray,
  asBool,
  asInt,
  asNumeric,
  plain,
  toFloat,
  type Numeric,
  type Run,
  type Value,
} from "./values.ts";

/** Evaluates a predicate with `#`, `#index` and `#acc` bound. */
export type Each = (item: Value, index: number, accumulator?: Value) => Value;

/** `each` stands for the second argument of a function that takes a predicate; `operands` are the others. */
export type Apply = (operands: Value[], run: Run, each: Each) => Value;

export interface Builtin {
  least: number;
  most: number;
  takesPredicate?: true;
  apply: Apply;
}

function flatten(items: Value[], run: Run, into: Value[] = [], depth = 0): Value[] {
  run.spend(items.length, depth);
  for (const item of items) {
    if (Array.isArray(item)) flatten(item, run, into, depth + 1);
    else into.push(item);
  }
  return into;
}

function itemsOf(value: Value | undefined, run: Run): Value[] {
  const items = asArray(value);
  run.spend(items.length);
  return items;
}

function ofOne(apply: (value: Value, run: Run) => Value): Builtin {
  return { least: 1, most: 1, apply: ([value = null], run) => apply(value, run) };
}

/** Takes numbers, arrays of them, or both. */
function ofNumbers(apply: (numbers: Numeric[]) => Value): Builtin {
  return { least: 1, most: Infinity, apply: (operands, run) => apply(flatten(operands, run).map(asNumeric)) };
}

function extreme(direction: number): Builtin {
  return ofNumbers((numbers) =>
    numbers.length === 0
      ? null
      : numbers.reduce((best, next) => (compare(next, best) === direction ? next : best)),
  );
}

function mean(numbers: Numeric[]): number {
  return numbers.reduce<number>((sum, next) => sum + Number(next), 0) / Math.max(1, numbers.length);
}

function median(numbers: Numeric[]): number {
  const middle = (numbers.length - 1) / 2;
  return mean(numbers.toSorted(compare).slice(Math.floor(middle), Math.ceil(middle) + 1));
}

function toInt(value: Value): bigint {
  if (typeof value === "bigint") return value;
  if (typeof value === "string" && !/^[+-]?\d+$/.test(value)) throw new Fault("the string holds no int");
  const whole = Math.trunc(toFloat(value));
  if (!(Math.abs(whole) < 2 ** 63)) throw new OverflowFault(`${whole} does not fit an int`);
  return BigInt(whole);
}

function converting(convert: (value: Value) => Numeric): Builtin {
  return ofOne((value, run) => {
    if (typeof value === "string") run.spend(value.length);
    return convert(value);
  });
}

function rounding(round: (value: number) => number): Builtin {
  return ofOne((value) => round(Number(asNumeric(value))));
}

function length(value: Value, run: Run): number {
  if (value instanceof Map) return value.size;
  if (typeof value !== "string") return asArray(value).length;
  run.spend(value.length);
  return [...value].length;
}

function distinct(items: Value, run: Run): Value[] {
  const kept: Value[] = [];
  for (const item of asArray(items)) if (!kept.some((other) => equal(item, other, run))) kept.push(item);
  return kept;
}

const sort: Apply = ([items, order = "asc"], run, each) => {
  if (order !== "asc" && order !== "desc") throw new Fault('the order must be "asc" or "desc"');
  return itemsOf(items, run)
    .map((item, index) => ({ item, key: each(item, index) }))
    .sort((a, b) => (order === "asc" ? 1 : -1) * compare(a.key, b.key))
    .map(({ item }) => item);
};

const reduce: Apply = ([array, initial], run, each) => {
  const items = itemsOf(array, run);
  let result = initial === undefined ? items[0] : initial;
  if (result === undefined) throw new Fault("reduce needs an initial value for an empty array");
  for (let i = initial === undefined ? 1 : 0; i < items.length; i++)
    result = each(items[i] ?? null, i, result);
  return result;
};

const take: Apply = ([items, count], run) => {
  if (asInt(count) < 0) throw new Fault("take needs a count of 0 or more");
  return itemsOf(items, run).slice(0, asInt(count));
};

function overItems(apply: (items: Value[], each: Each, run: Run) => Value, least = 2): Builtin {
  return {
    least,
    most: 2,
    takesPredicate: true,
    apply: ([items], run, each) => apply(itemsOf(items, run), each, run),
  };
}

function testing(
  apply: (items: Value[], test: (item: Value, index: number) => boolean) => Value | undefined,
  least = 2,
): Builtin {
  return overItems((items, each) => apply(items, (item, index) => asBool(each(item, index))) ?? null, least);
}

const position = (index: number): Value => (index < 0 ? null : BigInt(index));

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(
  Object.entries<Builtin>({
    abs: ofOne((value) => (asNumeric(value) < 0 ? negate(value) : value)),
    ceil: rounding(Math.ceil),
    floor: rounding(Math.floor),
    // Halves go away from zero.
    round: rounding((value) => Math.sign(value) * Math.round(Math.abs(value))),
    int: converting((value) => toInt(plain(value))),
    float: converting(toFloat),
    min: extreme(-1),
    max: extreme(1),
    mean: ofNumbers(mean),
    median: ofNumbers(median),

    len: ofOne((value, run) => BigInt(length(value, run))),
    first: ofOne((items) => asArray(items)[0] ?? null),
    last: ofOne((items) => asArray(items).at(-1) ?? null),
    get: {
      least: 2,
      most: 2,
      apply: ([within, key]) => (within === null ? null : (itemAt(within, key) ?? null)),
    },
    take: { least: 2, most: 2, apply: take },
    reverse: ofOne((items, run) => itemsOf(items, run).toReversed()),
    flatten: ofOne((items, run) => flatten(asArray(items), run)),
    concat: {
      least: 1,
      most: Infinity,
      apply: (arrays, run) => arrays.flatMap((items) => itemsOf(items, run)),
    },
    uniq: ofOne(distinct),
    sort: { least: 1, most: 2, apply: sort },

    all: testing((items, test) => items.every(test)),
    any: testing((items, test) => items.some(test)),
    none: testing((items, test) => !items.some(test)),
    one: testing((items, test) => items.filter(test).length === 1),
    count: testing((items, test) => BigInt(items.filter(test).length), 1),
    filter: testing((items, test) => items.filter(test)),
    find: testing((items, test) => items.find(test)),
    findLast: testing((items, test) => items.findLast(test)),
    findIndex: testing((items, test) => position(items.findIndex(test))),
    findLastIndex: testing((items, test) => position(items.findLastIndex(test))),
    map: overItems((items, each) => items.map((item, index) => each(item, index))),
    sum: overItems(
      (items, each, run) => items.reduce<Value>((sum, item, i) => add(sum, each(item, i), run), 0n),
      1,
    ),
    reduce: { least: 2, most: 3, takesPredicate: true, apply: reduce },
    sortBy: { least: 2, most: 3, takesPredicate: true, apply: sort },

    now: { least: 0, most: 0, apply: (_, run) => now(run) },
    timezone: { least: 1, most: 1, apply: timezone },
  }),
);
