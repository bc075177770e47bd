const NONE: readonly never[] = [];

/** An index from one key to a few values. */
export class Multimap<T> {
  readonly #values = new Map<string, readonly T[]>();

  get(key: string): readonly T[] {
    return this.#values.get(key) ?? NONE;
  }

  add(key: string | undefined, value: T): void {
    this.move(value, undefined, key);
  }

  /** Moves a value from one key to another; an undefined key stands for "not indexed". */
  move(value: T, from: string | undefined, to: string | undefined): void {
    if (from === to) return;
    if (from !== undefined) {
      const rest = this.get(from).filter((other) => other !== value);
      if (rest.length > 0) this.#values.set(from, rest);
      else this.#values.delete(from);
    }
    if (to !== undefined) this.#values.set(to, this.get(to).concat([value]));
  }
}
