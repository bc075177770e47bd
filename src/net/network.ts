import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import type { SecureContext } from "node:tls";
import { LRUCache } from "lru-cache";
import { ProxyAgent, type Dispatcher } from "undici";
import { TRIGGER_HEADER } from "../model/own-call.ts";
import { Connections } from "./connections.ts";
import { Addresses, type Lookup } from "./addresses.ts";
import { beforeDeadline } from "./deadline.ts";
import type { DialRules } from "./dialer.ts";
import { digest } from "./digest.ts";
import { SourceError } from "./errors.ts";
import { connectionFailure, exchange, type HttpRequest, type Reply } from "./exchange.ts";
import { allowList, checkName, permitted, type AllowList } from "./guard.ts";
import { isLocal, ownPortRefusal } from "./own-ports.ts";
import { proxyFor, type Variables } from "./proxy.ts";
import { RateLimits } from "./rate-limits.ts";
import { bareHost, destinationOf, serverNameOf, type Destination, type Rule } from "./rules.ts";
import { Trust, type TlsSettings } from "./trust.ts";
import { vettedPool } from "./vetted-pool.ts";

/** One for each origin and TLS setting. Past it, the pool longest unused is closed. */
export const MAX_POOLS = 2048;
export const MAX_REDIRECTS = 5;
const POOL_UNUSED_MS = 300_000;
const KEEP_ALIVE_MS = 90_000;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export interface NetworkOptions {
  /** The rules of `--allow-source`. With none, any address but a link-local one may be called. */
  allowedSources: readonly string[];
  /** The rules of `--allow-cloud-identity`, or `none`. */
  identityRecipients?: readonly string[];
  /** The scopes of `--allow-cloud-scope`. */
  identityScopes?: readonly string[];
  /** The ports on which this process listens. */
  ownPorts?: readonly number[];
  caDirectories: readonly string[];
  /** Default: the process's environment. */
  proxyVariables?: Variables;
  /** Default: the system's resolver. */
  lookup?: Lookup;
}

export interface RouteOptions extends DialRules {
  /** For a cloud's fixed credential endpoint, which is no source and needs no allow rule. */
  builtIn?: boolean;
}

/** The way to one origin. It holds no connection, so it needs no closing. */
export interface Route {
  /** Equal for equal origins, TLS settings and rules. */
  readonly key: string;
  readonly origin: string;
  readonly destination: Destination;
  readonly tls: TlsSettings;
  readonly lists: readonly AllowList[];
  /** Where else than to the cloud's own hosts an administrator lets upbeat's cloud identity go. */
  readonly identityRecipients: readonly Rule[];
  /** What else than the services that upbeat knows they let its tokens be for. */
  readonly identityScopes: readonly string[];
  readonly proxy: string | undefined;
}

async function systemLookup(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).map(({ address }) => address);
}

