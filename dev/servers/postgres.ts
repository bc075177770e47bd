import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import type { KeyPair } from "../cluster/pki.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { StoreServer } from "./store-server.ts";
import { installTools } from "../machine/tools.ts";

/** PostgreSQL will not run as root. In a user namespace it is somebody else, who can still read root's cache. */
function asOrdinaryUser(program: string, ...args: string[]): [string, ...string[]] {
  return process.getuid?.() === 0
    ? ["unshare", "--user", "--map-user=65534", program, ...args]
    : [program, ...args];
}

/** `admin` needs no password. Other users need theirs, unless `rules` says otherwise. */
export class Postgres extends StoreServer {
  readonly port: number;
  protected readonly name = "postgres";
  readonly #tools: string;
  readonly #data = join(this.folder, "data");

  private constructor(tools: string, port: number) {
    super();
    this.#tools = tools;
    this.port = port;
  }

  static async start({ tls, rules = [] }: { tls?: KeyPair; rules?: string[] } = {}): Promise<Postgres> {
    const server = new Postgres(await installTools(["postgresql"]), await freePort());
    const options = ["--username=admin", "--no-sync", "--no-locale", "--encoding=UTF8", server.#data];
    const [program, ...args] = asOrdinaryUser(join(server.#tools, "initdb"), ...options);
    await promisify(execFile)(program, args);
    const write = (file: string, ...lines: string[]): void =>
      writeFileSync(join(server.#data, file), `${lines.join("\n")}\n`, { mode: 0o600 });
    write("pg_hba.conf", "host all admin all trust", ...rules, "host all all all scram-sha-256");
    const listening = [
      `listen_addresses = '${LOOPBACK}'`,
      `port = ${server.port}`,
      "unix_socket_directories = ''",
    ];
    // No shared memory of these kinds is left behind by a server that is killed.
    const light = ["fsync = off", "shared_buffers = 16MB", "dynamic_shared_memory_type = mmap"];
    write("postgresql.conf", ...listening, ...light, `ssl = ${tls ? "on" : "off"}`);
    if (tls) write("server.crt", tls.cert);
    if (tls) write("server.key", tls.key);
    return server.start();
  }

  /** A session of `admin`, which the caller ends. */
  async session(): Promise<pg.Client> {
    const login = { user: "admin", database: "postgres", ssl: false };
    const client = new pg.Client({ host: LOOPBACK, port: this.port, ...login });
    await client.on("error", () => undefined).connect();
    return client;
  }

  /** Gives the first value of the result. */
  async sql(text: string): Promise<unknown> {
    const client = await this.session();
    const result = await client.query({ text, rowMode: "array" }).finally(() => client.end());
    return Array.isArray(result) ? undefined : result.rows[0]?.[0];
  }

  /** Its immediate shutdown, which unlike a kill takes its child processes along. */
  override async kill(): Promise<void> {
    await this.program.stop("SIGQUIT");
  }

  protected command(): [string, ...string[]] {
    return asOrdinaryUser(join(this.#tools, "postgres"), "-D", this.#data);
  }

  protected async isReady(): Promise<boolean> {
    return (await this.sql("select 1")) === 1;
  }
}
