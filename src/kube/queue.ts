import type { Clock, Timer } from "../model/time.ts";

export type Priority = "urgent" | "routine";

/**
 * Keys waiting for work. A key waits at most once, is held by one worker at a time, and if it is added
 * meanwhile it is worked on again afterwards.
 */
export class WorkQueue {
  /** Insertion order is the order of service; the value is when the key began to wait. */
  readonly #waiting = { urgent: new Map<string, number>(), routine: new Map<string, number>() };
  readonly #held = new Map<string, Priority | undefined>();
  readonly #timers = new Map<string, { timer: Timer; dueAt: number }>();
  readonly #clock: Clock;
  readonly #workers: number;
  readonly #work: (key: string, waitedMs: number) => Promise<void>;
  #routineHeld = 0;
  #dispatching = false;

  /** `work` must not reject. */
  constructor(clock: Clock, workers: number, work: (key: string, waitedMs: number) => Promise<void>) {
    this.#clock = clock;
    this.#workers = workers;
    this.#work = work;
  }

  depth(priority: Priority): number {
    return this.#waiting[priority].size;
  }

  add(key: string, priority: Priority): void {
    const { urgent, routine } = this.#waiting;
    if (this.#held.has(key)) {
      if (this.#held.get(key) !== "urgent") this.#held.set(key, priority);
    } else if (!urgent.has(key)) {
      const since = routine.get(key) ?? this.#clock.now();
      if (priority === "urgent") routine.delete(key);
      this.#waiting[priority].set(key, since);
      this.#dispatchSoon();
    }
  }

  /** Of several delays for one key, the earliest stands. */
  addAfter(key: string, priority: Priority, delayMs: number): void {
    const dueAt = this.#clock.now() + delayMs;
    if ((this.#timers.get(key)?.dueAt ?? Infinity) <= dueAt) return;
    this.cancelDelay(key);
    const fire = (): void => {
      this.#timers.delete(key);
      this.add(key, priority);
    };
    this.#timers.set(key, { timer: this.#clock.after(Math.ceil(delayMs), fire), dueAt });
  }

  cancelDelay(key: string): void {
    this.#clock.cancel(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }

  clear(): void {
    for (const key of this.#timers.keys()) this.cancelDelay(key);
    this.#waiting.urgent.clear();
    this.#waiting.routine.clear();
  }

  // Work that needs no I/O would otherwise run as one long chain of promises and hold up the event loop.
  #dispatchSoon(): void {
    if (this.#dispatching) return;
    this.#dispatching = true;
    void this.#clock.turn().then(() => {
      this.#dispatching = false;
      this.#dispatch("urgent", () => this.#held.size < this.#workers);
      // Half the workers stay free for urgent keys, however slow the routine work is.
      this.#dispatch(
        "routine",
        () => this.#held.size < this.#workers && this.#routineHeld < this.#workers / 2,
      );
    });
  }

  #dispatch(priority: Priority, hasRoom: () => boolean): void {
    const waiting = this.#waiting[priority];
    for (const [key, since] of waiting) {
      if (!hasRoom()) return;
      waiting.delete(key);
      this.#held.set(key, undefined);
      if (priority === "routine") this.#routineHeld++;
      void this.#work(key, this.#clock.now() - since).finally(() => {
        const again = this.#held.get(key);
        this.#held.delete(key);
        if (priority === "routine") this.#routineHeld--;
        if (again) this.add(key, again);
        this.#dispatchSoon();
      });
    }
  }
}
