import type { Clock, Timer } from "../model/time.ts";

/** Node fires a timer of more than 24 days at once. */
const LONGEST_WAIT_MS = 2 ** 30;

export const systemClock: Clock = Object.assign(() => ({ now: performance.now(), wallMs: Date.now() }), {
  now: () => performance.now(),
  after: (ms: number, act: () => void) => setTimeout(act, Math.min(ms, LONGEST_WAIT_MS)),
  cancel: (timer: Timer | undefined) => clearTimeout(timer as NodeJS.Timeout | undefined),
  turn: () => new Promise<void>((resolve) => setImmediate(resolve)),
  random: () => Math.random(),
});

/** Resolves after `ms`, or early once the signal aborts. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const end = (): void => {
      clock.cancel(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = clock.after(ms, end);
    signal?.addEventListener("abort", end);
  });
}

/** The work's result, or undefined if it takes longer than `ms`. The work itself goes on. */
export function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = clock.after(ms, () => resolve(undefined));
    void work.then(resolve, reject).finally(() => clock.cancel(timer));
  });
}
