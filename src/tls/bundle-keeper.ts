import { isDeepStrictEqual } from "node:util";
import { backoffMs } from "../kube/backoff.ts";
import { hasCode } from "../kube/errors.ts";
import { pathOf } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { keyOf } from "../model/object.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import {
  repairsOf,
  slotsOf,
  trusts,
  type Holder,
  type RawHolder,
  type ServiceName,
  type Slot,
} from "./bundle-holders.ts";

// An install or an upgrade may undo a repair or two. More than that is another writer.
const FREE_REPAIRS = 3;
const CONTEST_WINDOW_MS = 10 * 60_000;

interface Seen {
  resourceVersion: string;
  slots: Slot[];
  changedAt: number;
}

export interface KeeperOptions {
  kube: KubeApi;
  log: Logger;
  service: ServiceName;
  /** How long a bundle must have been still before CAs other than ours leave it. */
  overlapMs: number;
  onChange(): void;
}

/** Keeps our CAs in the `caBundle`s of one object, which may be absent or point at another Service. */
export class BundleKeeper {
  readonly store: Store<RawHolder, Seen>;
  readonly #holder: Holder;
  readonly #options: KeeperOptions;
  #isSynced = false;
  #wanted: readonly string[] = [];
  #wantedAt = 0;
  #repairedAt: number[] = [];
  #nextAttemptAt = 0;
  #failure: string | undefined;

  constructor(holder: Holder, options: KeeperOptions) {
    this.#holder = holder;
    this.#options = options;
    this.store = new Store({
      kube: options.kube,
      log: options.log,
      path: pathOf(holder.resource),
      query: { fieldSelector: `metadata.name=${holder.name}` },
      keep(raw, previous): Seen {
        const slots = slotsOf(raw, options.service);
        const changedAt =
          previous && isDeepStrictEqual(slots, previous.slots) ? previous.changedAt : performance.now();
        return { resourceVersion: raw.metadata.resourceVersion, slots, changedAt };
      },
    });
    this.store.onChange(() => options.onChange());
    void this.store.synced.then(() => (this.#isSynced = true));
  }

  get isPublished(): boolean {
    return this.#isSynced && (this.#seen?.slots ?? []).every((slot) => trusts(slot, this.#wanted));
  }

  get problem(): string | undefined {
    const what = `${this.#holder.kind} ${this.#holder.name}`;
    if (!this.#isSynced) return `${what} has not been listed yet; if that lasts, check upbeat's RBAC`;
    if (this.#failure) return `the caBundle of ${what} could not be repaired: ${this.#failure}`;
    if (this.#recentRepairs().length <= FREE_REPAIRS || !this.#seen?.slots.length) return undefined;
    return `another writer keeps changing the caBundle of ${what}; stop it (KEDA's operator, a CA injector or a GitOps tool), or have it leave that field and insecureSkipTLSVerify alone`;
  }

  async publish(wanted: readonly string[]): Promise<void> {
    const { kube, log, overlapMs } = this.#options;
    const { kind, resource, name } = this.#holder;
    const now = performance.now();
    if (!isDeepStrictEqual(wanted, this.#wanted)) {
      // A repair for a new CA is no sign of another writer.
      [this.#wanted, this.#wantedAt, this.#repairedAt, this.#nextAttemptAt] = [wanted, now, [], 0];
    }
    const seen = this.#seen;
    const prune = seen !== undefined && now - Math.max(seen.changedAt, this.#wantedAt) >= overlapMs;
    const repairs = seen?.slots.flatMap((slot) => repairsOf(slot, wanted, prune)) ?? [];
    if (repairs.length === 0) this.#failure = undefined;
    if (!seen || repairs.length === 0 || now < this.#nextAttemptAt) return;
    try {
      // The version makes sure that the Service is still ours.
      const body = [
        { op: "replace", path: "/metadata/resourceVersion", value: seen.resourceVersion },
        ...repairs,
      ];
      const path = `${pathOf(resource, undefined, name)}?fieldManager=upbeat`;
      this.store.observe(
        await kube.request("PATCH", path, { body, contentType: "application/json-patch+json" }),
      );
      this.#failure = undefined;
      this.#repairedAt = [...this.#recentRepairs(), now];
      const excess = this.#repairedAt.length - FREE_REPAIRS;
      if (excess <= 0) return log.info({ kind, name }, "wrote the caBundle");
      this.#nextAttemptAt = now + backoffMs(excess, 5000, 60_000);
    } catch (error) {
      // The watch will bring what we missed.
      if (hasCode(error, 404, 409)) return;
      this.#failure = messageOf(error);
      this.#nextAttemptAt = now + backoffMs(1, 5000, 5000);
    }
    log.warn(this.problem);
  }

  get #seen(): Seen | undefined {
    return this.store.get(keyOf(this.#holder));
  }

  #recentRepairs(): number[] {
    return this.#repairedAt.filter((at) => performance.now() - at < CONTEST_WINDOW_MS);
  }
}
