import type { Figure } from "../fleet/figures.ts";

export type ScrapeSettings = Record<
  "objects" | "exporters" | "scrape" | "replicas" | "settle" | "window",
  number
>;

export const SCRAPE_FIGURES = {
  scaleP50S: { label: "A scrape to more replicas, median", unit: "s" },
  scaleP90S: { label: "A scrape to more replicas, p90", unit: "s" },
  wakeP50S: { label: "A scrape to a wake from zero, median", unit: "s" },
  wakeP90S: { label: "A scrape to a wake from zero, p90", unit: "s" },
  requestsPerObjectMin: { label: "Requests to Prometheus per object and minute" },
  cpuCores: { label: "CPU", unit: "cores" },
  limitS: { label: "The limit: a scrape until a query sees it, and one write", unit: "s" },
} satisfies Record<string, Figure>;

export type ScrapeFigures = Record<keyof typeof SCRAPE_FIGURES, number>;

/** The most that upbeat may have, as a share of KEDA's. */
export const SCRAPE_GOALS: Partial<ScrapeFigures> = {
  scaleP50S: 0.2,
  scaleP90S: 0.25,
  wakeP50S: 0.15,
  wakeP90S: 0.15,
  requestsPerObjectMin: 1,
};

export interface ScrapeResults {
  settings: ScrapeSettings;
  subjects: { upbeat?: ScrapeFigures; keda?: ScrapeFigures };
}
