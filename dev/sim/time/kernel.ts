import type { Clock, Timer } from "../../../src/model/time.ts";
import { Dice } from "../dice.ts";
import { Agenda, type Entry } from "./agenda.ts";

/** A Monday, at the full hour. */
export const EPOCH_MS = Date.parse("2030-01-07T09:00:00Z");
const BATCH = 512;
const nextTurn = setImmediate;

/** One program on the virtual clock. It can freeze, skew or die alone. */
export class Process {
  readonly name: string;
  readonly clock: Clock;
  /** How far its wall clock is ahead. */
  skewMs = 0;
  frozenUntil = 0;
  isDead = false;

  constructor(kernel: Kernel, name: string) {
    const dice = new Dice(`${kernel.seed}/${name}`);
    // As with `performance.now()`, no two processes agree on the monotonic time.
    const origin = name === "world" ? 0 : kernel.now - dice.between(200, 900);
    const after = (ms: number, act: () => void): Timer => kernel.schedule(this, ms, act);
    this.name = name;
    this.clock = Object.assign(
      () => ({ now: kernel.now - origin, wallMs: EPOCH_MS + kernel.now + this.skewMs }),
      {
        now: () => kernel.now - origin,
        // Node waits a millisecond at least.
        after: (ms: number, act: () => void) => after(ms >= 1 ? Math.min(Math.ceil(ms), 2 ** 30) : 1, act),
        cancel: (timer: Timer | undefined) => void (timer && ((timer as Entry<Process>).act = undefined)),
        turn: () => new Promise<void>((resolve) => after(0, resolve)),
        random: dice.roll,
      },
    );
  }
}

/**
 * Runs the processes' timers one at a time, in order of virtual time. Fake-timer libraries have one clock for the
 * whole program, and so cannot freeze or skew one replica.
 */
export class Kernel {
  readonly seed: string;
  /** The process that plays everything but upbeat. Its monotonic time is the story's. */
  readonly world: Process;
  /** Whose timer is running, or last ran. */
  current: Process;
  now = 0;
  /** Told of an exception, which would have ended a real process. */
  onError: (error: unknown) => void = () => undefined;
  readonly #agenda = new Agenda<Process>();

  constructor(seed: string) {
    this.seed = seed;
    this.current = this.world = new Process(this, "world");
  }

  schedule(owner: Process, ms: number, act: () => void): Timer {
    return this.#agenda.add(this.now + ms, owner, act);
  }

  /** Node settles all promises between two immediates, so each timer's whole effect comes before the next. */
  runUntil(end: number): Promise<void> {
    return new Promise((resolve) => {
      let left = 0;
      let isDone = false;
      const step = (): void => {
        if (isDone) return;
        isDone = !this.#runNext(end);
        if (isDone) resolve();
        else if (--left === 0) refill();
      };
      const refill = (): void => {
        for (; left < BATCH; left++) nextTurn(step);
      };
      refill();
    });
  }

  #runNext(end: number): boolean {
    for (let entry; (entry = this.#agenda.takeUpTo(end));) {
      const { at, owner, act } = entry;
      if (!act || owner.isDead) continue;
      if (owner.frozenUntil > at) {
        this.#agenda.postpone(entry, owner.frozenUntil);
        continue;
      }
      this.now = at;
      this.current = owner;
      try {
        act();
      } catch (error) {
        this.onError(error);
      }
      return true;
    }
    this.now = end;
    this.current = this.world;
    return false;
  }
}
