export interface Entry<Owner> {
  at: number;
  order: number;
  owner: Owner;
  /** Undefined once it is cancelled. */
  act: (() => void) | undefined;
}

const isBefore = <Owner>(a: Entry<Owner>, b: Entry<Owner>): boolean => (a.at - b.at || a.order - b.order) < 0;

/** Timers in a binary heap: by time, and then in the order in which they were set. */
export class Agenda<Owner> {
  readonly #heap: Entry<Owner>[] = [];
  #added = 0;

  add(at: number, owner: Owner, act: () => void): Entry<Owner> {
    const entry = { at, order: 0, owner, act };
    this.postpone(entry, at);
    return entry;
  }

  /** Puts back an entry that was taken. */
  postpone(entry: Entry<Owner>, at: number): void {
    const heap = this.#heap;
    entry.at = at;
    entry.order = this.#added++;
    let index = heap.length;
    for (let parent; index > 0 && isBefore(entry, (parent = heap[(index - 1) >> 1] as Entry<Owner>));) {
      heap[index] = parent;
      index = (index - 1) >> 1;
    }
    heap[index] = entry;
  }

  takeUpTo(end: number): Entry<Owner> | undefined {
    const heap = this.#heap;
    const first = heap[0];
    if (!first || first.at > end) return undefined;
    const last = heap.pop() as Entry<Owner>;
    if (last === first) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1] as Entry<Owner>, heap[child] as Entry<Owner>))
        child++;
      if (!isBefore(heap[child] as Entry<Owner>, last)) break;
      heap[index] = heap[child] as Entry<Owner>;
      index = child;
    }
    heap[index] = last;
    return first;
  }
}
