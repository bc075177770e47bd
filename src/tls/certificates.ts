import { X509Certificate } from "node:crypto";
import { backoffMs } from "../kube/backoff.ts";
import { pathOf, SECRETS } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { Emitter } from "../model/emitter.ts";
import { sleep, systemClock } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { authoritiesIn, CUSTOM_HOLDERS, HOLDERS } from "./bundle-holders.ts";
import { BundleKeeper } from "./bundle-keeper.ts";
import { loadFiles, type CertificateFiles, type Offer } from "./files.ts";
import { expiryOf, type Issued, type KeyPair, type Order } from "./order.ts";
import { loadSecret, SECRET_NAME } from "./secret.ts";

const DEFAULT_LIFETIME_MS = 365 * 24 * 3_600_000;

const SYNC_WAIT_MS = 10_000;
const LEAST_PAUSE_MS = 50;

export interface CertificateOptions {
  kube: KubeApi;
  log: Logger;
  metrics: Metrics;
  namespace: string;
  serviceName: string;
  servesCustomMetrics?: boolean;
  /** Without files, the replicas share a certificate and a CA of their own through a Secret. */
  files?: CertificateFiles | undefined;
  /** Of a serving certificate. The CA's is a multiple, and a short one also shortens the waits of a rotation. */
  lifetimeMs?: number | undefined;
  /** By default in a child process. */
  issue?: (order: Order) => Promise<Issued>;
}

export interface CertificateReport {
  /** RFC 3339; absent until there is a certificate. */
  notAfter: string | undefined;
  source: "secret" | "files";
  caBundleProblems: string[];
  /** Why the last attempt to load or renew the certificate failed. */
  renewalProblem: string | undefined;
}

/** The certificate to serve. One under a new CA is served only after kube-apiserver has had time to trust that CA. */
export class Certificates {
  /** Resolves once there is a certificate and its CA has been offered to every `caBundle`. */
  readonly ready: Promise<void>;
  readonly #options: CertificateOptions;
  readonly #lifetimeMs: number;
  readonly #keepers: BundleKeeper[];
  readonly #changes = new Emitter();
  readonly onChange = this.#changes.on;
  #markReady!: () => void;
  #serving: (Offer & { expiresAt: number }) | undefined;
  #offer: Offer | undefined;
  #publishedAt: number | undefined;
  #renewalProblem: string | undefined;
  #wake = new AbortController();

