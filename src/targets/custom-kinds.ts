import { may } from "../kube/access.ts";
import { pathOf } from "../kube/resources.ts";
import type { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Kind } from "../model/workload.ts";
import { sleep } from "../telemetry/clock.ts";
import type { Logger } from "../telemetry/logger.ts";
import { watchWorkloads, type Scalable, type Watched } from "./workloads.ts";

const RECHECK_MS = 60_000;

export type WorkloadStore = Store<Scalable, Watched>;

/** Watches each further kind that is in use, from when upbeat has the right to until its last user goes. */
export class CustomKinds {
  readonly #kube: KubeApi;
  readonly #log: Logger;
  readonly #onStore: (store: WorkloadStore) => void;
  readonly #watches = new Map<
    string,
    { store: WorkloadStore; users: Set<ObjectKey>; end: AbortController }
  >();

  constructor(kube: KubeApi, log: Logger, onStore: (store: WorkloadStore) => void) {
    this.#kube = kube;
    this.#log = log;
    this.#onStore = onStore;
  }

  /** The store stays empty without the right. */
  use(user: ObjectKey, kind: Kind): WorkloadStore {
    let watch = this.#watches.get(pathOf(kind));
    if (!watch) {
      watch = {
        store: watchWorkloads(this.#kube, this.#log, kind),
        users: new Set(),
        end: new AbortController(),
      };
      this.#watches.set(pathOf(kind), watch);
      this.#onStore(watch.store);
      void this.#run(watch.store, kind, watch.end.signal);
    }
    watch.users.add(user);
    return watch.store;
  }

  release(user: ObjectKey): void {
    for (const [path, { users, end }] of this.#watches) {
      if (!users.delete(user) || users.size > 0) continue;
      end.abort();
      this.#watches.delete(path);
    }
  }

  async #run(store: WorkloadStore, kind: Kind, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const allowed = await may(this.#kube, "watch", kind).catch(() => undefined);
      if (allowed) return store.run(signal);
      await sleep(this.#kube.clock, allowed === false ? RECHECK_MS : 1000, signal);
    }
  }
}
