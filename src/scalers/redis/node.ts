import type { Socket } from "node:net";
import type { Redis } from "ioredis";
import { Allowance } from "../../net/allowance.ts";
import type { Recipe } from "../../net/connections.ts";
import type { DialRules } from "../../net/dialer.ts";
import { badReply } from "../../net/errors.ts";
import { connectionFailure } from "../../net/exchange.ts";
import { spell, type HostPort } from "../../net/host-port.ts";
import { Refusal } from "./refusal.ts";
import { replyWeigher } from "./weigh.ts";

export const MAX_REDIS_REPLY_BYTES = 1024 * 1024;
/** How long an answer about the topology serves every trigger. */
const SHARED_MS = 1000;

export type Command = readonly [name: string, ...args: (string | number)[]];

export interface Login extends DialRules {
  username?: string | undefined;
  password?: string | undefined;
  database?: number;
}

/** One connection to one server. The commands of all triggers are pipelined on it. */
export class RedisNode {
  readonly #client: Redis;
  readonly #socket: Socket;
  readonly #allowance: Allowance;
  readonly #peer: string;
  readonly #shared = new Map<string, Promise<unknown>>();

  constructor(client: Redis, socket: Socket, allowance: Allowance, peer: string) {
    this.#client = client;
    this.#socket = socket;
    this.#allowance = allowance;
    this.#peer = peer;
  }

  /** Rejects with a `SourceError`, which is a `Refusal` if the server answered. */
  async call(...[name, ...args]: Command): Promise<unknown> {
    // What is asked in one turn of the event loop leaves in one packet.
    if (!this.#socket.writableCorked) {
      this.#socket.cork();
      setImmediate(() => this.#socket.uncork());
    }
    try {
      return await this.#client.call(name, args);
    } catch (error) {
      const { name: kind, message } = error as Error;
      if (kind === "ReplyError") throw new Refusal(this.#peer, name, message);
      throw this.#allowance.failure ?? connectionFailure({ code: "ECONNRESET" }, this.#peer);
    } finally {
      this.#allowance.renew();
    }
  }

  /** For a question that every trigger asks before its own. */
  callShared(...command: Command): Promise<unknown> {
    const key = command.join(" ");
    const known = this.#shared.get(key);
    if (known) return known;
    const answer = this.call(...command);
    this.#shared.set(key, answer);
    setTimeout(() => this.#shared.delete(key), SHARED_MS).unref();
    return answer;
  }
}

async function clientOn(socket: Socket, cutOff: () => void): Promise<Redis> {
  const { AbstractConnector, Redis } = (await import("ioredis")).default;
  class Dialled extends AbstractConnector {
    constructor() {
      super(0);
    }
    connect(): Promise<Socket> {
      return Promise.resolve(socket);
    }
  }
  const client = new Redis({
    Connector: Dialled,
    lazyConnect: true,
    // The registry reconnects, and a server's notice to move must not pass the address guard by.
    retryStrategy: null,
    maintNotifications: "disabled",
    protocol: 2,
    enableReadyCheck: false,
    enableOfflineQueue: false,
    disableClientInfo: true,
  });
  // By itself it would throw from a callback of its own at some replies that nobody asked for.
  client.once("connect", () => {
    const { dataHandler } = client as unknown as { dataHandler: object };
    Object.assign(dataHandler, { dispatch: (handle: () => void) => handle() });
  });
  await client.on("error", cutOff).connect();
  return client;
}

async function logIn(node: RedisNode, { username, password, database }: Login): Promise<void> {
  if (password) {
    await node.call("AUTH", ...(username ? [username] : []), password).catch((error: unknown) => {
      if (!(error instanceof Refusal && error.needsNoPassword)) throw error;
    });
  }
  if (database) await node.call("SELECT", database);
}

export function nodeAt(address: HostPort, login: Login): Recipe<RedisNode> {
  const peer = spell(address);
  return {
    identity: ["redis", peer, login.username, login.password, login.database ?? 0],
    peer,
    tls: login.tls,
    allowedSources: login.allowedSources,
    async open(dialer, broken) {
      const allowance = new Allowance(peer, MAX_REDIS_REPLY_BYTES);
      const socket = allowance.confine(await dialer.dial(address.host, address.port), replyWeigher());
      socket.once("close", broken);
      const client = await clientOn(socket, () => socket.destroy());
      const node = new RedisNode(client, socket, allowance, peer);
      await logIn(node, login);
      return node;
    },
  };
}

export function countOf(reply: unknown): number {
  if (Number.isSafeInteger(reply) && (reply as number) >= 0) return reply as number;
  badReply("the server's reply is not a count");
}
