import { once } from "node:events";
import type { Socket } from "node:net";
import { connect as connectTls, type ConnectionOptions } from "node:tls";
import { createConnection, type Connection, type ConnectionOptions as ClientOptions } from "mysql2";
import { Allowance } from "../../net/allowance.ts";
import type { Dialer } from "../../net/dialer.ts";
import { SourceError } from "../../net/errors.ts";
import { connectionFailure } from "../../net/exchange.ts";
import { spell } from "../../net/host-port.ts";
import type { Session } from "../sql/pool.ts";
import { LOGIN_TIMEOUT_MS } from "../sql/source.ts";
import { MAX_RESULT_BYTES, type Table } from "../sql/table.ts";
import type { Login } from "./dsn.ts";
import { mysqlFailure } from "./failure.ts";

const GOODBYE_MS = 1000;

const OPTIONS = {
  // Without this capability, no server can ask for a file of ours.
  flags: ["-LOCAL_FILES", "-IGNORE_SPACE"],
  // These two are as in KEDA's driver.
  charset: "UTF8MB4_GENERAL_CI",
  allowPublicKeyRetrieval: true,
  // By default, code is generated from the server's column names.
  disableEval: true,
  rowsAsArray: true,
  typeCast: (field) => field.string("utf8"),
  connectTimeout: LOGIN_TIMEOUT_MS,
} as const satisfies ClientOptions;

/** The first result that has columns: a procedure gives a list of results. */
function tableOf(rows: unknown, fields: unknown): Table {
  if (!Array.isArray(fields)) return { columns: 0, rows: [] };
  const several = fields.some((field) => field === undefined || Array.isArray(field));
  if (!several) return { columns: fields.length, rows: rows as Table["rows"] };
  const at = fields.findIndex(Boolean);
  return tableOf((rows as unknown[])[at], fields[at]);
}

class MysqlSession implements Session {
  readonly #login: Login;
  readonly #peer: string;
  readonly #socket: Socket;
  readonly #allowance: Allowance;
  #client!: Connection;
  /** What each query starts from, as the items of a SET statement. */
  #settings: readonly string[] = [];
  #tlsFailure: SourceError | undefined;
  #state: "idle" | "querying" | "ended" = "idle";

  constructor(login: Login, socket: Socket) {
    this.#login = login;
    this.#peer = spell(login.address);
    this.#allowance = new Allowance(this.#peer, MAX_RESULT_BYTES);
    this.#socket = this.#allowance.confine(socket);
  }

  get alive(): boolean {
    return this.#state !== "ended" && this.#socket.writable;
  }

  async logIn(tls: ConnectionOptions | undefined, timeoutMs: number): Promise<void> {
    const { address, user, password, database, variables = [] } = this.#login;
    const giveUp = setTimeout(() => this.#socket.destroy(), LOGIN_TIMEOUT_MS);
    try {
      this.#client = createConnection({
        ...OPTIONS,
        ...address,
        user,
        password,
        database,
        stream: this.#socket,
        ssl: tls && { rejectUnauthorized: tls.rejectUnauthorized, verifyIdentity: true },
        enableCleartextPlugin: this.#login.allowCleartextPasswords,
      });
      if (tls) this.#upgradeWith(tls);
      await once(
        this.#client.on("error", () => this.#socket.destroy()),
        "connect",
      );
      const deadline = await this.#deadlineSetting(timeoutMs);
      if (variables.length > 0) await this.#run(`SET ${variables.join(", ")}`).catch(refuseVariables);
      this.#settings = [
        `NAMES utf8mb4 COLLATE ${OPTIONS.charset}`,
        ...deadline,
        ...variables,
        "autocommit = 1",
      ];
      await this.#prepare();
    } catch (error) {
      this.#socket.destroy();
      throw this.#failure(error);
    } finally {
      clearTimeout(giveUp);
    }
  }

  async query(text: string): Promise<Table> {
    this.#state = "querying";
    try {
      return await this.#run(text);
    } catch (error) {
      throw this.#failure(error);
    } finally {
      await this.#reset().catch(() => this.#socket.destroy());
      if (this.#state === "querying") this.#state = "idle";
    }
  }

  async end(): Promise<void> {
    const polite = this.#state === "idle" && this.alive;
    this.#state = "ended";
    if (!polite) return void this.#socket.destroy();
    setTimeout(() => this.#socket.destroy(), GOODBYE_MS).unref();
    this.#client.end(() => undefined);
    await once(this.#socket, "close").catch(() => undefined);
  }

  /** The server may not notice a closed socket, so it gets the deadline too. The second form is MariaDB's. */
  async #deadlineSetting(timeoutMs: number): Promise<string[]> {
    for (const setting of [`max_execution_time = ${timeoutMs}`, `max_statement_time = ${timeoutMs / 1000}`]) {
      if (await this.#run(`SET ${setting}`).catch(() => undefined)) return [setting];
    }
    return [];
  }

  async #prepare(): Promise<void> {
    await this.#run(`SET ${this.#settings.join(", ")}`);
    await this.#run("SET SESSION TRANSACTION READ ONLY");
  }

  /** A SELECT can set variables and take named locks, and a procedure can change any setting. */
  async #reset(): Promise<void> {
    if (!this.alive) return;
    await new Promise<void>((resolve, reject) =>
      this.#client.reset((error) => (error ? reject(error) : resolve())),
    );
    await this.#prepare();
  }

  #run(sql: string): Promise<Table> {
    this.#allowance.renew();
    return new Promise((resolve, reject) => {
      this.#client.query(sql, (error, rows, fields) =>
        error ? reject(error) : resolve(tableOf(rows, fields)),
      );
    });
  }

  /** The library's own upgrade knows neither `--ca-dir` nor a certificate for an IP address. */
  #upgradeWith(options: ConnectionOptions): void {
    const client = this.#client as unknown as { packetParser: { execute(data: Buffer): void } };
    const startTLS = (done: () => void): void => {
      const secure = connectTls({ ...options, socket: this.#socket.removeAllListeners("data") }, done);
      this.#allowance.confine(secure).on("data", (data: Buffer) => client.packetParser.execute(data));
      secure.on("error", (error) => {
        this.#tlsFailure = connectionFailure(error, this.#peer);
        this.#socket.destroy();
      });
      Object.assign(client, { stream: secure });
    };
    Object.assign(client, { startTLS });
  }

  #failure(error: unknown): SourceError {
    return (
      this.#allowance.failure ?? this.#tlsFailure ?? mysqlFailure(error, this.#peer, this.#login.password)
    );
  }
}

/** The server's text would quote a part of the connection string. */
function refuseVariables(error: Error & { fatal?: boolean }): never {
  if (error.fatal) throw error;
  throw new SourceError(
    "rejected",
    "the server knows no variable like an option of connectionString; correct it",
  );
}

export async function openSession(dialer: Dialer, login: Login, timeoutMs: number): Promise<Session> {
  const { host, port } = login.address;
  const tls = login.tls && (await dialer.tlsOptions(host));
  const session = new MysqlSession(login, await dialer.dialPlain(host, port));
  try {
    await session.logIn(tls, timeoutMs);
    return session;
  } catch (error) {
    if (!login.tls?.optional || !(error as Error).message.includes("HANDSHAKE_NO_SSL_SUPPORT")) throw error;
    return openSession(dialer, { ...login, tls: undefined }, timeoutMs);
  }
}
