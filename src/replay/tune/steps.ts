// The staircase over one day that saves the most shortage for its cost.

import { DAY_MS, MINUTE_MS } from "../../lang/cron/expression.ts";

export const SLOT_MS = 5 * MINUTE_MS;
export const SLOTS = DAY_MS / SLOT_MS;

/** What a floor adds and saves, in replica-milliseconds, at `slot * levels + level`. Level 0 is no floor. */
export interface Ledger {
  cost: Float64Array;
  saved: Float64Array;
}

export interface Step {
  from: number;
  until: number;
  level: number;
}

/** Viterbi's algorithm: for each slot and level, the best gain of a staircase that ends there. Each step pays `fee`. */
function staircase(
  { cost, saved }: Ledger,
  price: number,
  leadSlots: number,
  fee: number,
): { steps: Step[]; gain: number } {
  const levels = cost.length / SLOTS;
  const cameFrom = new Uint8Array(cost.length);
  let gains = Float64Array.from({ length: levels }, (_, level) => (level === 0 ? 0 : -Infinity));
  for (let slot = 0; slot < SLOTS; slot++) {
    // A rise must be paid for while its pods start.
    const lead = (level: number): number =>
      price * leadSlots * (cost[Math.max(0, slot - 1) * levels + level] ?? 0);
    const before = gains;
    const top = before.indexOf(Math.max(...before));
    let below = 0;
    gains = before.map((stay, level) => {
      const rise = (before[below] ?? 0) + lead(below) - lead(level);
      const fall = top > level ? (before[top] ?? 0) : -Infinity;
      const move = Math.max(rise, fall) - (level > 0 ? fee : 0);
      const cell = slot * levels + level;
      cameFrom[cell] = stay >= move ? level : fall > rise ? top : below;
      if (stay > rise) below = level;
      return Math.max(stay, move) + (saved[cell] ?? 0) - price * (cost[cell] ?? 0);
    });
  }
  const gain = Math.max(...gains);
  const steps: Step[] = [];
  for (let [slot, until, level] = [SLOTS - 1, SLOTS, gains.indexOf(gain)]; slot >= 0; slot--) {
    const earlier = cameFrom[slot * levels + level] ?? 0;
    if (earlier === level) continue;
    if (level > 0) steps.unshift({ from: slot, until, level });
    [until, level] = [slot, earlier];
  }
  return { steps, gain };
}

/** At most `most` steps, of which each brings a fair share of what any number of steps could. */
export function cheapestSteps(ledger: Ledger, price: number, leadSlots: number, most: number): Step[] {
  const { gain } = staircase(ledger, price, leadSlots, 0);
  if (!(gain > 0)) return [];
  for (let fee = gain / 100; ; fee *= 1.5) {
    const { steps } = staircase(ledger, price, leadSlots, fee);
    if (steps.length <= most) return steps;
  }
}