  constructor(options: CertificateOptions) {
    const { kube, log, namespace, serviceName, files } = options;
    this.#options = options;
    this.#lifetimeMs = options.lifetimeMs ?? DEFAULT_LIFETIME_MS;
    this.ready = new Promise((resolve) => (this.#markReady = resolve));
    const service = { namespace, name: serviceName };
    const overlapMs = Math.min(10 * 60_000, this.#lifetimeMs / 2);
    const onChange = (): void => this.#wake.abort();
    const holders =
      files && files.ca === undefined
        ? []
        : [...HOLDERS, ...(options.servesCustomMetrics ? CUSTOM_HOLDERS : [])];
    this.#keepers = holders.map(
      (holder) => new BundleKeeper(holder, { kube, log, service, overlapMs, onChange }),
    );
  }

  current(): KeyPair {
    if (!this.#serving) throw new Error("there is no serving certificate yet");
    return { cert: this.#serving.cert, key: this.#serving.key };
  }

  report(): CertificateReport {
    return {
      notAfter: this.#serving && new Date(this.#serving.expiresAt).toISOString(),
      source: this.#options.files ? "files" : "secret",
      caBundleProblems: this.#keepers.flatMap((keeper) => keeper.problem ?? []),
      renewalProblem: this.#renewalProblem,
    };
  }

  /** Rejects only if certificate files are unusable at the start. */
  async run(signal: AbortSignal): Promise<void> {
    const ended = new AbortController();
    signal.addEventListener("abort", () => this.#wake.abort(), { once: true });
    const watches = this.#keepers.map(({ store }) => store.run(ended.signal));
    if (!this.#options.files) watches.push(this.#watchSecret(ended.signal));
    await Promise.all([...watches, this.#maintain(signal).finally(() => ended.abort())]);
  }

  /** Whoever deletes the Secret after a leak should not wait for the next poll. */
  #watchSecret(signal: AbortSignal): Promise<void> {
    const { kube, log, namespace } = this.#options;
    const store = new Store({
      kube,
      log,
      path: pathOf(SECRETS, namespace),
      query: { fieldSelector: `metadata.name=${SECRET_NAME}` },
      keep: ({ metadata }): string => metadata.resourceVersion,
    });
    store.onChange(() => this.#wake.abort());
    return store.run(signal);
  }

  async #maintain(signal: AbortSignal): Promise<void> {
    const synced = Promise.all(this.#keepers.map(({ store }) => store.synced));
    const syncedOrLate = Promise.race([synced, sleep(systemClock, SYNC_WAIT_MS, signal)]);
    for (let failures = 0; !signal.aborted;) {
      this.#wake = new AbortController();
      // Loading comes first, since a changed caBundle may be another replica's news of a new CA.
      failures = (await this.#load()) ? 0 : failures + 1;
      if (this.#offer) {
        await syncedOrLate;
        await this.#advance(this.#offer);
      }
      const isSettled =
        this.#offer?.ca === this.#serving?.ca && this.#keepers.every((keeper) => keeper.isPublished);
      const pollMs = Math.min(isSettled && !this.#options.files ? 60_000 : 2000, this.#lifetimeMs / 20);
      await sleep(systemClock, failures > 0 ? backoffMs(failures, 500, 10_000) : pollMs, this.#wake.signal);
      await sleep(systemClock, LEAST_PAUSE_MS, signal);
    }
  }

  async #load(): Promise<boolean> {
    const { kube, log, namespace, serviceName, files, issue = issueInChild } = this.#options;
    const host = `${serviceName}.${namespace}.svc`;
    try {
      let offer: Offer;
      if (files) offer = await loadFiles(files, host);
      else {
        const hosts = [host, `${host}.cluster.local`];
        const issued = await loadSecret({ kube, log, namespace, hosts, lifetimeMs: this.#lifetimeMs, issue });
        offer = { ...issued.serving, ca: issued.authority.cert };
      }
      if (offer.ca !== this.#offer?.ca) this.#publishedAt = undefined;
      this.#offer = offer;
      this.#renewalProblem = undefined;
      return true;
    } catch (error) {
      if (files && !this.#offer) throw error;
      const cause = messageOf(error);
      if (cause !== this.#renewalProblem)
        log.warn({ cause }, "could not load the serving certificate; retrying");
      this.#renewalProblem = cause;
      return false;
    }
  }

  async #advance(offer: Offer): Promise<void> {
    const serving = this.#serving;
    const wanted = authoritiesIn(`${offer.ca ?? ""}\n${serving?.ca ?? ""}`);
    await Promise.all(this.#keepers.map((keeper) => keeper.publish(wanted)));
    this.#options.metrics.caBundleProblems.set(this.report().caBundleProblems.length);
    const now = performance.now();
    this.#publishedAt = this.#keepers.every((keeper) => keeper.isPublished)
      ? (this.#publishedAt ?? now)
      : undefined;

    // Each kube-apiserver learns of a new caBundle by a watch of its own.
    const settleMs = Math.min(10_000, this.#lifetimeMs / 10);
    const isTrusted = offer.ca === serving?.ca || now - (this.#publishedAt ?? now) >= settleMs;
    if (!serving || isTrusted || serving.expiresAt - Date.now() < settleMs) this.#serve(offer);
  }

  #serve(offer: Offer): void {
    const isNew = offer.cert !== this.#serving?.cert;
    const expiresAt = expiryOf(new X509Certificate(offer.cert));
    this.#serving = { ...offer, expiresAt };
    if (!isNew) return;
    this.#options.metrics.certificateExpiry.set(expiresAt / 1000);
    this.#options.log.info({ notAfter: new Date(expiresAt).toISOString() }, "serving a new certificate");
    this.#changes.emit();
    this.#markReady();
  }
}

async function issueInChild(order: Order): Promise<Issued> {
  return (await import("./issuer-process.ts")).issueInChild(order);
}
