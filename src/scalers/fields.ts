import { distance } from "fastest-levenshtein";
import { slipFinder } from "../lang/spelling.ts";
import type { ProblemCode } from "../model/problem-codes.ts";
import { notice, type Problem } from "../model/problem.ts";
import { quoted } from "../model/text.ts";
import type { Field, Fields, ParseContext, Parsed, Values } from "./types.ts";

export type { Field, Fields };

/** The most characters in one metadata value, such as a query. */
export const MAX_VALUE_LENGTH = 65_536;
export const MAX_METADATA_KEYS = 200;
/** In one value that is a list, and in one of name=value pairs. */
export const MAX_LIST_ITEMS = 1000;
export const MAX_PAIRS = 100;
/** Of one trigger. Each costs a search for the key that was meant. */
export const MAX_UNKNOWN_KEYS_NAMED = 8;
/** A longer one would overflow a timer. */
export const MAX_DURATION_MS = 2 ** 31 - 1;

type ValueOf<F extends Field> = F extends { oneOf: readonly (infer Choice)[] } ? Choice : Values[F["kind"]];

export type ConfigOf<F extends Fields> = {
  readonly [Key in keyof F]: F[Key] extends { required: true } | { default: string }
    ? ValueOf<F[Key]>
    : ValueOf<F[Key]> | undefined;
};

/** A switch, which is off unless `usual` says otherwise. */
export function flag(description: string, usual = "false"): Field & { kind: "boolean"; default: string } {
  return { kind: "boolean", default: usual, description };
}

/** An activation threshold. */
export function activation(
  description = "The trigger is active above this.",
): Field & { kind: "number"; default: string } {
  return { kind: "number", default: "0", description };
}

const IGNORED_KEYS = new Map([
  ["metricName", "is ignored, since metrics are named by the trigger's position; remove it"],
  ["cortexOrgID", "is ignored, as in KEDA; to send a tenant, set customHeaders to X-Scope-OrgID=TENANT"],
  ["metricType", "is ignored under metadata; move it up beside the trigger's type to make it apply"],
  ["vhost", "is ignored; for RabbitMQ, write vhostName"],
]);

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/y;
const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1e3,
  m: 6e4,
  h: 36e5,
};

class Invalid extends Error {}

function refuse(reason: string): never {
  throw new Invalid(reason);
}

function toNumber(text: string): number {
  if (JSON_NUMBER.test(text) && Number.isFinite(Number(text))) return Number(text);
  return refuse(`must be a number such as 100 or 0.5, not ${quoted(text)}`);
}

/** Undefined for a target that an HPA, which keeps three decimals, would round to 0. */
export function usableTarget(value: number): number | undefined {
  return value >= 0.0005 && Number.isFinite(value) ? Math.max(value, 0.001) : undefined;
}

function toMilliseconds(text: string): number {
  if (/^\+?\d+$/.test(text)) return Number(text);
  let total = 0;
  for (DURATION_PART.lastIndex = text.startsWith("+") ? 1 : 0; ;) {
    const [, amount, unit = ""] =
      DURATION_PART.exec(text) ??
      refuse(`must be a duration such as 1m30s, or whole milliseconds, not ${quoted(text)}`);
    total += Number(amount) * (UNIT_MS[unit] ?? NaN);
    if (DURATION_PART.lastIndex === text.length) return Math.ceil(total);
  }
}

export function isHttpUrl(text: string): boolean {
  return /^https?:\/\/[^/]/i.test(text) && URL.canParse(text);
}

export function splitList(text: string, separator = ","): string[] {
  return text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
}

function boundedList(text: string, most: number): string[] {
  // One more, for a final comma.
  return text.split(",", most + 2).length > most + 1
    ? refuse(`has over ${most} items; use fewer`)
    : splitList(text);
}

