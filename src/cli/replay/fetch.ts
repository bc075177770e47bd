import pLimit from "p-limit";
import { quoted } from "../../model/text.ts";
import { SourceError } from "../../net/errors.ts";
import { Network } from "../../net/network.ts";
import { DOUBT, sampleCount, type Series, type Span } from "../../replay/types.ts";
import { HttpEndpoint } from "../../scalers/http.ts";
import { parsePrometheusRange, prometheusErrorText } from "../../scalers/prometheus-reply.ts";
import { queryCall, type PrometheusQuery } from "../../scalers/prometheus.ts";
import { isoOf } from "./times.ts";

/** Of one query, and of the HPA's syncs: over a year at 15 s. */
export const MAX_SAMPLES = 2_200_000;
/** Prometheus refuses over 11,000. Half of that keeps a piece well within its limit on samples in memory too. */
export const POINTS_PER_PIECE = 5000;
export const AT_ONCE = 3;
/** Prometheus's own limit on a query. */
export const TIMEOUT_MS = 120_000;
const MANY_SERIES = "it gives several series at once; reduce them to one, as with sum(…)";

export interface History {
  series: Series;
  /** At each time, one of `DOUBT`, or 0. */
  doubts: Series;
}

export async function send(
  query: PrometheusQuery,
  call: ReturnType<typeof queryCall>,
  network: Network,
  signal: AbortSignal,
): Promise<string> {
  const endpoint = new HttpEndpoint(
    { ...call, headers: query.customHeaders, errorText: prometheusErrorText },
    { unsafeSsl: query.unsafeSsl },
    { parameters: {}, environment: {} },
    network,
  );
  return (await endpoint.send(signal)).body;
}

function ask(query: PrometheusQuery, piece: Span, network: Network): Promise<string> {
  const range = { start: `${piece.from / 1000}`, end: `${piece.to / 1000}`, step: `${piece.stepMs / 1000}` };
  const call = queryCall(
    { ...query, queryParameters: { ...query.queryParameters, ...range } },
    "query_range",
  );
  return send(query, call, network, AbortSignal.timeout(TIMEOUT_MS));
}

// A series that ends as another begins, as when a pod is replaced, is one series to an instant query.
function fill(history: History, body: string, { from, stepMs }: Span, piece: Span): void {
  const { points, partial } = parsePrometheusRange(body);
  const seen = new Set<number>();
  // A warning does not say which points it concerns.
  if (partial)
    history.doubts.fill(
      DOUBT.partial,
      (piece.from - from) / stepMs,
      Math.floor((piece.to - from) / stepMs) + 1,
    );
  for (const [seconds, value] of points) {
    const index = Math.round((seconds * 1000 - from) / stepMs);
    const at = from + index * stepMs;
    if (seen.has(index)) throw new Error(MANY_SERIES);
    seen.add(index);
    if (at < piece.from || at > piece.to) continue;
    if (value === Infinity) history.doubts[index] = DOUBT.infinite;
    else history.series[index] = value;
  }
}

function explain(error: Error): string {
  if (!(error instanceof SourceError)) return error.message;
  if (error.status === 401 || error.status === 403)
    return `${error.message}; give --prometheus with --token or --header`;
  if (error.kind === "connection")
    return `${error.message}; give an address that this machine reaches with --prometheus, as from kubectl port-forward`;
  // One series of a piece is far below every limit on a reply.
  return error.message.endsWith("ask for less") ? MANY_SERIES : error.message;
}

/** Equal queries are fetched once. A query with no data at all is an error. */
export async function fetchHistories(
  queries: readonly PrometheusQuery[],
  span: Span,
  report: (done: number, total: number) => void,
): Promise<Map<PrometheusQuery, History>> {
  const network = new Network({ allowedSources: [], caDirectories: [] });
  const limit = pLimit(AT_ONCE);
  const { stepMs } = span;
  const pieces = Array.from({ length: Math.ceil(sampleCount(span) / POINTS_PER_PIECE) }, (_, index): Span => {
    const from = span.from + index * POINTS_PER_PIECE * stepMs;
    return { from, to: Math.min(span.to, from + (POINTS_PER_PIECE - 1) * stepMs), stepMs };
  });
  const started = new Map<string, Promise<History>>();
  let done = 0;
  const fetchOne = async (query: PrometheusQuery): Promise<History> => {
    const history = {
      series: new Float64Array(sampleCount(span)).fill(NaN),
      doubts: new Float64Array(sampleCount(span)),
    };
    const fetchPiece = async (piece: Span): Promise<void> => {
      fill(history, await ask(query, piece, network), span, piece);
      report(++done, started.size * pieces.length);
    };
    await Promise.all(pieces.map((piece) => limit(fetchPiece, piece))).catch((error: Error) => {
      throw new Error(`the query ${quoted(query.query)} failed: ${explain(error)}`);
    });
    if (!history.series.every(Number.isNaN)) return history;
    throw new Error(
      `the query ${quoted(query.query)} has no data from ${isoOf(span.from)} to ${isoOf(span.to)}; check its names and labels, and how long Prometheus keeps data`,
    );
  };
  try {
    const entries = queries.map(async (query) => {
      const key = JSON.stringify(query);
      const history = started.get(key) ?? fetchOne(query);
      started.set(key, history);
      return [query, await history] as const;
    });
    return new Map(await Promise.all(entries));
  } finally {
    limit.clearQueue();
    await network.close();
  }
}
