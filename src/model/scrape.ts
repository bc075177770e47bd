/** The newest scrape of a target, or evaluation of a rule. */
export interface Scrape {
  /** By the server's clock. */
  atMs: number;
  /** The time between two of them, or 0 if there has been only one. */
  periodMs: number;
}

/** What a server knows of the scrapes that feed a query. */
export interface Sighting {
  /** When it was asked, by its own clock. */
  atMs: number;
  scrapes: readonly Scrape[];
}

/** A query with more phases than this gets new data all the time, so no moment is better than another. */
export const MAX_PHASES = 6;

/** The newest scrape that a result holds. */
export interface ScrapeAge {
  /** How long before the query it began. */
  ageMs: number;
  /** From its beginning until upbeat first had a result that holds it. */
  tookMs: number;
  periodMs: number;
}
