// Tells the holes in a history that were true zeros from those in which Prometheus was blind.

import pLimit from "p-limit";
import { Network } from "../../net/network.ts";
import type { Series, Span } from "../../replay/types.ts";
import type { SendQuery } from "../../scalers/prometheus-reply.ts";
import { judgeEmptyResult } from "../../scalers/prometheus-witnesses.ts";
import { queryCall, type PrometheusQuery } from "../../scalers/prometheus.ts";
import { AT_ONCE, send, TIMEOUT_MS } from "./fetch.ts";

/** Each costs a query. The shorter ones beyond these count as blind, which holds a count for just their length. */
export const MAX_CHECKED_HOLES = 500;

/** Indexes into a series. `to` is the first one after the hole. */
interface Hole {
  from: number;
  to: number;
}

function holesIn(series: Series): Hole[] {
  const holes: Hole[] = [];
  for (const [index, value] of series.entries()) {
    if (!Number.isNaN(value)) continue;
    const last = holes.at(-1);
    if (last?.to === index) last.to++;
    else holes.push({ from: index, to: index + 1 });
  }
  return holes;
}

/** Asks what a running upbeat would have asked as each hole began. That verdict then lasts until data returns. */
export async function blindHoles(query: PrometheusQuery, series: Series, span: Span): Promise<Hole[]> {
  const holes = holesIn(series).sort((a, b) => b.to - b.from - (a.to - a.from));
  const network = new Network({ allowedSources: [], caDirectories: [] });
  // A server that cannot answer one such question is not asked hundreds.
  let hasFailed = false;
  const isBlind = async ({ from }: Hole, rank: number): Promise<boolean> => {
    if (rank >= MAX_CHECKED_HOLES || hasFailed) return true;
    const ask: SendQuery = (promql, signal) => {
      const call = queryCall({ ...query, query: promql });
      call.url.search += `&time=${(span.from + from * span.stepMs) / 1000}`;
      return send(query, call, network, signal);
    };
    try {
      const { kind } = await judgeEmptyResult(query.query, ask, AbortSignal.timeout(TIMEOUT_MS), false);
      return kind === "lost" || kind === "unknown";
    } catch {
      return (hasFailed = true);
    }
  };
  const limit = pLimit(AT_ONCE);
  const verdicts = await Promise.all(holes.map((hole, rank) => limit(isBlind, hole, rank)));
  await network.close();
  return holes.filter((_, index) => verdicts[index]);
}
