import { badReply } from "../net/errors.ts";
import { fieldsOf, parseJson } from "../net/json.ts";

/** Sends an instant query to one server, and gives the reply's body. */
export type SendQuery = (promql: string, signal: AbortSignal) => Promise<string>;

export interface InstantResult {
  /** Undefined for no series. It may be NaN or infinite. */
  value: number | undefined;
  partial: boolean;
}

export interface Series {
  labels: Readonly<Record<string, unknown>>;
  /** When the query was evaluated, by the server's clock. */
  seconds: number;
  value: number;
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const NOT_FINITE = /^(nan|[+-]?inf(inity)?)$/i;

/** The `error` of an error envelope, which may be shown to users. */
export function prometheusErrorText(body: string): string | undefined {
  if (!/"status"\s*:\s*"error"/.test(body)) return undefined;
  const { status, error } = fieldsOf(parseJson(body));
  return status === "error" && typeof error === "string" ? error : undefined;
}

/** The `[time, value]` pair of a result, if it has one. */
function onlyPair(data: unknown): unknown {
  const { resultType, result } = fieldsOf(data);
  if (resultType === "scalar") return result ?? badReply("the reply's scalar has no value");
  if (resultType === "matrix")
    badReply("the query gives a range of values; reduce it, as with max_over_time(…)");
  if (resultType !== "vector")
    badReply("the query gives neither a vector nor a scalar; make it give one number");
  // Servers written in Go encode an empty list as null.
  if (result === null) return undefined;
  if (!Array.isArray(result)) badReply("the reply's vector is not a list");
  if (result.length > 1)
    badReply(`the query gives ${result.length} series; reduce them to one, as with sum(…)`);
  if (result.length === 0) return undefined;
  const { value, histogram } = fieldsOf(result[0]);
  if (histogram) badReply("the query gives a histogram; take a number from it, as with histogram_count(…)");
  return value ?? badReply("the reply's series has no value");
}

function numberIn(pair: unknown): number {
  const text: unknown = Array.isArray(pair) ? pair[1] : undefined;
  if (typeof text === "string" && NOT_FINITE.test(text)) return /^\+?i/i.test(text) ? Infinity : NaN;
  if (typeof text === "string" && DECIMAL.test(text)) return Number(text);
  return badReply("the reply's sample is not a number");
}

/** Before 2.54, Prometheus has no `infos`, and lists its hints about a query's style among the warnings. */
function isHint(warning: unknown): boolean {
  return typeof warning === "string" && warning.startsWith("PromQL info:");
}

/** Whether a reply says that series may be missing from it. */
export function isPartial(envelope: Readonly<Record<string, unknown>>): boolean {
  const { warnings } = envelope;
  return envelope.isPartial === true || (Array.isArray(warnings) && !warnings.every(isHint));
}

function resultIn(body: string): { data: unknown; partial: boolean } {
  const envelope = fieldsOf(parseJson(body));
  const { status, data } = envelope;
  if (status !== "success")
    badReply("the reply is not a query result; check serverAddress and the credentials");
  return { data, partial: isPartial(envelope) };
}

/** The `[seconds, value]` points in the body of a range query, of all its series. Throws a `SourceError`. */
export function parsePrometheusRange(body: string): { points: [number, number][]; partial: boolean } {
  const { data, partial } = resultIn(body);
  const { resultType, result } = fieldsOf(data);
  const series: unknown = result ?? [];
  if (resultType !== "matrix" || !Array.isArray(series)) badReply("the reply is not a range of values");
  const points = series.flatMap((one) => {
    const { values } = fieldsOf(one);
    if (!Array.isArray(values))
      badReply("the query gives no numbers; take one from it, as with histogram_count(…)");
    return values.map((pair: unknown[]): [number, number] => {
      const value = numberIn(pair);
      return [Number(pair[0]), value];
    });
  });
  return { points, partial };
}

/** The one number in the body of a successful instant query. Throws a `SourceError`. */
export function parsePrometheusReply(body: string): InstantResult {
  const { data, partial } = resultIn(body);
  const pair = onlyPair(data);
  return { value: pair === undefined ? undefined : numberIn(pair), partial };
}

/** Each series in the body of a successful instant query. Throws a `SourceError`. */
export function parsePrometheusVector(body: string): { series: Series[]; partial: boolean } {
  const { data, partial } = resultIn(body);
  const { resultType, result } = fieldsOf(data);
  const all: unknown = result ?? [];
  if (resultType !== "vector" || !Array.isArray(all)) badReply("the reply is not a vector");
  const series = all.map((one): Series => {
    const { metric, value: pair } = fieldsOf(one);
    const value = numberIn(pair);
    return { labels: fieldsOf(metric), seconds: Number((pair as unknown[])[0]), value };
  });
  return { series, partial };
}
