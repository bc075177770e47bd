import { Emitter } from "../model/emitter.ts";
import type { KubeObject } from "../model/object.ts";
import { sleep } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import { hasCode } from "./errors.ts";
import { LEASES, pathOf } from "./resources.ts";
import type { KubeApi } from "./types.ts";

const LEASE_SECONDS = 15;
const RETRY_MS = 2000;
/** A policy webhook that hangs, such as Gatekeeper's, holds each write for 4 s before it is let through. */
const REQUEST_TIMEOUT_MS = 5000;
/** Five seconds short of the Lease, so that a write begun in time lands before another replica can lead. */
const FENCE_MS = 10_000;
/** The holder's identity and address. A release that does not know it leaves it, and then the identity is another's. */
export const ADDRESS_ANNOTATION = "upbeat.sh/leader";

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface ElectionOptions {
  kube: KubeApi;
  log: Logger;
  namespace: string;
  name: string;
  identity: string;
  /** Where the others reach this replica while it leads. */
  address?: string | undefined;
}

/** Leader election on a Lease. Expiry is judged by how long the Lease has stood unchanged, never by its timestamps. */
export class Election {
  readonly #options: ElectionOptions;
  readonly #changes = new Emitter();
  readonly onChange = this.#changes.on;
  /** Whether the last round failed, so that another may hold the Lease by now. */
  isOutOfTouch = false;
  #lease: Lease | undefined;
  #changedAt = 0;
  #renewedAt = -Infinity;
  #announced = false;

  constructor(options: ElectionOptions) {
    this.#options = options;
  }

  /** Judged at each call, so a process that was frozen knows on waking that its time is up. */
  get leading(): boolean {
    return this.#options.kube.clock.now() - this.#renewedAt < FENCE_MS;
  }

  /** How long it is, at least, until another replica can take the Lease. */
  get leaseLeftMs(): number {
    return this.#renewedAt + LEASE_SECONDS * 1000 - this.#options.kube.clock.now();
  }

  get holder(): string | undefined {
    return this.#lease?.spec?.holderIdentity || undefined;
  }

  get holderAddress(): string | undefined {
    return this.holder && addressIn(this.#lease, this.holder);
  }

  /** Competes until the signal aborts, then hands the Lease back. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock } = this.#options.kube;
    const report = (error: unknown): void => {
      if (!hasCode(error, 409))
        this.#options.log.warn({ cause: messageOf(error) }, "could not update the Lease");
    };
    while (!signal.aborted) {
      // Counted from the start, or two slow writes and the pause between them would outlast the fence.
      const paused = sleep(clock, RETRY_MS * (0.75 + clock.random() / 4), signal);
      this.isOutOfTouch = await this.#withCurrentLease(() => this.#compete()).then(
        () => false,
        (error: unknown) => (report(error), true),
      );
      this.#announce();
      await paused;
    }
    this.#renewedAt = -Infinity;
    this.#announce();
    if (this.#holds()) await this.#withCurrentLease(() => this.#release()).catch(report);
  }

  // The holder writes without reading first, so its copy is outdated after a renewal whose reply was lost.
  // Waiting a round to read it again would let the term lapse, or leave the Lease unreleased.
  async #withCurrentLease(step: () => Promise<void>): Promise<void> {
    if (this.#holds()) {
      try {
        return await step();
      } catch (error) {
        if (!hasCode(error, 404, 409)) throw error;
      }
    }
    const { kube, namespace, name } = this.#options;
    this.#see(await kube.find<Lease>(pathOf(LEASES, namespace, name)));
    await step();
  }

  async #release(): Promise<void> {
    if (this.#holds()) await this.#write({ ...this.#lease?.spec, holderIdentity: "" });
  }

  async #compete(): Promise<void> {
    const { identity } = this.#options;
    const spec = this.#lease?.spec ?? {};
    const startedAt = this.#options.kube.clock.now();
    const expired = startedAt - this.#changedAt > (spec.leaseDurationSeconds ?? LEASE_SECONDS) * 1000;
    if (this.holder && !this.#holds() && !expired) {
      this.#renewedAt = -Infinity;
      return;
    }
    const now = new Date(this.#options.kube.clock().wallMs).toISOString().replace("Z", "000Z");
    const takeover = this.#holds()
      ? {}
      : { acquireTime: now, leaseTransitions: (spec.leaseTransitions ?? -1) + 1 };
    await this.#write({
      ...spec,
      ...takeover,
      holderIdentity: identity,
      leaseDurationSeconds: LEASE_SECONDS,
      renewTime: now,
    });
    // A lapse, however short, ends the term: whatever was refused during it must be looked at again.
    this.#announce();
    this.#renewedAt = startedAt;
  }

  async #write(spec: Lease["spec"]): Promise<void> {
    const { kube, namespace, name, identity, address } = this.#options;
    const metadata: Partial<Lease["metadata"]> = { name, ...this.#lease?.metadata };
    if (address && !addressIn(this.#lease, identity))
      metadata.annotations = { ...metadata.annotations, [ADDRESS_ANNOTATION]: `${identity} ${address}` };
    const body = {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata,
      spec,
    };
    const [method, path] = this.#lease
      ? (["PUT", pathOf(LEASES, namespace, name)] as const)
      : (["POST", pathOf(LEASES, namespace)] as const);
    this.#see(await kube.request<Lease>(method, path, { body, timeoutMs: REQUEST_TIMEOUT_MS }));
  }

  #see(lease: Lease | undefined): void {
    if (lease?.metadata.resourceVersion !== this.#lease?.metadata.resourceVersion)
      this.#changedAt = this.#options.kube.clock.now();
    this.#lease = lease;
  }

  #holds(): boolean {
    return this.holder === this.#options.identity;
  }

  #announce(): void {
    if (this.leading === this.#announced) return;
    this.#announced = !this.#announced;
    this.#options.log.info(this.#announced ? "leading" : "no longer leading");
    this.#changes.emit();
  }
}

function addressIn(lease: Lease | undefined, identity: string): string | undefined {
  const text = lease?.metadata.annotations?.[ADDRESS_ANNOTATION];
  return text?.startsWith(`${identity} `) ? text.slice(identity.length + 1) : undefined;
}
