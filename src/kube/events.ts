import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { plain } from "../model/text.ts";
import { sleep } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import { EVENTS, pathOf } from "./resources.ts";
import type { KubeApi } from "./types.ts";

const EVENTS_PER_SECOND = 20;
const BACKLOG = 2000;
const REPEAT_AFTER_MS = 300_000;
/** kube-apiserver refuses a note of more than 1,024 bytes. */
const NOTE_BYTES = 1000;

export interface KubeEvent {
  regarding: { apiVersion: string; kind: string; namespace: string; name: string; uid: string };
  type: "Normal" | "Warning";
  reason: string;
  note: string;
  /** A record of something that we did: it goes first, and is never taken for a repeat. */
  isAction?: boolean;
  /** When it happened, if that was before now. */
  wallMs?: number;
}

/** Sends Events at a bounded rate, off the reconciler's path. Past the backlog, the oldest are dropped. */
export class EventSink {
  readonly #kube: Pick<KubeApi, "request" | "clock">;
  readonly #log: Logger;
  readonly #reporter: { reportingController: string; reportingInstance: string };
  readonly #actions: [KubeEvent, Date][] = [];
  readonly #others: [KubeEvent, Date][] = [];
  /** When each was last sent. */
  readonly #recent = new LRUCache<string, number>({ max: BACKLOG });
  #sending = false;

  constructor(kube: Pick<KubeApi, "request" | "clock">, log: Logger, controller: string, instance: string) {
    this.#kube = kube;
    this.#log = log;
    this.#reporter = { reportingController: controller, reportingInstance: instance.slice(0, 128) };
  }

  record(event: KubeEvent, signal: AbortSignal): void {
    const { now, wallMs } = this.#kube.clock();
    if (!event.isAction) {
      const key = [event.regarding.uid, event.reason, event.note].join();
      if (now - (this.#recent.peek(key) ?? -Infinity) <= REPEAT_AFTER_MS) return;
      this.#recent.set(key, now);
    }
    const backlog = event.isAction ? this.#actions : this.#others;
    if (backlog.push([event, new Date(event.wallMs ?? wallMs)]) > BACKLOG) backlog.shift();
    if (!this.#sending) void this.#drain(signal);
  }

  async #drain(signal: AbortSignal): Promise<void> {
    this.#sending = true;
    for (let next; !signal.aborted && (next = this.#actions.shift() ?? this.#others.shift());) {
      await Promise.all([this.#send(...next), sleep(this.#kube.clock, 1000 / EVENTS_PER_SECOND, signal)]);
    }
    this.#sending = false;
  }

  async #send({ regarding, type, reason, note }: KubeEvent, at: Date): Promise<void> {
    const body = {
      apiVersion: "events.k8s.io/v1",
      kind: "Event",
      metadata: { name: `${regarding.name.slice(0, 200)}.${randomUUID().slice(-12)}` },
      eventTime: at.toISOString().replace("Z", "000Z"),
      ...this.#reporter,
      regarding,
      type,
      reason,
      action: reason,
      note: Buffer.from(plain(note.slice(0, NOTE_BYTES))).toString("utf8", 0, NOTE_BYTES),
    };
    try {
      await this.#kube.request("POST", pathOf(EVENTS, regarding.namespace), { body });
    } catch (error) {
      this.#log.debug({ reason, cause: messageOf(error) }, "could not record an Event");
    }
  }
}
