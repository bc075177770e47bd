// The dialect of KEDA's cron library, which differs from others in its steps, its weekdays and its day rule.
// Times here are "civil": what a wall clock shows, counted in milliseconds as if it were UTC.
import { quoted } from "../../model/text.ts";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
/** Every value of every field, listed one by one, takes under 400. */
export const MAX_CRON_LENGTH = 512;
const MONTH_LENGTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

interface Unit {
  label: string;
  least: number;
  most: number;
  names?: readonly string[];
}

const MINUTE: Unit = { label: "minute", least: 0, most: 59 };
const HOUR: Unit = { label: "hour", least: 0, most: 23 };
const DAY: Unit = { label: "day of the month", least: 1, most: 31 };
const MONTH: Unit = {
  label: "month",
  least: 1,
  most: 12,
  names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" "),
};
const WEEKDAY: Unit = {
  label: "weekday",
  least: 0,
  most: 6,
  names: "sun mon tue wed thu fri sat".split(" "),
};

/** Bit n of a field is set if the value n matches. */
export interface CronExpression {
  minutes: bigint;
  hours: bigint;
  days: bigint;
  months: bigint;
  weekdays: bigint;
  /** When both day fields are restricted, a day need match only one. */
  eitherDay: boolean;
}

export class CronError extends Error {}

function refuse(reason: string): never {
  throw new CronError(reason);
}

function readValue(text: string, { label, least, most, names = [] }: Unit): number {
  const named = names.indexOf(text.toLowerCase());
  if (named >= 0) return least + named;
  if (/^\+?\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  const byName = names.length > 0 ? ` or ${names[0]} to ${names.at(-1)}` : "";
  return refuse(`has ${quoted(text)} as its ${label}; use ${least} to ${most}${byName}`);
}

function readField(text: string, unit: Unit): { bits: bigint; wildcard: boolean } {
  const digits = Array<number>(unit.most + 1).fill(0);
  let wildcard = false;
  for (const term of new Set(text.split(",").filter(Boolean))) {
    const [, low = "", high, stepText] =
      /^([^-/]+)(?:-([^-/]+))?(?:\/(\+?\d+))?$/.exec(term) ??
      refuse(`has ${quoted(term)} as its ${unit.label}; write a value, a range (1-5) or a step (*/2)`);
    const any = low === "*" || low === "?";
    const first = any ? unit.least : readValue(low, unit);
    // "5/10" runs from 5 to the end of the range.
    const open = any || (high === undefined && stepText !== undefined);
    const last = open ? unit.most : readValue(high ?? low, unit);
    const step = Number(stepText ?? 1);
    if (first > last) refuse(`has the backward range ${quoted(term)}; split it in two with a comma`);
    if (step === 0) refuse(`has a step of 0 in ${quoted(term)}; use 1 or more`);
    for (let value = first; value <= last; value += step) digits[unit.most - value] = 1;
    wildcard ||= any && step === 1;
  }
  return { bits: BigInt(`0b${digits.join("")}`), wildcard };
}

/** Throws a `CronError`, whose message continues the name of the key. */
export function parseCron(text: string): CronExpression {
  if (text.length > MAX_CRON_LENGTH)
    refuse(`is over ${MAX_CRON_LENGTH} characters long; use ranges and steps`);
  const fields = text.trim().split(/\s+/);
  if (fields.length !== 5) {
    refuse(
      `must have five fields (minute, hour, day, month, weekday) as in "0 8 * * 1-5", not ${quoted(text)}`,
    );
  }
  const [minute = "", hour = "", day = "", month = "", weekday = ""] = fields;
  const [days, weekdays] = [readField(day, DAY), readField(weekday, WEEKDAY)];
  return {
    minutes: readField(minute, MINUTE).bits,
    hours: readField(hour, HOUR).bits,
    days: days.bits,
    months: readField(month, MONTH).bits,
    weekdays: weekdays.bits,
    eitherDay: !days.wildcard && !weekdays.wildcard,
  };
}

/** Also refuses a date such as 30 February. */
export function parseComingCron(text: string): CronExpression {
  const expression = parseCron(text);
  return everComes(expression) ? expression : refuse("is a date that never comes; check its day and month");
}

function has(bits: bigint, value: number): boolean {
  return ((bits >> BigInt(value)) & 1n) === 1n;
}

/** The values that a field matches, in order. */
export function valuesOf(bits: bigint): number[] {
  const digits = bits.toString(2);
  const values: number[] = [];
  for (let value = 0; value < digits.length; value++)
    if (digits[digits.length - 1 - value] === "1") values.push(value);
  return values;
}

/** Whether every week is the same. */
export function isWeekly({ days, months }: CronExpression): boolean {
  return days === 0xffff_fffen && months === 0x1ffen;
}

/** False for a date such as 30 February. */
export function everComes({ minutes, hours, days, months, weekdays, eitherDay }: CronExpression): boolean {
  if (minutes === 0n || hours === 0n || months === 0n) return false;
  const [firstDay = Infinity] = valuesOf(days);
  const hasDate = MONTH_LENGTHS.some((length, index) => firstDay <= length && has(months, index + 1));
  return eitherDay ? hasDate || weekdays !== 0n : hasDate && weekdays !== 0n;
}

function matchesDay(expression: CronExpression, date: Date): boolean {
  const [day, weekday] = [
    has(expression.days, date.getUTCDate()),
    has(expression.weekdays, date.getUTCDay()),
  ];
  return expression.eitherDay ? day || weekday : day && weekday;
}

function nextMultiple(time: number, unitMs: number): number {
  return (Math.floor(time / unitMs) + 1) * unitMs;
}

/** The first match after a civil time, or Infinity for a date that never comes. */
export function nextMatch(expression: CronExpression, after: number): number {
  if (!everComes(expression)) return Infinity;
  // Leap days can be eight years apart.
  const limit = after + 8 * 366 * DAY_MS;
  for (let time = nextMultiple(after, MINUTE_MS); time < limit;) {
    const date = new Date(time);
    const month = date.getUTCMonth();
    if (!has(expression.months, month + 1)) time = Date.UTC(date.getUTCFullYear(), month + 1);
    else if (!matchesDay(expression, date)) time = nextMultiple(time, DAY_MS);
    else if (!has(expression.hours, date.getUTCHours())) time = nextMultiple(time, HOUR_MS);
    else if (!has(expression.minutes, date.getUTCMinutes())) time += MINUTE_MS;
    else return time;
  }
  return Infinity;
}

/** The last match at or before a civil time, of an expression that ever comes. */
export function previousMatch(expression: CronExpression, upTo: number): number {
  const before = (time: number, unitMs: number): number => nextMultiple(time, unitMs) - unitMs - MINUTE_MS;
  for (let time = before(upTo, MINUTE_MS) + MINUTE_MS; time > upTo - 9 * 366 * DAY_MS;) {
    const date = new Date(time);
    const month = date.getUTCMonth();
    if (!has(expression.months, month + 1)) time = Date.UTC(date.getUTCFullYear(), month) - MINUTE_MS;
    else if (!matchesDay(expression, date)) time = before(time, DAY_MS);
    else if (!has(expression.hours, date.getUTCHours())) time = before(time, HOUR_MS);
    else if (!has(expression.minutes, date.getUTCMinutes())) time -= MINUTE_MS;
    else return time;
  }
  return -Infinity;
}
