/** Random choices that the same seed repeats. It is mulberry32, since a story rolls millions of times. */
export class Dice {
  #state = 0x811c9dc5;

  constructor(seed: string) {
    for (const character of seed) this.#state = Math.imul(this.#state ^ character.charCodeAt(0), 0x01000193);
  }

  /** From 0 up to 1. */
  readonly roll = (): number => mixed((this.#state = (this.#state + 0x6d2b79f5) | 0));

  /** A whole number; both ends are possible. */
  between(least: number, most: number): number {
    return least + Math.floor(this.roll() * (most - least + 1));
  }

  chance(share: number): boolean {
    return this.roll() < share;
  }

  pick<const T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T;
  }
}

/** A number from 0 up to 1 that looks random, and depends on nothing but the argument. */
export function mixed(whole: number): number {
  let bits = Math.imul(whole ^ (whole >>> 15), whole | 1);
  bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
  return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
}
