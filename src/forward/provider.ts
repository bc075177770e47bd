import { readFile } from "node:fs/promises";
import type { Pool } from "undici";
import { certificatesIn } from "../kube/pem.ts";
import type { ServedValue } from "../model/metric-read.ts";
import { SourceError, unusable } from "../net/errors.ts";
import { exchange } from "../net/exchange.ts";
import { Network } from "../net/network.ts";
import { destinationOf } from "../net/rules.ts";
import { vettedPool, type Vetted } from "../net/vetted-pool.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { MetricAddress } from "./named-metrics.ts";
import { valuesIn } from "./reply.ts";

const KEEP_ALIVE_MS = 60_000;

export interface ProviderOptions {
  url: string;
  /** The only CAs to trust; without it, Node's roots. It is read for each new connection. */
  caFile?: string | undefined;
  /** The name that the provider's certificate must have, if that is not the URL's host. */
  serverName?: string | undefined;
  token(): Promise<string | undefined>;
}

/**
 * The other provider's API. It has a pool of its own because our token goes there: no proxy,
 * no redirect, and none of the CAs that are trusted for sources.
 */
export class Provider {
  readonly origin: string;
  readonly #options: ProviderOptions;
  readonly #url: URL;
  readonly #pool: Pool;
  // The administrator named the provider, so of the address guard only the ban on link-local addresses applies.
  readonly #guard = new Network({ allowedSources: [], caDirectories: [] });

  /** Throws if the URL will not do. */
  constructor(options: ProviderOptions) {
    const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
    if (url?.protocol !== "https:" || url.username || url.password || url.search || url.hash) {
      throw new Error("--forward-url must be like https://NAME.NAMESPACE.svc, with no user or query");
    }
    this.origin = url.origin;
    this.#options = options;
    this.#url = url;
    this.#pool = vettedPool(url.origin, KEEP_ALIVE_MS, () => this.#vet());
  }

  /** `size` is that of the reply. Rejects with a `SourceError`. */
  async fetch(address: MetricAddress, signal: AbortSignal): Promise<{ items: ServedValue[]; size: number }> {
    const token = await this.#options.token();
    const path =
      `${this.#url.pathname.replace(/\/$/, "")}/apis/external.metrics.k8s.io/v1beta1` +
      `/namespaces/${encodeURIComponent(address.namespace)}/${encodeURIComponent(address.metric)}` +
      (address.selector && `?labelSelector=${encodeURIComponent(address.selector)}`);
    const headers = {
      accept: "application/json",
      "user-agent": "upbeat",
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const reply = await exchange(this.#pool, this.origin, { method: "GET", path, headers }, signal).catch(
      (error: SourceError) => {
        // The usual advice is for a trigger.
        error.message = error.message
          .replace("as the ca parameter", "with --forward-ca")
          .replace("for another name", "for another name; give that name with --forward-server-name");
        throw error;
      },
    );
    return { items: valuesIn(reply, token), size: reply.body.length };
  }

  /** Rejects unless the CA file, if there is one, is usable. */
  async authorities(): Promise<string | undefined> {
    const { caFile } = this.#options;
    if (caFile === undefined) return undefined;
    const bundle = await readFile(caFile, "utf8").catch((error: unknown) => {
      unusable(`--forward-ca cannot be read: ${messageOf(error)}`);
    });
    if (certificatesIn(bundle).length > 0) return bundle;
    unusable(`--forward-ca ${caFile} holds no PEM certificate`);
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  async #vet(): Promise<Vetted> {
    const addresses = await this.#guard.resolve({ ...destinationOf(this.#url), host: this.#url.hostname });
    const [ca, servername] = [await this.authorities(), this.#options.serverName];
    // Like Go, take any certificate of the bundle as an anchor, a root or not.
    return {
      addresses,
      tls: { ca, servername, allowPartialTrustChain: ca !== undefined, rejectUnauthorized: true },
    };
  }
}
