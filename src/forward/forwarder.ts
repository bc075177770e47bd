import type { Collector } from "../collector/collector.ts";
import type { Subscription } from "../collector/query.ts";
import { untilAborted } from "../kube/backoff.ts";
import type { Hpa } from "../model/hpa.ts";
import {
  isHpaController,
  type MetricRead,
  type MetricReader,
  type Served,
  type ServedValue,
} from "../model/metric-read.ts";
import { badReply } from "../net/errors.ts";
import type { Hpas } from "../targets/hpas.ts";
import { sleep, systemClock } from "../telemetry/clock.ts";
import type { Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { isAddressable, keyOfMetric, metricsNamedBy, type MetricAddress } from "./named-metrics.ts";
import { Provider, type ProviderOptions } from "./provider.ts";

export const MAX_FORWARDED_KEYS = 20_000;
/** Of those, the ones that no HPA names. */
export const MAX_UNNAMED_FORWARDED_KEYS = 500;
export const MAX_FORWARDED_BYTES = 32 << 20;
export const UNREAD_KEY_KEPT_MS = 5 * 60_000;
export const PROVIDER_TIMEOUT_MS = 30_000;

const REFRESH_MS = 15_000;
const SWEEP_MS = 10_000;
const WARM_UP_MS = 30_000;

export interface ForwarderOptions extends ProviderOptions {
  log: Logger;
  metrics: Metrics;
  collector: Collector;
  hpas: Pick<Hpas, "synced" | "values" | "onChange">;
  /** Must be accurate by the time of `run`, or our own objects' metrics are fetched until the next sweep. */
  ownsObject: (namespace: string, name: string) => boolean;
  /** Such a metric is fetched only if a read of it comes here after all. */
  isServedHere?: (metric: string) => boolean;
}

interface Entry {
  subscription: Subscription<ServedValue[]>;
  isNamed: boolean;
  readAt: number;
  size: number;
  isFailing: boolean;
}

/** Answers for another external metrics provider from a cache of its replies, which the collector keeps fresh. */
export class Forwarder implements MetricReader {
  /** Resolves once every metric that an HPA names has been answered or has failed, or after 30 s. */
  readonly warm: Promise<void>;
  readonly #options: ForwarderOptions;
  readonly #provider: Provider;
  readonly #entries = new Map<string, Entry>();
  #markWarm!: () => void;
  #unnamed = 0;
  #size = 0;
  #isStopped = false;

  /** Throws if the URL will not do. */
  constructor(options: ForwarderOptions) {
    this.#options = options;
    this.#provider = new Provider(options);
    this.warm = new Promise((resolve) => (this.#markWarm = resolve));
  }

  read(request: MetricRead): Served {
    if (!isAddressable(request))
      return { kind: "unknown", message: "no namespace or metric has such a name" };
    const now = performance.now();
    const entry = this.#entries.get(keyOfMetric(request)) ?? this.#open(request, false);
    if (!entry) {
      const limits = `${MAX_FORWARDED_KEYS} in all, ${MAX_UNNAMED_FORWARDED_KEYS} that no HPA names`;
      return this.#without("unavailable", `upbeat forwards no more metrics (the limits are ${limits})`);
    }
    entry.readAt = now;
    const { subscription } = entry;
    if (isHpaController(request.reader)) subscription.noteRead(now);
    const { result } = subscription;
    if (!result) return this.#without("unavailable", "it is being asked; read again shortly");
    if (!result.ok) {
      const isUnknown = result.error.status === 404;
      return this.#without(isUnknown ? "unknown" : "unavailable", result.error.message);
    }
    const sinceMs = now - result.askedAt;
    if (!subscription.isFresh(result.askedAt, now)) {
      return this.#without("unavailable", `its last reply is ${Math.round(sinceMs / 1000)} s old`);
    }
    return { kind: "values", items: result.value.map((item) => ({ ...item, ageMs: item.ageMs + sinceMs })) };
  }

  /** Rejects only if the CA file is unusable at the start. */
  async run(signal: AbortSignal): Promise<void> {
    const { hpas } = this.#options;
    try {
      await this.#provider.authorities();
      await Promise.race([hpas.synced, untilAborted(signal)]);
      hpas.onChange((_key, hpa, previous) => {
        if (hpa && hpa.content !== previous?.content) this.#fetchAhead(hpa);
      });
      this.#sweep();
      await this.#warmUp(signal);
      while (!signal.aborted) {
        await sleep(systemClock, SWEEP_MS, signal);
        this.#sweep();
      }
    } finally {
      this.#isStopped = true;
      for (const [key, entry] of this.#entries) this.#close(key, entry);
      await this.#provider.close();
    }
  }

  async #warmUp(signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + WARM_UP_MS;
    for (const { isNamed, subscription } of [...this.#entries.values()]) {
      while (isNamed && !subscription.result && performance.now() < deadline && !signal.aborted)
        await sleep(systemClock, 50, signal);
    }
    this.#markWarm();
  }

  /** Gives the keys of the HPA's forwarded metrics. */
  #fetchAhead({ namespace, content }: Hpa): string[] {
    const { ownsObject, isServedHere } = this.#options;
    const named = metricsNamedBy(namespace, content.spec, ownsObject);
    return named
      .filter(({ metric }) => !isServedHere?.(metric))
      .map((address) => {
        const key = keyOfMetric(address);
        const entry = this.#entries.get(key) ?? this.#open(address, true);
        if (entry && !entry.isNamed) {
          entry.isNamed = true;
          this.#unnamed--;
        }
        return key;
      });
  }

  // A ScaledObject can become ours, or cease to be, with no change to its HPA.
  #sweep(): void {
    const named = new Set([...this.#options.hpas.values()].flatMap((hpa) => this.#fetchAhead(hpa)));
    const now = performance.now();
    for (const [key, entry] of this.#entries) {
      if (entry.isNamed ? !named.has(key) : now - entry.readAt > UNREAD_KEY_KEPT_MS) this.#close(key, entry);
    }
  }

  // A full cache refuses a new key. Evicting an old one would let readers cause any number of queries.
  #open(address: MetricAddress, isNamed: boolean): Entry | undefined {
    if (this.#isStopped || this.#entries.size >= MAX_FORWARDED_KEYS) return undefined;
    if (!isNamed && this.#unnamed >= MAX_UNNAMED_FORWARDED_KEYS) return undefined;
    const { collector, metrics, log } = this.#options;
    const { namespace, metric } = address;
    const key = keyOfMetric(address);
    const query = {
      key: `forward ${this.#options.url} ${key}`,
      origin: this.#provider.origin,
      timeoutMs: PROVIDER_TIMEOUT_MS,
      run: (signal: AbortSignal) => this.#fetch(key, address, signal),
    };
    const subscription = collector.subscribe(query, {
      intervalMs: REFRESH_MS,
      followsReads: true,
      namespace,
      onResult: (result) => {
        if (!result.ok) this.#resize(entry, 0);
        if (!result.ok && !entry.isFailing && entry.isNamed) {
          log.warn(
            { namespace, metric, cause: result.error.message },
            "the provider behind upbeat gave no value",
          );
        }
        entry.isFailing = !result.ok;
      },
    });
    const entry: Entry = { subscription, isNamed, readAt: performance.now(), size: 0, isFailing: false };
    this.#entries.set(key, entry);
    if (!isNamed) this.#unnamed++;
    metrics.forwardedKeys.set(this.#entries.size);
    return entry;
  }

  async #fetch(key: string, address: MetricAddress, signal: AbortSignal): Promise<ServedValue[]> {
    const { items, size } = await this.#provider.fetch(address, signal);
    const entry = this.#entries.get(key);
    if (!entry) return items;
    // Half is kept for the metrics that HPAs name.
    const room = entry.isNamed ? MAX_FORWARDED_BYTES : MAX_FORWARDED_BYTES / 2;
    if (this.#size - entry.size + size > room) {
      const message = `its replies would fill over ${room >> 20} MiB of upbeat's cache; narrow the selectors`;
      badReply(message);
    }
    this.#resize(entry, size);
    return items;
  }

  #resize(entry: Entry, size: number): void {
    this.#size += size - entry.size;
    entry.size = size;
  }

  #close(key: string, entry: Entry): void {
    entry.subscription.close();
    this.#resize(entry, 0);
    this.#entries.delete(key);
    if (!entry.isNamed) this.#unnamed--;
    this.#options.metrics.forwardedKeys.set(this.#entries.size);
  }

  #without(kind: "unknown" | "unavailable", cause: string): Served {
    return { kind, message: `no value from the provider at ${this.#provider.origin}: ${cause}` };
  }
}
