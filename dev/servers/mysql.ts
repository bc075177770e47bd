import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { createConnection, type Connection } from "mysql2/promise";
import type { KeyPair } from "../cluster/pki.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { asFlags } from "../machine/program.ts";
import { StoreServer } from "./store-server.ts";
import { installTools } from "../machine/tools.ts";

/** `root` needs no password. It allows `LOAD DATA LOCAL`, and offers TLS only if it is given a key pair. */
export class Mysql extends StoreServer {
  readonly port: number;
  protected readonly name = "mysql";
  readonly #binary: string;
  #tlsFlags = ["--tls-version="];

  private constructor(tools: string, port: number) {
    super();
    this.#binary = join(tools, "mysqld");
    this.port = port;
  }

  static async start(): Promise<Mysql> {
    const server = new Mysql(await installTools(["mysql-server"]), await freePort());
    await promisify(execFile)(server.#binary, [...server.#storageFlags(), "--initialize-insecure"]);
    return server.start();
  }

  /** From its next start. */
  offerTls({ cert, key }: KeyPair): void {
    this.#tlsFlags = Object.entries({ cert, key }).map(([name, pem]) => {
      writeFileSync(join(this.folder, name), pem);
      return `--ssl-${name}=${join(this.folder, name)}`;
    });
  }

  /** A session of `root`, which the caller ends. */
  async session(): Promise<Connection> {
    const options = {
      host: LOOPBACK,
      port: this.port,
      user: "root",
      multipleStatements: true,
      rowsAsArray: true,
    };
    return (await createConnection(options)).on("error", () => undefined);
  }

  /** Gives the first value of the result. */
  async sql(text: string): Promise<unknown> {
    const client = await this.session();
    const [rows] = await client.query(text).finally(() => client.end());
    return (rows as unknown[][])[0]?.[0];
  }

  protected command(): [string, ...string[]] {
    const listening = { "bind-address": LOOPBACK, port: this.port, socket: join(this.folder, "socket") };
    const flags = asFlags({ ...listening, mysqlx: "off", "local-infile": "on" });
    return [this.#binary, ...this.#storageFlags(), ...flags, ...this.#tlsFlags];
  }

  protected async isReady(): Promise<boolean> {
    return (await this.sql("select 1")) === 1;
  }

  #storageFlags(): string[] {
    const light = {
      "innodb-redo-log-capacity": "8M",
      "innodb-doublewrite": "off",
      "performance-schema": "off",
    };
    const flags = asFlags({ datadir: join(this.folder, "data"), user: userInfo().username, ...light });
    return ["--no-defaults", "--skip-log-bin", ...flags];
  }
}
