import { Fault, TypeFault } from "./fault.ts";
import { MAX_FORMULA_DEPTH, MAX_FORMULA_STEPS } from "./limits.ts";

/** A time, a time zone, a weekday or a month: all that a formula can do with one is call its methods. */
export interface Opaque {
  readonly type: string;
  readonly methods: ReadonlyMap<string, (argument: Value | undefined) => Value>;
  /** The number of a weekday or month. */
  readonly ordinal?: bigint;
}

/** An int is a `bigint` of 64 bits, a float a `number`, and nil is `null`. */
export type Value = null | boolean | bigint | number | string | Value[] | Map<string, Value> | Opaque;
export type Numeric = bigint | number;

/** The state of one evaluation. */
export class Run {
  readonly wallMs: number;
  #stepsLeft = MAX_FORMULA_STEPS;

  constructor(wallMs: number) {
    this.wallMs = wallMs;
  }

  spend(steps: number, depth = 0): void {
    this.#stepsLeft -= steps;
    if (this.#stepsLeft < 0) throw new Fault(`the formula takes more than ${MAX_FORMULA_STEPS} steps`);
    if (depth > MAX_FORMULA_DEPTH) throw new Fault(`a value is nested more than ${MAX_FORMULA_DEPTH} deep`);
  }
}

export function isNumeric(value: Value | undefined): value is Numeric {
  return typeof value === "number" || typeof value === "bigint";
}

export function isOpaque(value: Value | undefined): value is Opaque {
  return typeof value === "object" && value !== null && "methods" in value;
}

/** A weekday or month as its number, and anything else as it is. */
export function plain(value: Value): Value {
  return isOpaque(value) ? (value.ordinal ?? value) : value;
}

export function typeOf(value: Value | undefined): string {
  if (value === null || value === undefined) return "nil";
  if (isNumeric(value)) return typeof value === "bigint" ? "int" : "float";
  if (typeof value !== "object") return typeof value === "boolean" ? "bool" : "string";
  if (Array.isArray(value)) return "array";
  return value instanceof Map ? "map" : value.type;
}

/** Whether a value is nil depends on the readings, so nil where it does not belong is no fault of types. */
export function mismatch(wanted: string, ...found: (Value | undefined)[]): Fault {
  const types = found.map(typeOf);
  const message = `${wanted}, not ${types.join(" and ")}`;
  return types.includes("nil") ? new Fault(`${message}; give a default with ??`) : new TypeFault(message);
}

export function asBool(value: Value | undefined): boolean {
  if (typeof value === "boolean") return value;
  throw mismatch("a condition must be a bool, such as x > 0", value);
}

export function asNumeric(value: Value | undefined): Numeric {
  if (isNumeric(value)) return value;
  throw mismatch("expected a number", value);
}

export function asInt(value: Value | undefined): number {
  if (typeof value === "bigint") return Number(value);
  throw mismatch("expected an int, such as int(x)", value);
}

export function asArray(value: Value | undefined): Value[] {
  if (Array.isArray(value)) return value;
  throw mismatch("expected an array, such as [a, b]", value);
}

export function toFloat(value: Value | undefined): number {
  if (typeof value !== "string") return Number(asNumeric(value));
  if (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value)) return Number(value);
  throw new Fault("the string holds no number");
}
