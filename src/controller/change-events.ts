import { scaledNote } from "../model/count-change.ts";
import type { EventReason, ObjectEvent } from "../model/reasons.ts";
import type { Clock } from "../model/time.ts";

/** An object gets this many Events about its count at once, and after that one in each interval. */
export const CHANGE_EVENT_BURST = 20;
export const CHANGE_EVENT_INTERVAL_MS = 30_000;

export interface Change {
  workload: string;
  from: number;
  to: number;
  wallMs: number;
  reason: EventReason;
  why: string;
}

/** Rations one object's Events about its count. The changes that have to wait share one Event. */
export class ChangeEvents {
  /** When the whole burst is available again. */
  #restedAt = -Infinity;
  #waiting: { from: number; count: number; least: number; most: number; last: Change } | undefined;

  add(change: Change, clock: Clock, send: (event: ObjectEvent) => void): void {
    const { from, to } = change;
    const before = this.#waiting;
    this.#waiting = {
      from: before?.from ?? from,
      count: (before?.count ?? 0) + 1,
      least: Math.min(before?.least ?? from, to),
      most: Math.max(before?.most ?? from, to),
      last: change,
    };
    if (before) return;
    const { now } = clock();
    const waitMs = this.#restedAt - now - (CHANGE_EVENT_BURST - 1) * CHANGE_EVENT_INTERVAL_MS;
    this.#restedAt = Math.max(this.#restedAt, now) + CHANGE_EVENT_INTERVAL_MS;
    if (waitMs > 0) clock.after(waitMs, () => this.#flush(send));
    else this.#flush(send);
  }

  #flush(send: (event: ObjectEvent) => void): void {
    if (!this.#waiting) return;
    const { from, count, least, most, last } = this.#waiting;
    this.#waiting = undefined;
    const { workload, to, reason, wallMs } = last;
    const others =
      count > 1 ? `${count} changes between ${least} and ${most}, the last from ${last.from}: ` : "";
    send({ reason, note: scaledNote(workload, from, to, others + last.why), isAction: true, wallMs });
  }
}
