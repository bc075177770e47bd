import { once } from "node:events";
import { connect, type Socket } from "node:net";
import {
  checkServerIdentity,
  connect as connectTls,
  type ConnectionOptions,
  type SecureContext,
} from "node:tls";
import { badReply, SourceError } from "./errors.ts";
import { connectionFailure } from "./exchange.ts";
import { bareHost, serverNameOf, type Destination } from "./rules.ts";
import type { TlsSettings } from "./trust.ts";
import { diallingOnly } from "./vetted-pool.ts";

/** Of one client, however many nodes its server refers it to. */
export const MAX_SOCKETS_PER_CLIENT = 256;
const CONNECT_TIMEOUT_MS = 10_000;

// Below the idle limits of the clouds' NAT gateways and load balancers.
const KEEP_ALIVE_MS = 60_000;

/** As `Network` has them. */
export interface Guard {
  resolve(destination: Destination, allowedSources?: readonly string[]): Promise<readonly string[]>;
  secureContext(tls: TlsSettings): Promise<SecureContext>;
}

export interface DialRules {
  /** Absent for plain TCP. */
  tls?: TlsSettings | undefined;
  /** The rules that the credentials in use are bound to. */
  allowedSources?: readonly string[] | undefined;
}

/**
 * The only way for one client to reach the network. Each socket passes the address guard, whether
 * a user wrote its address or a server referred us to it, and ends when the signal aborts.
 * Every method rejects with a `SourceError`.
 */
export class Dialer {
  readonly signal: AbortSignal;
  readonly #guard: Guard;
  readonly #rules: DialRules;
  readonly #sockets = new Set<Socket>();

  constructor(guard: Guard, rules: DialRules, signal: AbortSignal) {
    this.signal = signal;
    this.#guard = guard;
    this.#rules = rules;
    signal.addEventListener("abort", () => this.#sockets.forEach((socket) => socket.destroy()));
  }

  /** A connected socket, inside TLS if the rules have it. The certificate must be for `serverName`. */
  async dial(host: string, port: number, serverName = host): Promise<Socket> {
    if (!this.#rules.tls) return this.dialPlain(host, port);
    const options = await this.tlsOptions(serverName);
    const socket = await this.dialPlain(host, port);
    return this.#ready(connectTls({ ...options, socket }), "secureConnect", `${host}:${port}`);
  }

  /** A connected TCP socket, for a protocol that starts TLS by itself, with `tlsOptions`. */
  async dialPlain(host: string, port: number): Promise<Socket> {
    const dialling = diallingOnly(await this.vet(host, port));
    const socket = connect({
      host: bareHost(host),
      port,
      ...dialling,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: KEEP_ALIVE_MS,
    });
    this.adopt(socket);
    return this.#ready(socket, "connect", `${host}:${port}`);
  }

  /** For a library that must make its own socket: it may dial these addresses, never the name. */
  async vet(host: string, port: number): Promise<readonly string[]> {
    // A referral is a server's text, and this is before any message repeats it.
    if (!/^[\w.:[\]-]{1,255}$/.test(host) || !Number.isInteger(port) || port < 1 || port > 65_535) {
      badReply("the address to connect to is not a host and a port");
    }
    const { tls, allowedSources } = this.#rules;
    return this.#guard.resolve({ host, port, secure: tls !== undefined }, allowedSources);
  }

  /** Makes a socket count towards the limit, and end with the client. Throws if it may not stay. */
  adopt(socket: Socket): void {
    socket.on("error", () => undefined).once("close", () => this.#sockets.delete(socket));
    if (!this.signal.aborted && this.#sockets.size < MAX_SOCKETS_PER_CLIENT) {
      return void this.#sockets.add(socket);
    }
    socket.destroy();
    throw this.signal.aborted
      ? new SourceError("connection", "the connection was closed")
      : new SourceError("rejected", `the source needs over ${MAX_SOCKETS_PER_CLIENT} connections`);
  }

  /** For `tls.connect`. The certificate is checked against `host`, whichever address was dialled. */
  async tlsOptions(host: string): Promise<ConnectionOptions> {
    const { tls = {} } = this.#rules;
    return {
      secureContext: await this.#guard.secureContext(tls),
      rejectUnauthorized: !tls.unsafeSsl,
      servername: serverNameOf(host),
      checkServerIdentity: (_name, certificate) => checkServerIdentity(bareHost(host), certificate),
    };
  }

  async #ready(socket: Socket, event: string, peer: string): Promise<Socket> {
    const fail = (code: string) => () => socket.emit("error", Object.assign(new Error(code), { code }));
    const timer = setTimeout(fail("ETIMEDOUT"), CONNECT_TIMEOUT_MS);
    const closed = fail("ECONNRESET");
    try {
      await once(socket.on("error", () => undefined).once("close", closed), event);
      return socket;
    } catch (error) {
      socket.destroy();
      throw connectionFailure(error, peer);
    } finally {
      clearTimeout(timer);
      socket.off("close", closed);
    }
  }
}
