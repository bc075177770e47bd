import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

export interface WaitOptions {
  seconds?: number;
  everyMs?: number;
}

/** Ends a wait at once, because what it waits for can no longer happen. */
export class Hopeless extends Error {}

/** Repeats `check` until it does not throw, and gives its result. Past the deadline, its last error is thrown. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { seconds = 60, everyMs = 200 }: WaitOptions = {},
): Promise<T> {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (error instanceof Hopeless || performance.now() > deadline) throw error;
    }
    await sleep(everyMs);
  }
}

/** Repeats `check` for the whole period, and fails as soon as it throws. */
export async function stays(
  check: () => unknown,
  { seconds = 5, everyMs = 200 }: WaitOptions = {},
): Promise<void> {
  const deadline = performance.now() + seconds * 1000;
  do {
    await check();
    await sleep(everyMs);
  } while (performance.now() < deadline);
}
