import type { Lease } from "../kube/election.ts";
import { LEASES, pathOf } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { keyOf, type ObjectKey } from "../model/object.ts";
import type { Logger } from "../telemetry/logger.ts";

const NAME = "operator.keda.sh";

interface Sighting {
  renewTime: string | undefined;
  /** Monotonic; already past for a Lease that nobody holds. */
  liveUntil: number;
}

/** Whether KEDA's operator holds its Lease in one namespace. */
export class KedaLease extends Store<Lease, Sighting> {
  readonly namespace: string;
  readonly key: ObjectKey;
  readonly #kube: KubeApi;

  constructor(kube: KubeApi, log: Logger, namespace: string) {
    super({
      kube,
      log,
      path: pathOf(LEASES, namespace),
      query: { fieldSelector: `metadata.name=${NAME}` },
      keep: (lease, previous) => sight(lease, previous, kube.clock.now()),
    });
    this.#kube = kube;
    this.namespace = namespace;
    this.key = keyOf({ namespace, name: NAME });
  }

  get live(): boolean {
    return (this.get(this.key)?.liveUntil ?? -Infinity) > -Infinity;
  }

  /** A watch that has gone silent looks like a dead KEDA, so the Lease is read afresh before it counts as expired. */
  async expireIfDue(): Promise<void> {
    const isDue = (): boolean =>
      this.live && this.#kube.clock.now() > (this.get(this.key)?.liveUntil ?? Infinity);
    if (!isDue()) return;
    const lease = await this.#kube.find<Lease>(pathOf(LEASES, this.namespace, NAME)).catch(() => undefined);
    if (!lease) return;
    this.observe(lease);
    const sighting = this.get(this.key);
    if (sighting && isDue() && lease.spec?.renewTime === sighting.renewTime) sighting.liveUntil = -Infinity;
  }
}

function sight({ spec = {} }: Lease, previous: Sighting | undefined, now: number): Sighting {
  const { holderIdentity, renewTime, leaseDurationSeconds = 15 } = spec;
  if (!holderIdentity) return { renewTime, liveUntil: -Infinity };
  if (previous && previous.renewTime === renewTime) return previous;
  return { renewTime, liveUntil: now + leaseDurationSeconds * 1000 };
}
