import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { StoreServer } from "./store-server.ts";
import { installTools } from "../machine/tools.ts";
import { eventually } from "../machine/wait.ts";

const SLOTS = 16_384;
// The tests' own user, so that they can change the default one's password.
const ADMIN = { username: "admin", password: "admin" };

export class Valkey extends StoreServer {
  readonly port: number;
  protected readonly name = "valkey";
  readonly #tools: string;
  #flags: string[] = [];
  #client: Redis | undefined;

  private constructor(tools: string, port: number) {
    super();
    this.#tools = tools;
    this.port = port;
  }

  /** `settings` gives more lines of its configuration, and may write files into its folder. */
  static async start(settings: (folder: string) => string[] = () => [], ...flags: string[]): Promise<Valkey> {
    const server = new Valkey(await installTools(["valkey-server"]), await freePort());
    const lines = [
      `bind ${LOOPBACK}`,
      `port ${server.port}`,
      `dir ${server.folder}`,
      `user ${ADMIN.username} on >${ADMIN.password} ~* &* +@all`,
      ...(flags.includes("--sentinel") ? [] : ['save ""', "repl-diskless-sync-delay 0"]),
      ...settings(server.folder),
    ];
    writeFileSync(join(server.folder, "valkey.conf"), `${lines.join("\n")}\n`);
    server.#flags = flags;
    return server.start();
  }

  get address(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  async call<T = unknown>(name: string, ...args: (string | number)[]): Promise<T> {
    if (!this.#client || this.#client.status === "end") {
      this.#client = new Redis({
        host: LOOPBACK,
        port: this.port,
        ...ADMIN,
        retryStrategy: null,
        protocol: 2,
      });
      this.#client.on("error", () => undefined);
    }
    return (await this.#client.call(name, args)) as T;
  }

  /** A number from `INFO`. */
  async info(field: string): Promise<number> {
    return Number(new RegExp(`^${field}:(\\d+)`, "m").exec(await this.call("INFO"))?.[1]);
  }

  /** The connections of others than this object. */
  async clients(): Promise<number> {
    return (await this.call<string>("CLIENT", "LIST", "TYPE", "normal")).trim().split("\n").length - 1;
  }

  protected command(): [string, ...string[]] {
    return [join(this.#tools, "valkey-server"), join(this.folder, "valkey.conf"), ...this.#flags];
  }

  protected async isReady(): Promise<boolean> {
    return (await this.call("PING")) === "PONG";
  }
}

async function untilSays(server: Valkey, pattern: RegExp, ...command: [string, ...string[]]): Promise<void> {
  await eventually(async () => {
    const text = JSON.stringify(await server.call(...command));
    if (!pattern.test(text)) throw new Error(`${command.join(" ")} gives ${text}`);
  });
}

/** Three masters that split the slots evenly and in order, and then a replica of the first. */
export async function startValkeyCluster(): Promise<Valkey[]> {
  const buses = [await freePort(), await freePort(), await freePort(), await freePort()];
  const nodes = await Promise.all(
    buses.map((bus) => Valkey.start(() => ["cluster-enabled yes", `cluster-port ${bus}`])),
  );
  const [first, , , replica] = nodes as [Valkey, Valkey, Valkey, Valkey];
  for (const [at, node] of nodes.entries()) {
    const [from, to] = [at, at + 1].map((part) => Math.floor((part * SLOTS) / 3)) as [number, number];
    if (node !== replica) await node.call("CLUSTER", "ADDSLOTSRANGE", from, to - 1);
    await node.call("CLUSTER", "SET-CONFIG-EPOCH", at + 1);
  }
  for (const [at, node] of nodes.entries()) {
    for (const other of nodes.slice(0, at))
      await other.call("CLUSTER", "MEET", LOOPBACK, node.port, buses[at] ?? 0);
  }
  for (const node of nodes) await untilSays(node, /cluster_state:ok/, "CLUSTER", "INFO");
  await replica.call("CLUSTER", "REPLICATE", await first.call("CLUSTER", "MYID"));
  await untilSays(replica, /master_link_status:up/, "INFO", "replication");
  return nodes;
}

export interface SentinelGroup {
  master: Valkey;
  replica: Valkey;
  sentinels: Valkey[];
  all: Valkey[];
}

/** A master called `main`, its replica, and two sentinels, which ask for `password` if there is one. */
export async function startValkeySentinels(password?: string): Promise<SentinelGroup> {
  const master = await Valkey.start();
  const replica = await Valkey.start(() => [`replicaof ${LOOPBACK} ${master.port}`]);
  await untilSays(replica, /master_link_status:up/, "INFO", "replication");
  const settings = (): string[] => [
    `sentinel monitor main ${LOOPBACK} ${master.port} 1`,
    ...(password ? [`requirepass ${password}`] : []),
  ];
  const sentinels = await Promise.all([0, 1].map(() => Valkey.start(settings, "--sentinel")));
  for (const one of sentinels)
    await untilSays(one, /"master-link-status","ok"/, "SENTINEL", "REPLICAS", "main");
  return { master, replica, sentinels, all: [master, replica, ...sentinels] };
}
