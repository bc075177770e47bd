import { setMaxListeners } from "node:events";
import { backoffMs, untilAborted } from "../kube/backoff.ts";
import { ApiError, hasCode } from "../kube/errors.ts";
import { WorkQueue, type Priority } from "../kube/queue.ts";
import type { KubeApi } from "../kube/types.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Clock } from "../model/time.ts";
import type { Scope } from "../objects/scope.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { outdated, Writer } from "./writer.ts";

const WORKERS = 16;

/** When to look at the object again even if nothing happens to it. */
export type Revisit = { afterMs: number; urgent: boolean } | undefined;

/** Names a key for a reconcile. `edited` also ends a back-off, which a user's wish should not wait out. */
export type Enqueue = (key: ObjectKey, priority: Priority | "edited", afterMs?: number) => void;

/** All that the loop knows of one kind of object. */
export interface Reconciler {
  readonly kind: string;
  /** Called once, when the caches have synced. */
  watch(enqueue: Enqueue): void;
  /** Every key, for the start of a term. */
  sweep(): Iterable<[ObjectKey, Priority]>;
  /** Drops all memory, since another leader may act before this one does again. */
  forget?(): void;
  /** Rejects to be retried. Gives "gone" for an object that is no longer ours. */
  reconcile(key: ObjectKey, writer: Writer): Promise<Revisit> | "gone";
}

export interface ControllerOptions {
  kube: KubeApi;
  leadership: { readonly leading: boolean; onChange(listener: () => void): void };
  scope: Pick<Scope, "observing" | "onChange">;
  log: Logger;
  metrics: Metrics;
  clock: Clock;
}

/** The level-triggered loop for any kind: an event only names a key, and the reconcile reads what is so now. */
export class Controller {
  readonly queue: WorkQueue;
  readonly #options: ControllerOptions;
  readonly #reconcilers = new Map<string, Reconciler>();
  /** Reconciles in a row that failed. */
  readonly #failures = new Map<string, number>();
  #running = false;
  #term: { end: AbortController; writer: Writer } | undefined;

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.queue = new WorkQueue(options.clock, WORKERS, (item, waitedMs) => this.#work(item, waitedMs));
  }

  get acting(): boolean {
    const { leadership, scope } = this.#options;
    return this.#running && leadership.leading && scope.observing === undefined;
  }

  register(reconciler: Reconciler): void {
    this.#reconcilers.set(reconciler.kind, reconciler);
  }

  /** The caches must have synced. */
  async run(signal: AbortSignal): Promise<void> {
    for (const [kind, reconciler] of this.#reconcilers)
      reconciler.watch((key, priority, afterMs) => this.#add(`${kind} ${key}`, priority, afterMs));
    this.#options.leadership.onChange(() => this.#onTerm());
    this.#options.scope.onChange(() => this.#onTerm());
    this.#running = true;
    this.#onTerm();
    await untilAborted(signal);
    this.#running = false;
    this.#onTerm();
  }

  #onTerm(): void {
    if (this.acting === (this.#term !== undefined)) return;
    this.#term?.end.abort(outdated("this replica no longer leads"));
    const end = new AbortController();
    setMaxListeners(0, end.signal);
    this.#term = this.#term
      ? undefined
      : { end, writer: new Writer(this.#options.kube, end.signal, () => this.acting) };
    this.queue.clear();
    this.#failures.clear();
    for (const [kind, reconciler] of this.#reconcilers) {
      reconciler.forget?.();
      if (this.#term) for (const [key, priority] of reconciler.sweep()) this.#add(`${kind} ${key}`, priority);
    }
  }

  #add(item: string, asked: Priority | "edited", afterMs = 0): void {
    if (!this.#term) return;
    if (asked === "edited") this.#failures.delete(item);
    const priority = asked === "edited" ? "urgent" : asked;
    if (afterMs > 0) this.queue.addAfter(item, priority, afterMs);
    else this.queue.add(item, priority);
  }

  async #work(item: string, waitedMs: number): Promise<void> {
    // If the Lease has run out unnoticed, the next term's sweep brings the key back.
    if (!this.acting || !this.#term) return;
    const { metrics, log, clock } = this.#options;
    const [kind = "", key = ""] = item.split(" ");
    const startedAt = clock().now;
    let result = "success";
    try {
      const revisit = await this.#reconcilers.get(kind)?.reconcile(key, this.#term.writer);
      this.#failures.delete(item);
      if (revisit === "gone") return this.queue.cancelDelay(item);
      if (revisit) this.#add(item, revisit.urgent ? "urgent" : "routine", revisit.afterMs);
    } catch (error) {
      // A conflict or a missing object means that a cache is behind, and its watch is about to say so.
      result = hasCode(error, 404, 409) ? "conflict" : "failure";
      if (result === "failure")
        log.warn({ object: key, cause: messageOf(error) }, "reconcile failed; retrying");
      const retryAfterMs = (error instanceof ApiError && error.retryAfterMs) || 0;
      const failures = (this.#failures.get(item) ?? 0) + 1;
      this.#failures.set(item, failures);
      this.#add(
        item,
        failures < 5 ? "urgent" : "routine",
        retryAfterMs + backoffMs(failures, 100, 15_000, clock.random()),
      );
    }
    metrics.reconciles.inc({ result });
    metrics.queueWait.observe(waitedMs / 1000);
    metrics.reconcileDuration.observe((clock().now - startedAt) / 1000);
  }
}
