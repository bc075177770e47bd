import { parsePromQl, selectorsOf, selectorText } from "../lang/promql/index.ts";
import { MAX_PHASES, type Sighting } from "../model/scrape.ts";
import { parsePrometheusVector, type SendQuery } from "./prometheus-reply.ts";

/** Looks back over two scrapes of a minute, in steps that tell an interval of 5 s or more. */
const [LOOK_BACK, STEP] = ["130s", "4s"];
const TWO_STEPS = "9s";

/**
 * PromQL for the scrapes that feed a query: one series for each, with the labels `at` and `period` in seconds.
 * Undefined if the query has no selector of the present, or too many.
 */
export function scrapeQuery(query: string): string | undefined {
  const tree = parsePromQl(query);
  const present = (tree ? selectorsOf(tree) : []).filter(({ offsetMs }) => offsetMs === 0);
  const selectors = [...new Set(present.map(selectorText))];
  if (selectors.length === 0 || selectors.length > MAX_PHASES) return undefined;
  const scrapes = selectors.map((selector) => {
    const at = `max by(job,instance)(timestamp(${selector}))`;
    const gaps = `(idelta(${at}[${TWO_STEPS}:${STEP}])>0)[${LOOK_BACK}:${STEP}]`;
    // The median passes over a scrape that was late or failed.
    const period = `count_values by(job,instance)("period",round(quantile_over_time(0.5,${gaps})) or ${at}*0)`;
    return `count_values by(period)("at",${at}*on(job,instance) group_left(period) ${period})`;
  });
  // One more than is of use shows that there are too many, and keeps the reply small for 500 pods too.
  return `topk(${MAX_PHASES + 1},${scrapes.join(" or ")})`;
}

/** A `Query`'s `probe`, for any PromQL. */
export async function probeScrapes(
  query: string,
  ask: SendQuery,
  signal: AbortSignal,
): Promise<Sighting | undefined> {
  const promql = scrapeQuery(query);
  if (!promql) return undefined;
  const { series, partial } = parsePrometheusVector(await ask(promql, signal));
  const scrapes = series.map(({ labels }) => ({
    atMs: Number(labels.at) * 1000,
    periodMs: Number(labels.period) * 1000,
  }));
  const atMs = (series[0]?.seconds ?? NaN) * 1000;
  const isSound = scrapes.every((scrape) => Number.isFinite(atMs + scrape.atMs + scrape.periodMs));
  return !partial && scrapes.length > 0 && isSound ? { atMs, scrapes } : undefined;
}
