import { systemClock } from "../telemetry/clock.ts";

const SLICE_MS = 5;

/** In the order in which the owners' turns come. */
const waiting = new Map<string | symbol, (() => void)[]>();
let serving = false;

/**
 * Resolves when the caller may do one piece of costly work, such as parsing a reply. Pieces that are ready
 * together would otherwise run back to back, with no read or timer between them. Owners take turns.
 */
export function turn(owner: string | symbol): Promise<void> {
  return new Promise((resolve) => {
    const line = waiting.get(owner);
    if (line) line.push(resolve);
    else waiting.set(owner, [resolve]);
    if (!serving) void serve();
  });
}

/**
 * For work that has begun. It waits for one piece of each owner, not for all 100 replies that its own may have
 * in line, so that they are not all half parsed at once.
 */
export const nextTurn = (): Promise<void> => turn(Symbol());

async function serve(): Promise<void> {
  serving = true;
  while (waiting.size > 0) {
    await systemClock.turn();
    const until = performance.now() + SLICE_MS;
    for (const [owner, line] of waiting) {
      waiting.delete(owner);
      line.shift()?.();
      if (line.length > 0) waiting.set(owner, line);
      // A tick comes after every promise that this one sets off, and so after the work.
      await new Promise((resolve) => process.nextTick(resolve));
      if (performance.now() >= until) break;
    }
  }
  serving = false;
}