// Addresses and maps can hold passwords, so their messages do not repeat them.
const READERS: { [Kind in keyof Values]: (text: string) => Values[Kind] } = {
  string: (text) => text,
  url: (text) =>
    isHttpUrl(text)
      ? text
      : refuse("must be an address that starts with http:// or https://, such as http://host:9090"),
  boolean(text) {
    if (/^(true|t|1)$/i.test(text)) return true;
    return /^(false|f|0)$/i.test(text) ? false : refuse(`must be true or false, not ${quoted(text)}`);
  },
  number: toNumber,
  integer(text) {
    const value = toNumber(text);
    return Number.isSafeInteger(value) ? value : refuse(`must be a whole number, not ${quoted(text)}`);
  },
  target(text) {
    return (
      usableTarget(toNumber(text)) ??
      refuse(`must be at least 0.001, since an HPA keeps three decimals, not ${quoted(text)}`)
    );
  },
  duration(text) {
    const value = toMilliseconds(text);
    return value <= MAX_DURATION_MS ? value : refuse(`must be under 24 days, not ${quoted(text)}`);
  },
  list: (text) => boundedList(text, MAX_LIST_ITEMS),
  map: (text) =>
    Object.fromEntries(
      boundedList(text, MAX_PAIRS).map((pair, index) => {
        const at = pair.indexOf("=");
        if (at < 1) refuse(`must be name=value pairs between commas, but item ${index + 1} is not one`);
        return [pair.slice(0, at).trim(), pair.slice(at + 1).trim()];
      }),
    ),
};

function readValue(field: Field, text: string | undefined): unknown {
  if (text === undefined) return undefined;
  if (text.length > MAX_VALUE_LENGTH) refuse(`is over ${MAX_VALUE_LENGTH} characters long; shorten it`);
  if (field.oneOf && !field.oneOf.includes(text)) {
    refuse(`must be one of ${field.oneOf.join(", ")}, not ${quoted(text)}`);
  }
  if (field.kind === "target" && !field.required && toNumber(text) === 0) return undefined;
  return READERS[field.kind](text);
}

/** The candidate that `word` is probably a misspelling of. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  if (word.length > 100) return undefined;
  // Some keyboards type full-width letters.
  const lowered = word.normalize("NFKC").toLowerCase();
  let [best, least]: [string | undefined, number] = [undefined, Infinity];
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - word.length) >= least) continue;
    const apart = distance(lowered, candidate.toLowerCase());
    if (apart < least) [best, least] = [candidate, apart];
  }
  return best !== undefined && least <= Math.max(2, Math.floor(best.length * 0.4)) ? best : undefined;
}

/** A problem about one metadata key. The message continues the key's name. */
export function problemAt(kind: "error" | "warning" | ProblemCode, key: string, message: string): Problem {
  const [path, text] = [["metadata", key], `${key} ${message}`];
  return kind === "error" || kind === "warning"
    ? { severity: kind, path, message: text }
    : notice(kind, path, text);
}

export function errorIf(isAtFault: unknown, key: string, message: string): Problem[] {
  return isAtFault ? [problemAt("error", key, message)] : [];
}

export function unknownKeys(metadata: Readonly<Record<string, string>>, known: readonly string[]): string[] {
  return Object.keys(metadata)
    .filter((key) => !known.includes(key))
    .slice(0, MAX_UNKNOWN_KEYS_NAMED);
}

function unknownKey(key: string, known: readonly string[]): Problem {
  const ignored = IGNORED_KEYS.get(key);
  if (ignored) return problemAt(key === "metricName" ? "no-effect" : "ignored-setting", key, ignored);
  const guess = nearest(key, known);
  const advice = guess ? `did you mean ${guess}?` : "remove it";
  const message = `${quoted(key)} is not a key of this trigger and is ignored; ${advice}`;
  return notice("unknown-key", ["metadata", key], message);
}

/**
 * A slip would leave the real key at its default, and `databaseindex: 2` would read an empty database 0. Beside the
 * real key it does no harm, and for a required one `missingKey` names it.
 */
