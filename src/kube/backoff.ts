/** Doubles with each failure, and is spread over its upper half so that replicas do not retry in step. */
export function backoffMs(failures: number, firstMs: number, mostMs: number, chance = Math.random()): number {
  return Math.min(mostMs, firstMs * 2 ** Math.max(0, failures - 1)) * (0.5 + chance / 2);
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener("abort", () => resolve(), { once: true });
  });
}
