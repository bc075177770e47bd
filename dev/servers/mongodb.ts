import { mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Session, type Reply } from "../../src/scalers/mongodb/session.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { installTools } from "../machine/tools.ts";
import { StoreServer } from "./store-server.ts";

/** A mongod that checks passwords, and needs none. conda-forge has no shell for it, so commands go by our own client. */
export class Mongo extends StoreServer {
  readonly port: number;
  protected readonly name = "mongod";
  readonly #command: [string, ...string[]];

  private constructor(tools: string, port: number, replicaSet: string | undefined, pem: string | undefined) {
    super();
    this.port = port;
    const [data, certificate] = [join(this.folder, "data"), join(this.folder, "server.pem")];
    mkdirSync(data);
    if (pem) writeFileSync(certificate, pem);
    const tls = [
      "--tlsMode=allowTLS",
      `--tlsCertificateKeyFile=${certificate}`,
      `--tlsCAFile=${certificate}`,
      "--tlsAllowConnectionsWithoutCertificates",
    ];
    this.#command = [
      join(tools, "mongod"),
      ...[
        `--bind_ip=${LOOPBACK}`,
        `--port=${port}`,
        `--dbpath=${data}`,
        "--nounixsocket",
        "--wiredTigerCacheSizeGB=0.25",
      ],
      ...(replicaSet ? [`--replSet=${replicaSet}`] : []),
      ...(pem ? tls : []),
    ];
  }

  /** With `pem`, a certificate and its key, it takes TLS too. */
  static async start({ replicaSet, pem }: { replicaSet?: string; pem?: string } = {}): Promise<Mongo> {
    return new Mongo(await installTools(["mongodb"]), await freePort(), replicaSet, pem).start();
  }

  get address(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  async run(database: string, command: object): Promise<Reply> {
    const session = new Session(connect(this.port, LOOPBACK), this.address);
    return session.run(database, command).finally(() => session.close());
  }

  protected command(): [string, ...string[]] {
    return this.#command;
  }

  protected async isReady(): Promise<boolean> {
    return (await this.run("admin", { ping: 1 })).ok === 1;
  }
}