function strayKeys(
  fields: Fields,
  metadata: Readonly<Record<string, string>>,
  known: readonly string[],
): Problem[] {
  const strays = Object.keys(metadata).filter((key) => !known.includes(key));
  if (strays.length === 0) return [];
  const slipFor = slipFinder(known);
  const slips = new Map<string, Problem>();
  for (const key of strays) {
    const meant = IGNORED_KEYS.has(key) ? undefined : slipFor(key);
    if (!meant || fields[meant]?.required || metadata[meant]?.trim() || !metadata[key]?.trim()) continue;
    const message = `${quoted(key)} is not a key of this trigger; did you mean ${meant}?`;
    slips.set(key, notice("misspelt-key", ["metadata", key], message));
  }
  return [...new Set([...slips.keys(), ...strays])]
    .slice(0, MAX_UNKNOWN_KEYS_NAMED)
    .map((key) => slips.get(key) ?? unknownKey(key, known));
}

/** It names a misspelling itself, since many clients show a refusal without its warnings. */
function missingKey(name: string, unknown: readonly string[], known: readonly string[]): string {
  const misspelt = unknown.find((key) => !IGNORED_KEYS.has(key) && nearest(key, known) === name);
  return misspelt === undefined
    ? "is required; add it to the metadata"
    : `is required, and the metadata has ${quoted(misspelt)}; did you mean ${name}?`;
}

/**
 * `forwardsUnknown` is for a trigger that hands all its metadata to its source.
 * `underFormula` lets a target be any number, since no HPA will see it.
 */
export function parseFields<F extends Fields>(
  fields: F,
  metadata: Readonly<Record<string, string>>,
  { forwardsUnknown = false, underFormula = false } = {},
): Parsed<ConfigOf<F>> {
  const keys = Object.keys(metadata);
  if (keys.length > MAX_METADATA_KEYS) {
    const message = `metadata has over ${MAX_METADATA_KEYS} keys; remove some`;
    return { problems: [{ severity: "error", path: ["metadata"], message }] };
  }
  const config: Record<string, unknown> = {};
  const problems: Problem[] = [];
  const known = Object.entries(fields).flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
  const unknown = unknownKeys(metadata, known);
  for (const [name, field] of Object.entries(fields)) {
    const spellings = [name, ...(field.aliases ?? [])];
    const key = spellings.find((spelling) => metadata[spelling]?.trim()) ?? name;
    try {
      const kind = underFormula && field.kind === "target" ? "number" : field.kind;
      const value = readValue({ ...field, kind }, metadata[key]?.trim() || field.default);
      if (value !== undefined) config[name] = value;
      else if (field.required) refuse(missingKey(name, unknown, known));
    } catch (error) {
      if (!(error instanceof Invalid)) throw error;
      problems.push(problemAt("error", key, error.message));
    }
  }
  if (!forwardsUnknown) problems.push(...strayKeys(fields, metadata, known));
  return parsed(config as ConfigOf<F>, problems);
}

/** A trigger's `parse`: its fields, and then `check`, which sees only a config whose every field is valid. */
export function parserOf<F extends Fields>(
  fields: F,
  check: (config: ConfigOf<F>, context: ParseContext) => Problem[],
): (metadata: Readonly<Record<string, string>>, context: ParseContext) => Parsed<ConfigOf<F>> {
  return (metadata, context) => {
    const { config, problems } = parseFields(fields, metadata, { underFormula: context.underFormula });
    return parsed(config, config ? [...problems, ...check(config, context)] : problems);
  };
}

/** Keeps the config unless a problem is an error. */
export function parsed<Config>(config: Config | undefined, problems: readonly Problem[]): Parsed<Config> {
  const usable = config !== undefined && problems.every(({ severity }) => severity !== "error");
  return usable ? { config, problems } : { problems };
}
