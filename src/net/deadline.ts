import { SourceError } from "./errors.ts";

export function timedOut(what: string): SourceError {
  return new SourceError("timeout", `${what} gave no complete answer in time`);
}

/** Stops waiting at the signal for work that cannot be cancelled, or that others share. */
export function beforeDeadline<T>(work: Promise<T>, signal: AbortSignal, what: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(timedOut(what));
    if (signal.aborted) giveUp();
    else signal.addEventListener("abort", giveUp, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}

/** Runs work under a signal that aborts with the given one, or else after `ms`. */
export async function withPatience<T>(
  ms: number,
  signal: AbortSignal,
  work: (patience: AbortSignal) => Promise<T>,
): Promise<T> {
  const patience = new AbortController();
  const giveUp = (): void => patience.abort();
  const timer = setTimeout(giveUp, ms);
  signal.addEventListener("abort", giveUp);
  try {
    return await work(patience.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
  }
}
