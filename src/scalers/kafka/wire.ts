import type { Connection } from "@platformatic/kafka";
import { Allowance } from "../../net/allowance.ts";
import type { Dialer } from "../../net/dialer.ts";
import { SourceError } from "../../net/errors.ts";
import { connectionFailure } from "../../net/exchange.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { spell, type HostPort } from "../../net/host-port.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import type { Access } from "./login.ts";
import { saslOf } from "./sasl.ts";

/** The metadata of about 20,000 partitions. */
export const MAX_KAFKA_REPLY_BYTES = 2 ** 20;
// The library keeps each chunk apart, so a drip of single bytes costs far more than its size.
const LEAST_CHUNK_COST = 256;
// A connection is replaced after this share of its session's life, or after a day if that is sooner.
const SESSION_SHARE = 0.8;
const LONGEST_SESSION_MS = 86_400_000;

export type Library = typeof import("./library.ts");

type Done<Reply> = (error: Error | null, reply?: Reply) => void;

/** One version of one of Kafka's requests. */
export interface Api<Args extends unknown[], Reply> {
  (connection: Connection, ...args: [...Args, Done<Reply>]): void;
  key: number;
  version: number;
}

function failureOf(error: unknown, peer: string, access: Access): SourceError {
  const causes = [error as Error & { code?: unknown }];
  for (let cause = causes[0]?.cause; cause instanceof Error; cause = cause.cause) causes.push(cause);
  const has = (code: string): boolean => causes.some((cause) => cause.code === code);
  const root = causes.at(-1) as (typeof causes)[number];
  if (
    root instanceof SourceError ||
    !(has("PLT_KFK_AUTHENTICATION") || String(root.code).startsWith("PLT_"))
  ) {
    return connectionFailure(root, peer);
  }
  if (has("PLT_KFK_AUTHENTICATION") && root.code !== "PLT_KFK_NETWORK") {
    if (access.login && "refused" in access.login) access.login.refused();
    return new SourceError("unauthorized", `${peer} refused the login; check sasl and the credentials`);
  }
  return new SourceError("connection", `the connection to ${peer} broke; if this lasts, check tls and sasl`);
}

/** One logged-in connection to one broker. */
export class Wire {
  readonly library: Library;
  readonly #peer: string;
  readonly #access: Access;
  readonly #connection: Connection;
  readonly #allowance: Allowance;
  #versions: readonly { apiKey: number; minVersion: number; maxVersion: number }[] = [];

  private constructor(library: Library, connection: Connection, peer: string, access: Access) {
    this.library = library;
    this.#connection = connection;
    this.#peer = peer;
    this.#access = access;
    this.#allowance = new Allowance(peer, MAX_KAFKA_REPLY_BYTES);
  }

  static async open(broker: HostPort, access: Access, dialer: Dialer, broken: () => void): Promise<Wire> {
    const { login } = access;
    const addresses = await dialer.vet(broker.host, broker.port);
    if (login?.mechanism === "OAUTHBEARER") login.checkBroker?.(broker);
    const library = await import("./library.ts");
    const replaceInTime = (lifeMs: number): void => {
      const timer = setTimeout(broken, Math.min(lifeMs * SESSION_SHARE, LONGEST_SESSION_MS)).unref();
      dialer.signal.addEventListener("abort", () => clearTimeout(timer));
    };
    const options = {
      connectTimeout: DEFAULT_TIMEOUT_MS,
      requestTimeout: DEFAULT_TIMEOUT_MS,
      maxInflights: 64,
      tls: access.tls && (await dialer.tlsOptions(broker.host)),
      sasl: login && saslOf(login, library, replaceInTime),
    };
    const tried: Wire[] = [];
    // The library makes its own socket, so it is given an address that has passed the guard, never the name.
    const wire = await firstAnswer(addresses, dialer.signal, (address) => {
      const one = new Wire(library, new library.Connection("upbeat", options), spell(broker), access);
      tried.push(one);
      return one.#connect(address, broker.port, dialer);
    });
    for (const other of tried) if (other !== wire) other.#close();
    wire.#connection.on("error", broken).on("close", broken);
    return wire;
  }

  /** The first of the versions that the broker speaks. */
  pick<Version extends { key: number; version: number }>(...candidates: Version[]): Version {
    const api = candidates.find(({ key, version }) =>
      this.#versions.some(
        (one) => one.apiKey === key && one.minVersion <= version && version <= one.maxVersion,
      ),
    );
    if (api) return api;
    throw new SourceError("rejected", `${this.#peer} speaks none of upbeat's versions of Kafka's protocol`);
  }

  /** The reply, even if parts of it have error codes: each concerns only the trigger that asked about that part. */
  call<Args extends unknown[], Reply>(api: Api<Args, Reply>, ...args: NoInfer<Args>): Promise<Reply> {
    return new Promise((resolve, reject) => {
      api(this.#connection, ...args, (error, reply) => {
        this.#allowance.renew();
        const whole = error ? (error as { response?: Reply }).response : reply;
        if (whole) resolve(whole);
        else reject(this.#failure(error));
      });
    });
  }

  async #connect(address: string, port: number, dialer: Dialer): Promise<this> {
    const connection = this.#connection.on("error", () => undefined);
    await new Promise<void>((resolve, reject) => {
      void connection.connect(address, port, (error) => (error ? reject(this.#failure(error)) : resolve()));
      dialer.adopt(
        this.#allowance.confine(connection.socket, ({ length }) => Math.max(length, LEAST_CHUNK_COST)),
      );
      dialer.signal.addEventListener("abort", () => this.#close());
    });
    this.#versions = (await this.call(this.library.apiVersionsV1.api, "upbeat", "1")).apiKeys;
    return this;
  }

  #close(): void {
    this.#connection.close(() => undefined);
    this.#connection.socket.on("error", () => undefined).destroy();
  }

  #failure(error: unknown): SourceError {
    return this.#allowance.failure ?? failureOf(error, this.#peer, this.#access);
  }
}
