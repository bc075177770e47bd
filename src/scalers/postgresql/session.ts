import { once } from "node:events";
import type { Socket } from "node:net";
import pg, { type Client, type QueryArrayConfig } from "pg";
import { Allowance } from "../../net/allowance.ts";
import type { Dialer } from "../../net/dialer.ts";
import { SourceError } from "../../net/errors.ts";
import { spell, type HostPort } from "../../net/host-port.ts";
import type { Session } from "../sql/pool.ts";
import { LOGIN_TIMEOUT_MS } from "../sql/source.ts";
import { MAX_RESULT_BYTES, type Table } from "../sql/table.ts";
import type { Login } from "./connection-string.ts";
import { postgresFailure } from "./failure.ts";
import { messageWeigher } from "./weigh.ts";

const GOODBYE_MS = 1000;
const AS_TEXT = { getTypeParser: () => (text: string) => text };

/** pg calls `connect` on its socket, which must not dial again. */
function asDialled(socket: Socket): Socket {
  const connect = (): Socket => {
    process.nextTick(() => socket.emit("connect"));
    return socket;
  };
  return Object.assign(socket, { connect });
}

export class PostgresSession implements Session {
  readonly #dialer: Dialer;
  readonly #address: HostPort;
  readonly #login: Login;
  readonly #socket: Socket;
  readonly #allowance: Allowance;
  #client!: Client;
  #state: "idle" | "querying" | "ended" = "idle";

  constructor(dialer: Dialer, address: HostPort, login: Login, socket: Socket) {
    this.#dialer = dialer;
    this.#address = address;
    this.#login = login;
    this.#allowance = new Allowance(spell(address), MAX_RESULT_BYTES);
    this.#socket = socket;
  }

  get alive(): boolean {
    return this.#state !== "ended" && this.#socket.writable;
  }

  async logIn(secure: boolean): Promise<void> {
    const { user, password, database, parameters, channelBinding, sslNegotiation, sslMode } = this.#login;
    const peer = spell(this.#address);
    this.#allowance.confine(this.#socket, secure ? undefined : messageWeigher());
    let bound = false;
    const checkBinding = (): void => {
      if (channelBinding !== "require" || bound) return;
      throw new SourceError("unauthorized", `${peer} does not offer the channel_binding that is required`);
    };
    try {
      const anyName = sslMode !== "verify-full" && { checkServerIdentity: () => undefined };
      const client = (this.#client = new pg.Client({
        ...this.#address,
        user,
        database,
        // Without a function, pg would turn to upbeat's PGPASSWORD and ~/.pgpass.
        password(): string {
          checkBinding();
          if (password) return password;
          throw new SourceError("unauthorized", `${peer} asks for a password, and the trigger has none`);
        },
        stream: () => asDialled(this.#socket),
        ssl: secure && { ...(await this.#dialer.tlsOptions(this.#address.host)), ...anyName },
        sslnegotiation: secure ? sslNegotiation : "postgres",
        enableChannelBinding: secure && channelBinding !== "disable",
        connectionTimeoutMillis: LOGIN_TIMEOUT_MS,
        types: AS_TEXT,
        pipeline: true,
      }));
      // pg's own would leave most parameters out, and add upbeat's PGOPTIONS.
      Object.assign(client, {
        getStartupConf: () => ({ application_name: "upbeat", ...parameters, user, database }),
      });
      client.on("error", () => this.#socket.destroy());
      client.connection
        .once("sslconnect", () => this.#allowance.confine(client.connection.stream, messageWeigher()))
        .once("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
          bound = secure && mechanisms.includes("SCRAM-SHA-256-PLUS");
        });
      await client.connect();
      checkBinding();
    } catch (error) {
      this.#socket.destroy();
      throw this.#failure(error);
    }
  }

  query(text: string): Promise<Table> {
    return this.#whileQuerying(async () => {
      // Not sent along with the query, which would run all the same if this failed.
      await this.#run("BEGIN READ ONLY");
      // Sent together, so that a pooler gives them to one server. The rollback also undoes set_config.
      const result = this.#run(text);
      const undone = Promise.all([this.#run("ROLLBACK"), this.#run("SELECT pg_advisory_unlock_all()")]);
      await Promise.allSettled([result, undone.catch(() => this.#socket.destroy())]);
      return result;
    });
  }

  /** Asks about the server, outside the read-only transaction in which every server would seem a standby. */
  async holds(condition: string): Promise<boolean> {
    const { rows } = await this.#whileQuerying(() => this.#run(`SELECT ${condition}`));
    return rows[0]?.[0] === "t";
  }

  async end(): Promise<void> {
    const before = this.#state;
    this.#state = "ended";
    if (before === "idle") {
      setTimeout(() => this.#socket.destroy(), GOODBYE_MS).unref();
      return this.#client.end().catch(() => undefined);
    }
    this.#socket.destroy();
    if (before === "querying") await this.#cancel().catch(() => undefined);
  }

  async #whileQuerying(work: () => Promise<Table>): Promise<Table> {
    this.#state = "querying";
    this.#allowance.renew();
    try {
      return await work();
    } catch (error) {
      throw this.#failure(error);
    } finally {
      if (this.#state === "querying") this.#state = "idle";
    }
  }

  /** The extended protocol admits a single statement, so a query cannot end the transaction and then write. */
  async #run(text: string): Promise<Table> {
    const query = { text, rowMode: "array", queryMode: "extended" } as QueryArrayConfig;
    const { fields, rows } = await this.#client.query<(string | null)[]>(query);
    return { columns: fields.length, rows };
  }

  /** A server that waits for a lock does not notice a closed socket, and each poll would leave a process there. */
  async #cancel(): Promise<void> {
    const { processID, secretKey } = this.#client as unknown as { processID: number; secretKey: number };
    const socket = await this.#dialer.dialPlain(this.#address.host, this.#address.port);
    const messenger = new pg.Connection({ stream: () => socket });
    (messenger as unknown as { cancel(id: number, key: number): void }).cancel(processID, secretKey);
    setTimeout(() => socket.destroy(), GOODBYE_MS).unref();
    await once(socket.resume(), "close");
  }

  #failure(error: unknown): SourceError {
    return this.#allowance.failure ?? postgresFailure(error, spell(this.#address), this.#login.password);
  }
}

export async function openSession(
  dialer: Dialer,
  address: HostPort,
  login: Login,
  secure: boolean,
): Promise<PostgresSession> {
  const socket = await dialer.dialPlain(address.host, address.port);
  const session = new PostgresSession(dialer, address, login, socket);
  await session.logIn(secure);
  return session;
}
