import { Emitter } from "../model/emitter.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../model/object.ts";
import { sleep } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import { backoffMs } from "./backoff.ts";
import { ApiError, hasCode } from "./errors.ts";
import { pages } from "./list.ts";
import { Multimap } from "./multimap.ts";
import type { KubeApi } from "./types.ts";
import { compareVersions } from "./versions.ts";

// kube-apiserver ends each watch by this time, so a longer silence means a dead connection.
const WATCH_SECONDS = 40;
const SILENCE_MS = (WATCH_SECONDS + 10) * 1000;
const SLICE_MS = 10;

export interface StoreOptions<Raw, T> {
  kube: KubeApi;
  log: Logger;
  /** The collection's path. */
  path: string;
  /** Selectors, such as `{ fieldSelector: "metadata.name=upbeat" }`. */
  query?: Record<string, string>;
  /** Picks the fields in use. Returning `previous` itself says that nothing of interest changed. */
  keep(raw: Raw, previous: T | undefined): T;
}

interface Rank {
  version: string | undefined;
  partial: boolean;
}

interface Entry<T> {
  rank: Rank;
  value: T;
}

type WatchEvent<Raw> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: Raw }
  | { type: "ERROR"; object: { code: number; message: string } };

/** A collection mirrored in memory by list and watch. It never gives up: every failure is retried. */
export class Store<Raw extends KubeObject, T> {
  /** Resolves after the first complete list. */
  readonly synced: Promise<void>;
  readonly #options: StoreOptions<Raw, T>;
  readonly #entries = new Map<ObjectKey, Entry<T>>();
  readonly #changes = new Emitter<[key: ObjectKey, current: T | undefined, previous: T | undefined]>();
  readonly onChange = this.#changes.on;
  #markSynced!: () => void;
  #busyMs = 0;
  /** The watch has delivered everything up to this version; undefined calls for a list. */
  #position: string | undefined;

