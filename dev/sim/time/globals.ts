import timers from "node:timers/promises";
import type { Clock, Timer } from "../../../src/model/time.ts";
import { sleep } from "../../../src/telemetry/clock.ts";
import type { Kernel } from "./kernel.ts";

/** As much of Node's Timeout as libraries use. */
class Timeout {
  readonly #clock: Clock;
  #timer: Timer;

  constructor(clock: Clock, act: () => void, ms: number, repeats: boolean) {
    const fire = (): void => {
      if (repeats) this.#timer = clock.after(ms, fire);
      act();
    };
    this.#clock = clock;
    this.#timer = clock.after(ms, fire);
  }

  close(): void {
    this.#clock.cancel(this.#timer);
  }

  unref(): this {
    return this;
  }
}

/**
 * Scalers and libraries are given no clock. Until the result is called, the global one is that of the process whose
 * timer is running.
 */
export function lendGlobals(kernel: Kernel): () => void {
  const clock = (): Clock => kernel.current.clock;
  const timer =
    (repeats: boolean) =>
    (act: (...given: unknown[]) => void, ms = 0, ...given: unknown[]) =>
      new Timeout(clock(), () => act(...given), ms, repeats);
  const clear = (timeout: Timeout | undefined): void => timeout?.close();
  const timeout = (ms: number): AbortSignal => {
    const controller = new AbortController();
    clock().after(ms, () => controller.abort(new DOMException("timed out", "TimeoutError")));
    return controller.signal;
  };
  const replacements: [object, Record<string, unknown>][] = [
    [
      globalThis,
      { setTimeout: timer(false), setInterval: timer(true), clearTimeout: clear, clearInterval: clear },
    ],
    [globalThis, { setImmediate: (act: () => void) => kernel.schedule(kernel.current, 0, act) }],
    [timers, { setTimeout: (ms: number) => sleep(clock(), ms), setImmediate: () => clock().turn() }],
    [performance, { now: () => clock().now() }],
    [Date, { now: () => clock()().wallMs }],
    [Math, { random: () => clock().random() }],
    [AbortSignal, { timeout }],
  ];
  const originals = replacements.map(([home, fakes]): [object, object] => [
    home,
    Object.fromEntries(Object.keys(fakes).map((name) => [name, Reflect.get(home, name)])),
  ]);
  const install = (all: [object, object][]): void => {
    for (const [home, fields] of all) Object.assign(home, fields);
  };
  install(replacements);
  return () => install(originals);
}
