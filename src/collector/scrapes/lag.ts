/** Lags are tried at 0.25, 0.5, 1, 2, 4, 6, 8 s and so on: each step is as long as the lag, within these bounds. */
const LEAST_STEP_MS = 250;
const MOST_STEP_MS = 2000;
/** After this long without a late scrape, the lag may have shrunk. */
const FORGET_MS = 600_000;

/** How long after a scrape a query sees it. That is milliseconds on a Prometheus, and seconds behind remote write. */
export class Lag {
  /** How long after a scrape to poll: one step more than the lag. Undefined until that is known. */
  pollAfterMs: number | undefined;
  /** Whether a probe is planned to find it. */
  isBeingMeasured = false;
  /** The greatest age at which a scrape was still missing. */
  #moreThanMs = 0;
  /** The least age at which one was there. */
  #atMostMs = Infinity;
  #missedAt = -Infinity;

  /** The age at which to look for a scrape next, or undefined if the lag is known well enough. */
  get ageToTryMs(): number | undefined {
    const ageMs = this.#moreThanMs + stepFrom(this.#moreThanMs);
    return this.#atMostMs <= ageMs + LEAST_STEP_MS ? undefined : ageMs;
  }

  /** With a period of 30 s, a newest scrape that is 32 s old shows a lag of over 2 s, and of at most 32 s. */
  see(ageMs: number, periodMs: number, now: number): void {
    if (ageMs - periodMs > this.#moreThanMs) {
      this.#moreThanMs = ageMs - periodMs;
      this.#missedAt = now;
    }
    // The bounds cross when the lag has grown, and the search begins anew.
    if (this.#atMostMs <= this.#moreThanMs) {
      this.#atMostMs = Infinity;
      this.pollAfterMs = undefined;
    }
    if (ageMs > this.#moreThanMs) this.#atMostMs = Math.min(this.#atMostMs, Math.max(ageMs, LEAST_STEP_MS));
    if (this.ageToTryMs === undefined) this.pollAfterMs = this.#atMostMs + stepFrom(this.#atMostMs);
  }

  /** Has a shorter lag tried, so that one slow scrape does not delay every poll for good. 4 s becomes 2 s. */
  doubt(now: number): void {
    if (now - this.#missedAt < FORGET_MS) return;
    this.#moreThanMs = Math.max(0, this.#moreThanMs - 2 * stepFrom(this.#moreThanMs / 4));
    this.#missedAt = now;
  }
}

function stepFrom(ageMs: number): number {
  return Math.min(Math.max(ageMs, LEAST_STEP_MS), MOST_STEP_MS);
}