  constructor(options: StoreOptions<Raw, T>) {
    this.#options = options;
    this.synced = new Promise((resolve) => (this.#markSynced = resolve));
  }

  get size(): number {
    return this.#entries.size;
  }

  get(key: ObjectKey): T | undefined {
    return this.#entries.get(key)?.value;
  }

  *values(): Iterable<T> {
    for (const entry of this.#entries.values()) yield entry.value;
  }

  /** A look-up by another key. It must be made before the store runs, and before any listener that uses it. */
  protected index(indexKey: (value: T) => string | undefined): (key: string) => T[] {
    const keys = new Multimap<ObjectKey>();
    this.onChange((key, current, previous) =>
      keys.move(key, previous ? indexKey(previous) : undefined, current ? indexKey(current) : undefined),
    );
    return (key) => keys.get(key).flatMap((own) => this.get(own) ?? []);
  }

  /**
   * Takes in the reply to a read or write of our own, so that the next decision need not wait for the watch.
   * A `partial` one, such as a Scale, ranks just below the whole object of its version, which is still to come.
   */
  observe(raw: Raw, partial = false): void {
    // An older reply may be of an object whose deletion the watch has already delivered.
    if (compareVersions(raw.metadata.resourceVersion, this.#position) > 0) this.#put(raw, false, partial);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { log, path, kube } = this.#options;
    const { clock } = kube;
    for (let failures = 0; !signal.aborted;) {
      const startedAt = clock.now();
      let waitMs = 0;
      try {
        this.#position ??= await this.#list(signal);
        this.#markSynced();
        await this.#watch(this.#position, signal);
      } catch (error) {
        if (signal.aborted) return;
        // A kind whose CRD is yet to come has no objects, and must not keep the replica unready.
        if (hasCode(error, 404)) this.#markSynced();
        if (isUnresumable(error)) this.#position = undefined;
        else log.warn({ path, cause: messageOf(error) }, "watch interrupted; retrying");
        waitMs = (error instanceof ApiError && error.retryAfterMs) || 0;
      }
      // A watch that ends at once, however politely, must not be reopened in a tight loop.
      failures = clock.now() - startedAt < 5000 ? failures + 1 : 0;
      if (failures > 0 || waitMs > 0)
        await sleep(clock, Math.max(waitMs, backoffMs(failures, 250, 8000, clock.random())), signal);
    }
  }

  async #list(signal: AbortSignal): Promise<string> {
    const { kube, path, query } = this.#options;
    const listed = new Set<ObjectKey>();
    let version = "";
    const known = new Map([...this.#entries].map(([key, entry]) => [key, entry.rank]));
    // Only an entry observed during the list can be newer than it. Trusting the list for all
    // others also copes with versions that went back, as after an etcd restore.
    const untouched = (key: ObjectKey): boolean => this.#entries.get(key)?.rank === known.get(key);
    for await (const page of pages<Raw>(kube, path, query, signal)) {
      version = page.metadata.resourceVersion;
      for (const raw of page.items) {
        const key = keyOf(raw.metadata);
        listed.add(key);
        this.#put(raw, untouched(key));
        await this.#giveWay();
      }
    }
    for (const key of this.#entries.keys())
      if (!listed.has(key)) this.#remove(key, untouched(key) ? undefined : version);
    return version;
  }

  async #watch(from: string, signal: AbortSignal): Promise<void> {
    const { kube, path, query } = this.#options;
    const search = new URLSearchParams({
      ...query,
      watch: "true",
      resourceVersion: from,
      allowWatchBookmarks: "true",
      timeoutSeconds: `${WATCH_SECONDS}`,
    });
    for await (const line of kube.lines(`${path}?${search.toString()}`, signal, SILENCE_MS)) {
      const event = JSON.parse(line) as WatchEvent<Raw>;
      if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.message);
      const { metadata } = event.object;
      if (event.type === "DELETED") this.#remove(keyOf(metadata), metadata.resourceVersion);
      else if (event.type !== "BOOKMARK") this.#put(event.object);
      this.#position = metadata.resourceVersion;
      await this.#giveWay();
    }
  }

  // Objects arrive many at a time, and their authors decide how long each takes to parse.
  async #giveWay(): Promise<void> {
    if (this.#busyMs < SLICE_MS) return;
    this.#busyMs = 0;
    await this.#options.kube.clock.turn();
  }

  #put(raw: Raw, authoritative = false, partial = false): void {
    const key = keyOf(raw.metadata);
    const entry = this.#entries.get(key);
    const rank = { version: raw.metadata.resourceVersion, partial };
    const order = entry ? compareRanks(rank, entry.rank) : 1;
    if (order === 0 || (order < 0 && !authoritative)) return;
    const previous = entry?.value;
    this.#isolate(key, () => {
      const value = this.#options.keep(raw, previous);
      if (entry) Object.assign(entry, { rank, value });
      else this.#entries.set(key, { rank, value });
      if (value !== previous) this.#notify(key, value, previous);
    });
  }

  /** Without a version, whatever is known goes. */
  #remove(key: ObjectKey, version: string | undefined): void {
    const entry = this.#entries.get(key);
    if (!entry || (version !== undefined && compareVersions(entry.rank.version, version) > 0)) return;
    this.#entries.delete(key);
    this.#notify(key, undefined, entry.value);
  }

  #notify(key: ObjectKey, current: T | undefined, previous: T | undefined): void {
    this.#isolate(key, () => this.#changes.emit(key, current, previous));
  }

  // One object that trips a bug must not stop the watch that all the others depend on.
  #isolate(key: ObjectKey, work: () => void): void {
    const { clock } = this.#options.kube;
    const [startedAt, busyBefore] = [clock.now(), this.#busyMs];
    try {
      work();
    } catch (error) {
      const stack = error instanceof Error ? error.stack : undefined;
      this.#options.log.error({ path: this.#options.path, key, stack }, "could not take in a change");
    }
    this.#busyMs = busyBefore + clock.now() - startedAt;
  }
}

function compareRanks(a: Rank, b: Rank): number {
  return compareVersions(a.version, b.version) || Number(b.partial) - Number(a.partial);
}

/** The version to resume from has been compacted away, or is from a future that a restore undid. */
function isUnresumable(error: unknown): boolean {
  return hasCode(error, 410) || (hasCode(error, 504) && /too large resource version/i.test(error.message));
}
