import type { Connection, Connections } from "../../net/connections.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { hostPort, parseHostPort, spell, type HostPort } from "../../net/host-port.ts";
import { nodeAt, type Command, type Login, type RedisNode } from "./node.ts";
import { Refusal } from "./refusal.ts";

export const MAX_REFERRALS = 5;

export type Call = (...command: Command) => Promise<unknown>;
/** Commands about one key. */
export type Work<T> = (call: Call) => Promise<T>;

/** Finds the server that holds a trigger's key, and runs the work there. */
export interface Topology {
  run<T>(signal: AbortSignal, work: Work<T>): Promise<T>;
  retain(signal: AbortSignal): void;
}

/** The node that last answered a trigger: asked first the next time, and kept open until then. */
class LastNode {
  address: HostPort | undefined;
  readonly #connectionTo: (address: HostPort) => Connection<RedisNode>;
  #connection: Connection<RedisNode> | undefined;
  #holding: AbortController | undefined;
  #users = 0;

  constructor(connections: Connections, login: Login) {
    this.#connectionTo = (address) => connections.to(nodeAt(address, login));
  }

  before(others: readonly HostPort[]): HostPort[] {
    return this.address ? [this.address, ...others.filter((other) => !this.#is(other))] : [...others];
  }

  async use<T>(address: HostPort, signal: AbortSignal, work: (node: RedisNode) => Promise<T>): Promise<T> {
    const connection = (this.#is(address) && this.#connection) || this.#connectionTo(address);
    const result = await connection.use(signal, work);
    if (connection !== this.#connection) {
      [this.address, this.#connection] = [address, connection];
      this.#hold(0);
    }
    return result;
  }

  retain(signal: AbortSignal): void {
    if (signal.aborted) return;
    this.#hold(1);
    signal.addEventListener("abort", () => this.#hold(-1), { once: true });
  }

  #is({ host, port }: HostPort): boolean {
    return this.address?.host === host && this.address.port === port;
  }

  #hold(moreUsers: number): void {
    this.#users += moreUsers;
    this.#holding?.abort();
    if (this.#users > 0) this.#connection?.retain((this.#holding = new AbortController()).signal);
  }
}

export function single(connections: Connections, address: HostPort, login: Login): Topology {
  const connection = connections.to(nodeAt(address, login));
  return {
    run: (signal, work) => connection.use(signal, (node) => work((...command) => node.call(...command))),
    retain: (signal) => connection.retain(signal),
  };
}

/** Any node says which one holds a key, so a trigger needs no map of the slots, and no node but its own. */
export function cluster(connections: Connections, seeds: readonly HostPort[], login: Login): Topology {
  const owner = new LastNode(connections, login);
  async function follow<T>(first: HostPort, signal: AbortSignal, work: Work<T>): Promise<T> {
    let [address, migrating] = [first, false];
    const callOn = (node: RedisNode): Call => {
      if (!migrating) return (...command) => node.call(...command);
      return async (...command) => (await Promise.all([node.call("ASKING"), node.call(...command)]))[1];
    };
    for (let referrals = 0; referrals <= MAX_REFERRALS; referrals++) {
      try {
        return await owner.use(address, signal, (node) => work(callOn(node)));
      } catch (error) {
        if (!(error instanceof Refusal) || error.referral === undefined) throw error;
        const next = parseHostPort(error.referral.replace(/^(?=:\d+$)/, address.host));
        if (!next) badReply(`${spell(address)} refers us to no valid address`);
        [address, migrating] = [next, error.code === "ASK"];
      }
    }
    throw new SourceError("serverError", `the cluster referred us on more than ${MAX_REFERRALS} times`);
  }
  return {
    run: (signal, work) =>
      firstAnswer(owner.before(seeds), signal, (seed, asking) => follow(seed, asking, work)),
    retain: (signal) => owner.retain(signal),
  };
}

export interface Sentinels {
  addresses: readonly HostPort[];
  login: Login;
  masterName: string;
}

async function askForMaster(node: RedisNode, sentinel: HostPort, masterName: string): Promise<HostPort> {
  const reply = await node.callShared("SENTINEL", "get-master-addr-by-name", masterName);
  const master = Array.isArray(reply) ? hostPort(String(reply[0]), String(reply[1])) : undefined;
  if (master) return master;
  throw new SourceError("serverError", `${spell(sentinel)} knows no such master; check sentinelMaster`);
}

/** A sentinel that is behind may name a node that is now a replica, and perhaps an empty one. */
async function checkIsMaster(node: RedisNode, address: HostPort): Promise<void> {
  const role = await node.callShared("ROLE").catch((error: unknown) => {
    // A user with few permissions may not ask, and must take the sentinel's word.
    if (error instanceof Refusal && error.kind === "rejected") return ["master"];
    throw error;
  });
  if (Array.isArray(role) && role[0] === "master") return;
  throw new SourceError("serverError", `${spell(address)} is no longer the master; a failover is under way`);
}

/** Each read asks who the master is, since an old one may go on answering for a while after a failover. */
export function sentinel(connections: Connections, sentinels: Sentinels, login: Login): Topology {
  const [guide, master] = [new LastNode(connections, sentinels.login), new LastNode(connections, login)];
  const findMaster = (signal: AbortSignal): Promise<HostPort> =>
    firstAnswer(guide.before(sentinels.addresses), signal, (address, asking) =>
      guide.use(address, asking, (node) => askForMaster(node, address, sentinels.masterName)),
    ).catch((error: SourceError) => {
      // With every sentinel down, no failover can take place.
      if (error.kind === "connection" && master.address) return master.address;
      throw error;
    });
  return {
    async run(signal, work) {
      const address = await findMaster(signal);
      return master.use(address, signal, async (node) => {
        await checkIsMaster(node, address);
        return work((...command) => node.call(...command));
      });
    },
    retain: (signal) => [guide, master].forEach((node) => node.retain(signal)),
  };
}