/** Every connection to a source goes through here, and so through the address guard. */
export class Network {
  /** The clients of triggers that keep a connection. */
  readonly connections: Connections = new Connections(this);
  readonly rateLimits = new RateLimits();
  readonly #lists: readonly AllowList[];
  readonly #trust: Trust;
  readonly #proxyVariables: Variables;
  readonly #addresses: Addresses;
  readonly #identity: Pick<Route, "identityRecipients" | "identityScopes">;
  readonly #ownPorts: readonly number[];
  readonly #pools = new LRUCache<string, Dispatcher>({
    max: MAX_POOLS,
    ttl: POOL_UNUSED_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (pool) => void pool.close().catch(() => undefined),
  });
  #closed = false;

  constructor(options: NetworkOptions) {
    const { allowedSources, identityRecipients = [], caDirectories, proxyVariables, lookup } = options;
    this.#lists =
      allowedSources.length > 0 ? [{ ...allowList("--allow-source", allowedSources), mayOpen: true }] : [];
    const recipients = identityRecipients.filter((rule) => rule !== "none");
    this.#identity = {
      identityRecipients: allowList("--allow-cloud-identity", recipients).rules,
      identityScopes: options.identityScopes ?? [],
    };
    this.#ownPorts = options.ownPorts ?? [];
    this.#trust = new Trust(caDirectories);
    this.#proxyVariables = proxyVariables ?? process.env;
    this.#addresses = new Addresses(lookup ?? systemLookup);
  }

  /** Does no I/O. */
  route(url: URL, { tls = {}, allowedSources, builtIn = false }: RouteOptions = {}): Route {
    const destination = destinationOf(url);
    return {
      key: digest(url.origin, tls.ca, tls.cert, tls.key, tls.unsafeSsl ?? false, allowedSources, builtIn),
      origin: url.origin,
      destination,
      tls,
      lists: builtIn ? [] : this.#listsWith(allowedSources),
      ...this.#identity,
      proxy: proxyFor(destination, this.#proxyVariables),
    };
  }

  /** The reply, whatever its status, after any redirects within the origin. Rejects with a `SourceError`. */
  async request(route: Route, request: HttpRequest, signal: AbortSignal): Promise<Reply> {
    const { origin } = route;
    const pool = route.proxy
      ? await beforeDeadline(this.#proxied(route, route.proxy), signal, origin)
      : this.#pool(route, () => this.#direct(route));
    request = { ...request, headers: { ...request.headers, [TRIGGER_HEADER]: "1" } };
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const reply = await exchange(pool, origin, request, signal);
      if (reply.status === 403 && reply.headers[TRIGGER_HEADER]) throw ownPortRefusal(origin);
      const { location } = reply.headers;
      if (!REDIRECTS.has(reply.status) || typeof location !== "string") return reply;
      const from = origin + request.path;
      const next = URL.canParse(location, from) ? new URL(location, from) : undefined;
      if (next?.origin !== origin) {
        const message = `${origin} redirects to another origin, which is not followed; use the final address, or check the credentials`;
        throw new SourceError("rejected", message, reply.status);
      }
      const asGet = reply.status === 303 && ({ method: "GET", body: undefined } as const);
      request = { ...request, ...asGet, path: next.pathname + next.search };
    }
    throw new SourceError("rejected", `${origin} redirects more than ${MAX_REDIRECTS} times`);
  }

  /**
   * The addresses that may be dialled for a destination, for a client that makes its own connections.
   * It must dial these and not the name, which could resolve differently a moment later.
   */
  resolve(destination: Destination, allowedSources?: readonly string[]): Promise<readonly string[]> {
    return this.#resolve(
      { ...destination, host: bareHost(destination.host) },
      this.#listsWith(allowedSources),
      destination.host,
    );
  }

  /** Trusts the usual roots, the CA directories and `tls.ca`. `unsafeSsl` is left to the caller. */
  secureContext(tls: TlsSettings): Promise<SecureContext> {
    return this.#trust.context(tls);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.connections.close();
    await Promise.all([...this.#pools.values()].map((pool) => pool.destroy()));
    this.#pools.clear();
  }

  #listsWith(rules: readonly string[] | undefined): readonly AllowList[] {
    if (!rules) return this.#lists;
    const name = "the upbeat.sh/allow-source annotation of the ClusterTriggerAuthentication";
    return [...this.#lists, allowList(name, rules)];
  }

  /** `name` is the host as written: a final dot spares the resolver its search path. */
  async #resolve(
    destination: Destination,
    lists: readonly AllowList[],
    name: string,
  ): Promise<readonly string[]> {
    const { host, port } = destination;
    checkName(destination, lists);
    try {
      const addresses = permitted(destination, isIP(host) ? [host] : await this.#addresses.of(name), lists);
      if (this.#ownPorts.includes(port) && addresses.some(isLocal)) throw ownPortRefusal(`${host}:${port}`);
      return addresses;
    } catch (error) {
      throw connectionFailure(error, host);
    }
  }

  #pool(route: Route, create: () => Dispatcher): Dispatcher {
    if (this.#closed) throw new SourceError("connection", "upbeat is shutting down");
    let pool = this.#pools.get(route.key);
    if (!pool) this.#pools.set(route.key, (pool = create()));
    return pool;
  }

  #direct({ origin, destination, lists, tls }: Route): Dispatcher {
    return vettedPool(origin, KEEP_ALIVE_MS, async (hostname) => ({
      addresses: await this.#resolve(destination, lists, hostname),
      tls: destination.secure ? await this.#tlsOptions(tls) : {},
    }));
  }

  // The proxy resolves the name by itself, so our own look-up is the best that the guard can judge.
  async #proxied(route: Route, uri: string): Promise<Dispatcher> {
    const { destination, lists } = route;
    await this.#resolve(destination, lists, destination.host).catch((error: SourceError) => {
      if (error.kind === "forbidden") throw error;
      permitted(destination, [], lists);
    });
    const [requestTls, proxyTls] = await Promise.all([this.#tlsOptions(route.tls), this.#tlsOptions({})]);
    return this.#pool(
      route,
      () =>
        new ProxyAgent({
          uri,
          requestTls: { ...requestTls, servername: serverNameOf(destination.host) },
          proxyTls,
          proxyTunnel: false,
          keepAliveTimeout: KEEP_ALIVE_MS,
        }),
    );
  }

  async #tlsOptions(
    tls: TlsSettings,
  ): Promise<{ secureContext: SecureContext; rejectUnauthorized: boolean }> {
    return { secureContext: await this.#trust.context(tls), rejectUnauthorized: !tls.unsafeSsl };
  }
}
