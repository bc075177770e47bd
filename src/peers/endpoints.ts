import { pathOf } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import type { KubeObject } from "../model/object.ts";
import type { Logger } from "../telemetry/logger.ts";

const ENDPOINT_SLICES = { group: "discovery.k8s.io", version: "v1", resource: "endpointslices" };

/** A pod behind upbeat's Service. */
export interface Endpoint {
  name: string | undefined;
  addresses: readonly string[];
  /** A pod that is shutting down serves until it exits. */
  serves: boolean;
}

interface EndpointSlice extends KubeObject {
  endpoints?: {
    addresses: string[];
    conditions?: { ready?: boolean; serving?: boolean };
    targetRef?: { name?: string };
  }[];
}

/** The pods behind upbeat's Service, of whatever release. */
export class Endpoints {
  /** Why they are not known. */
  problem: string | undefined = "upbeat has not yet listed the EndpointSlices of its Service";
  readonly #store: Store<EndpointSlice, Endpoint[]>;

  constructor(kube: KubeApi, log: Logger, service: { namespace: string; name: string }) {
    this.#store = new Store({
      kube,
      log,
      path: pathOf(ENDPOINT_SLICES, service.namespace),
      query: { labelSelector: `kubernetes.io/service-name=${service.name}` },
      keep: ({ endpoints }): Endpoint[] =>
        (endpoints ?? []).map(({ addresses, conditions, targetRef }) => ({
          name: targetRef?.name,
          addresses,
          serves: conditions?.serving ?? conditions?.ready ?? true,
        })),
    });
  }

  list(): Endpoint[] {
    return [...this.#store.values()].flat();
  }

  async run(signal: AbortSignal): Promise<void> {
    void this.#store.synced.then(() => (this.problem = undefined));
    await this.#store.run(signal);
  }
}
