import { API_SERVICES, EXTERNAL_METRICS_API_SERVICE, pathOf } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { ApiService, KubeApi } from "../kube/types.ts";
import { Emitter } from "../model/emitter.ts";
import { keyOf } from "../model/object.ts";
import { coversNamespace, reasonToObserve } from "../policy/claims/scope.ts";
import { sleep } from "../telemetry/clock.ts";
import type { Logger } from "../telemetry/logger.ts";
import { KedaLease } from "./keda-lease.ts";

/** Where AKS's add-on runs KEDA. No tenant can write a Lease there. */
const ADD_ON_NAMESPACE = "kube-system";

export interface ScopeOptions {
  kube: KubeApi;
  log: Logger;
  /** Our own Service. */
  service: { namespace: string; name: string };
  kedaNamespace: string;
  /** `NAME` or `!NAME`; none means all. */
  watchNamespaces: readonly string[];
}

/** Which objects are upbeat's to run, and whether it may change anything at all. */
export class Scope {
  readonly synced: Promise<unknown>;
  readonly #options: ScopeOptions;
  readonly #apiServices: Store<ApiService, string>;
  readonly #leases: KedaLease[];
  readonly #changes = new Emitter();
  readonly onChange = this.#changes.on;
  #started = false;
  #kedaLive = true;
  #observing: string | undefined = "upbeat is starting";

  constructor(options: ScopeOptions) {
    const { kube, log, kedaNamespace } = options;
    this.#options = options;
    this.#apiServices = new Store({
      kube,
      log,
      path: pathOf(API_SERVICES),
      query: { fieldSelector: `metadata.name=${EXTERNAL_METRICS_API_SERVICE}` },
      keep: ({ spec }) => (spec.service ? keyOf(spec.service) : "kube-apiserver"),
    });
    this.#leases = [...new Set([kedaNamespace, ADD_ON_NAMESPACE])].map(
      (home) => new KedaLease(kube, log, home),
    );
    this.#apiServices.onChange(() => this.#judge());
    for (const lease of this.#leases) lease.onChange(() => this.#judge());
    this.synced = Promise.all([this.#apiServices, ...this.#leases].map(({ synced }) => synced)).then(() => {
      this.#started = true;
      this.#judge();
    });
  }

  /** Why upbeat only observes, or undefined when it acts. */
  get observing(): string | undefined {
    return this.#observing;
  }

  get kedaLive(): boolean {
    return this.#kedaLive;
  }

  /** Where KEDA is running or, if nowhere, where it is expected. */
  get kedaNamespace(): string {
    return this.#leases.find(({ live }) => live)?.namespace ?? this.#options.kedaNamespace;
  }

  /** `namespace/name` of the Service behind the external-metrics APIService. */
  get provider(): string | undefined {
    return this.#apiServices.get(keyOf({ name: EXTERNAL_METRICS_API_SERVICE }));
  }

  runs(namespace: string): boolean {
    return coversNamespace(this.#options.watchNamespaces, namespace);
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([
      this.#awaitExpiry(signal),
      ...[this.#apiServices, ...this.#leases].map((store) => store.run(signal)),
    ]);
  }

  async #awaitExpiry(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await sleep(this.#options.kube.clock, 1000, signal);
      for (const lease of this.#leases) await lease.expireIfDue();
      this.#judge();
    }
  }

  #judge(): void {
    if (!this.#started) return;
    const wasLive = this.#kedaLive;
    const { service, watchNamespaces } = this.#options;
    const kedaLease = this.#leases.find(({ live }) => live)?.key;
    this.#kedaLive = kedaLease !== undefined;
    const observing = reasonToObserve({
      service: keyOf(service),
      provider: this.provider,
      kedaLease,
      watchNamespaces,
    });
    if (observing === this.#observing && wasLive === this.#kedaLive) return;
    if (observing !== this.#observing) {
      this.#options.log.info({ cause: observing }, observing ? "only observing" : "running ScaledObjects");
    }
    this.#observing = observing;
    this.#changes.emit();
  }
}
