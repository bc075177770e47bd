export const POLLING_SECONDS = 5;
export const TIMEOUT_SECONDS = 5;
export const SYNC_SECONDS = 10;
export const THRESHOLD = 10;

/** A value may be served for twice its interval plus the timeout; the rest is for the HPA to act on it. */
const READING_COUNTS_MS = (2 * POLLING_SECONDS + TIMEOUT_SECONDS + 10) * 1000;
/** kube-apiserver stamps a write in whole seconds. */
const STAMP_MS = 1000;

export interface Bounds {
  min: number;
  max: number;
}

/** A successful answer of the source. */
export interface Reading {
  at: number;
  value: number;
}

export function replicasFor(value: number, { min, max }: Bounds): number {
  return Math.min(max, Math.max(min, Math.ceil(value / THRESHOLD)));
}

/** The lowest count to which a reading allowed the app to shrink at that time. */
export function lowestJustified(readings: readonly Reading[], bounds: Bounds, at: number): number {
  const recent = readings.filter((one) => one.at >= at - READING_COUNTS_MS && one.at <= at + STAMP_MS);
  return Math.min(bounds.max, ...recent.map(({ value }) => replicasFor(value, bounds)));
}
