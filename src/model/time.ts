/** Waits run on the monotonic clock, `now`. The wall clock only carries them from one process to the next. */
export interface Moment {
  now: number;
  wallMs: number;
}

/** Known only to the clock that made it. */
export type Timer = object;

/** One replica's time and chance. The simulator gives each its own, so that one can freeze or skew. */
export interface Clock {
  (): Moment;
  /** The monotonic time alone. */
  now: () => number;
  /** Like `setTimeout`. A wait of more than 12 days is cut to that. */
  after: (ms: number, act: () => void) => Timer;
  cancel: (timer: Timer | undefined) => void;
  /** Resolves once the event loop has had a turn. */
  turn: () => Promise<void>;
  /** From 0 up to 1, for spreading things in time. */
  random: () => number;
}

/** A time as Kubernetes writes it, in whole seconds. */
export function timestampOf(wallMs: number): string {
  return new Date(wallMs).toISOString().replace(/\.\d+/, "");
}
