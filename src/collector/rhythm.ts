/** Enough that one stall of the controller does not pass for its rhythm. */
const ROUNDS_KEPT = 3;
const FEWEST_GAPS_KEPT = 8;
/** Reads are regular while the middle half of their gaps lie this close. At the stock rate limit it is 7 s. */
const SCATTER_MS = 2000;
/** A read that is later than this was not just held up in the controller's queue. */
const LONGEST_QUEUING_MS = 5000;

/** One read of a metric by the HPA controller. */
export interface Read {
  at: number;
  /** Since the read before. Infinity for the first. */
  gapMs: number;
}

export interface Beat {
  /** The median gap. */
  hpaRoundMs: number;
  /** Undefined while the controller is behind, and its reads scatter. */
  syncPeriodMs: number | undefined;
}

/**
 * When the HPA controller will read a metric next, judged by the gaps between two reads across the fleet.
 * Only the middle half of the gaps count, so a few odd readers change nothing.
 */
export class Rhythm {
  /** Undefined until a gap has been seen. */
  beat: Beat | undefined;
  readonly #gaps: number[] = [];
  readonly #times: number[] = [];
  readonly #onCaughtUp: () => void;
  #unjudged = 0;

  /** `onCaughtUp` is called when reads that scattered have become regular. */
  constructor(onCaughtUp: () => void = () => {}) {
    this.#onCaughtUp = onCaughtUp;
  }

  record({ at, gapMs }: Read): void {
    this.#gaps.push(gapMs);
    this.#times.push(at);
    // Sorting 5,000 gaps at each 100th read keeps the cost of a read the same in any fleet.
    if (++this.#unjudged < this.#gaps.length / 50) return;
    this.#unjudged = 0;
    const before = this.beat;
    this.beat = this.#judge(at, before?.hpaRoundMs ?? gapMs);
    if (before && !before.syncPeriodMs && this.beat.syncPeriodMs) this.#onCaughtUp();
  }

  /** Undefined if reads scatter, or that read has not come. */
  likelyAfter({ at }: Read, now: number): number | undefined {
    if (!this.beat?.syncPeriodMs) return undefined;
    const nextAt = at + this.beat.hpaRoundMs;
    return now > nextAt + SCATTER_MS ? undefined : nextAt;
  }

  /**
   * An HPA's next turn may count from when it was queued, not from when it was read. So with a period of 15 s,
   * reads at 0 and 17 s may be followed by one at 30 s.
   */
  earliestAfter({ at, gapMs }: Read): number | undefined {
    const periodMs = this.beat?.syncPeriodMs;
    if (!periodMs) return undefined;
    const lateMs = Math.max(0, gapMs - periodMs);
    return at + periodMs - (lateMs < LONGEST_QUEUING_MS ? lateMs : 0);
  }

  #judge(now: number, hpaRoundMs: number): Beat {
    const forgotten = this.#firstSince(now - ROUNDS_KEPT * hpaRoundMs);
    this.#gaps.splice(0, forgotten);
    this.#times.splice(0, forgotten);
    const overall = beatOf(this.#gaps);
    if (overall.syncPeriodMs) return overall;
    // A controller that has caught up shows it in one round.
    const latest = beatOf(this.#gaps.slice(this.#firstSince(now - hpaRoundMs)));
    return latest.syncPeriodMs ? latest : overall;
  }

  #firstSince(time: number): number {
    const first = this.#times.findIndex((at) => at >= time);
    return Math.max(0, Math.min(first, this.#gaps.length - FEWEST_GAPS_KEPT));
  }
}

function beatOf(gaps: readonly number[]): Beat {
  const sorted = new Float32Array(gaps).sort();
  const quantile = (share: number): number => sorted[Math.floor(sorted.length * share)] as number;
  // The period is set in whole seconds, and a wait in the controller's queue adds to it: 14.9 to 15.8 s mean 15 s.
  const periodMs = Math.max(1, Math.floor(quantile(0.25) / 1000 + 0.1)) * 1000;
  const isRegular = quantile(0.75) - quantile(0.25) <= SCATTER_MS;
  return { hpaRoundMs: quantile(0.5), syncPeriodMs: isRegular ? periodMs : undefined };
}
