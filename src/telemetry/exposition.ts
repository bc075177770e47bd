import type { Metrics } from "./metrics.ts";
import { renderFamilies, type Family } from "./series.ts";

/** `totals` leaves out every series that tells of one namespace. */
export type Detail = "totals" | "all";

/** The text of `/metrics`. `scrape` brings gauges up to date, and gives the series that no registry holds. */
export async function* exposition(
  { registry }: Metrics,
  scrape: () => Iterable<Family>,
  detail: Detail,
): AsyncIterable<string> {
  const shows = (labels: readonly string[]): boolean =>
    detail === "all" || !labels.some((label) => label.endsWith("namespace"));
  const families = [...scrape()].filter(([{ labels }]) => shows(labels));
  const held = registry.getMetricsAsArray() as { name: string; labelNames?: string[] }[];
  for (const { name, labelNames = [] } of held) {
    if (shows(labelNames)) yield `${await registry.getSingleMetricAsString(name)}\n\n`;
  }
  yield* renderFamilies(families);
}
