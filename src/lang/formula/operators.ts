import { Fault } from "./fault.ts";
import {
  asArray,
  asBool,
  asInt,
  asNumeric,
  isNumeric,
  mismatch,
  plain,
  type Numeric,
  type Run,
  type Value,
} from "./values.ts";

export type Operate = (left: Value, right: Value, run: Run) => Value;

function numbers(symbol: string, left: Value, right: Value): [Numeric, Numeric] {
  if (isNumeric(left) && isNumeric(right)) return [left, right];
  throw mismatch(`${symbol} takes numbers`, left, right);
}

/** Two ints give an int, which wraps as Go's does; anything else gives a float. */
function arithmetic(
  symbol: string,
  ofFloats: (left: number, right: number) => number,
  ofInts?: (left: bigint, right: bigint) => bigint,
): Operate {
  return (left, right) => {
    const [a, b] = numbers(symbol, left, right);
    return ofInts && typeof a === "bigint" && typeof b === "bigint"
      ? BigInt.asIntN(64, ofInts(a, b))
      : ofFloats(Number(a), Number(b));
  };
}

export const add = arithmetic(
  "+",
  (a, b) => a + b,
  (a, b) => a + b,
);
// Unlike JavaScript, Go has 1 to any power, and -1 to an infinite one, as 1.
const power = arithmetic("**", (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b));

/** Negative, zero or positive; NaN if either side is. */
export function compare(left: Value, right: Value): number {
  const [a, b] =
    typeof left === "string" && typeof right === "string"
      ? [left, right]
      : numbers("a comparison", plain(left), plain(right));
  return a < b ? -1 : a > b ? 1 : a >= b ? 0 : NaN;
}

export function equal(left: Value, right: Value, run: Run, depth = 0): boolean {
  run.spend(1, depth);
  const [a, b] = [plain(left), plain(right)];
  if (isNumeric(a) && isNumeric(b)) return compare(a, b) === 0;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, i) => equal(item, b[i] ?? null, run, depth + 1));
  }
  if (a instanceof Map && b instanceof Map) {
    run.spend(a.size);
    const same = ([key, item]: [string, Value]): boolean =>
      b.has(key) && equal(item, b.get(key) ?? null, run, depth + 1);
    return a.size === b.size && [...a].every(same);
  }
  return a === b;
}

/** `queue == "5"` could never be true, so it is a mistake. */
function equalOfOneType(left: Value, right: Value, run: Run): boolean {
  const [a, b] = [plain(left), plain(right)];
  if (a !== null && b !== null && isNumeric(a) !== isNumeric(b)) {
    throw mismatch("== and != take values of one type", a, b);
  }
  return equal(a, b, run);
}

function remainder(left: Value, right: Value): bigint {
  if (typeof left !== "bigint" || typeof right !== "bigint") {
    throw mismatch("% takes ints, such as int(x)", left, right);
  }
  if (right === 0n) throw new Fault("% divides by zero");
  return left % right;
}

function range(left: Value, right: Value, run: Run): Value[] {
  const from = asInt(left);
  const length = Math.max(0, asInt(right) - from + 1);
  run.spend(length);
  return Array.from({ length }, (_, i) => BigInt(from + i));
}

function contains(item: Value, within: Value, run: Run): boolean {
  if (within instanceof Map) return typeof item === "string" && within.has(item);
  return within !== null && asArray(within).some((other) => equal(item, other, run));
}

function plus(left: Value, right: Value, run: Run): Value {
  if (typeof left !== "string" || typeof right !== "string") return add(left, right, run);
  run.spend(left.length + right.length);
  return left + right;
}

export interface Binary {
  precedence: number;
  /** Absent where the right side is not always evaluated. */
  operate?: Operate;
}

export const COMPARISON = 20;

export const BINARY: ReadonlyMap<string, Binary> = new Map(
  Object.entries<Binary>({
    "|": { precedence: 0 },
    or: { precedence: 10 },
    "||": { precedence: 10 },
    and: { precedence: 15 },
    "&&": { precedence: 15 },
    "==": { precedence: COMPARISON, operate: equalOfOneType },
    "!=": { precedence: COMPARISON, operate: (a, b, run) => !equalOfOneType(a, b, run) },
    "<": { precedence: COMPARISON, operate: (a, b) => compare(a, b) < 0 },
    "<=": { precedence: COMPARISON, operate: (a, b) => compare(a, b) <= 0 },
    ">": { precedence: COMPARISON, operate: (a, b) => compare(a, b) > 0 },
    ">=": { precedence: COMPARISON, operate: (a, b) => compare(a, b) >= 0 },
    in: { precedence: COMPARISON, operate: contains },
    not: { precedence: COMPARISON, operate: (a, b, run) => !contains(a, b, run) },
    "..": { precedence: 25, operate: range },
    "+": { precedence: 30, operate: plus },
    "-": {
      precedence: 30,
      operate: arithmetic(
        "-",
        (a, b) => a - b,
        (a, b) => a - b,
      ),
    },
    "*": {
      precedence: 60,
      operate: arithmetic(
        "*",
        (a, b) => a * b,
        (a, b) => a * b,
      ),
    },
    "/": { precedence: 60, operate: arithmetic("/", (a, b) => a / b) },
    "%": { precedence: 60, operate: remainder },
    "**": { precedence: 100, operate: power },
    "^": { precedence: 100, operate: power },
    "??": { precedence: 500 },
  }),
);

export function negate(value: Value | undefined): Numeric {
  const number = asNumeric(value);
  return typeof number === "bigint" ? BigInt.asIntN(64, -number) : -number;
}

export interface Unary {
  precedence: number;
  operate: (operands: Value[]) => Value;
}

export const UNARY: ReadonlyMap<string, Unary> = new Map(
  Object.entries<Unary>({
    not: { precedence: 50, operate: ([value]) => !asBool(value) },
    "!": { precedence: 50, operate: ([value]) => !asBool(value) },
    "-": { precedence: 90, operate: ([value]) => negate(value) },
    "+": { precedence: 90, operate: ([value]) => asNumeric(value) },
  }),
);

/** `undefined` when the index is out of range. A negative one counts from the end. */
export function itemAt(within: Value | undefined, key: Value | undefined): Value | undefined {
  if (within instanceof Map) return typeof key === "string" ? (within.get(key) ?? null) : null;
  return asArray(within).at(asInt(plain(key ?? null)));
}

export function index([within, key]: Value[]): Value {
  const item = itemAt(within, key);
  if (item === undefined) throw new Fault(`the index is outside an array of ${asArray(within).length}`);
  return item;
}

export function slice([within, from, to]: Value[], run: Run): Value {
  const items = asArray(within).slice(asInt(from), to === undefined ? undefined : asInt(to));
  run.spend(items.length);
  return items;
}
