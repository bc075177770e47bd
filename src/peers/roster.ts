import { addressOf, hostAndPort } from "./address.ts";
import type { Endpoint } from "./endpoints.ts";
import type { Peer } from "./messages.ts";

export interface RosterOptions {
  endpoints: { readonly problem: string | undefined; list(): Endpoint[] };
  isVacant(address: string): Promise<boolean>;
}

/**
 * Which replicas serve. The Service's endpoints say so. A Service that has none leads to replicas outside the
 * cluster's pods; then each one that was ever on the stream counts, until its port is closed.
 */
export class Roster {
  readonly #options: RosterOptions;
  /** Names by address. */
  readonly #met = new Map<string, string>();

  constructor(options: RosterOptions) {
    this.#options = options;
  }

  meet({ name, address }: Peer): void {
    if (address) this.#met.set(address, name);
  }

  /** Why it is not certain that no replica serves but those `present`. */
  problem(present: readonly Peer[]): string | undefined {
    const { endpoints } = this.#options;
    if (endpoints.problem) return endpoints.problem;
    const listed = endpoints.list();
    const absent =
      listed.length === 0
        ? this.#metBut(present).map(([, name]) => name)
        : listed
            .filter((endpoint) => endpoint.serves && !present.some((peer) => isAt(peer, endpoint)))
            .map(({ name, addresses }) => name ?? addresses.join());
    if (absent.length === 0) return undefined;
    const names = [...new Set(absent)].join(", ");
    return `not on the stream: ${names}; each such replica runs its own queries, and early scale-up waits`;
  }

  /** Where the other replicas were last known to be. Pods all listen on one port. */
  othersThan(self: Peer): string[] {
    const listed = this.#options.endpoints.list();
    if (listed.length === 0 || !self.address) return this.#metBut([self]).map(([address]) => address);
    const { port } = hostAndPort(self.address);
    return listed
      .filter((endpoint) => !isAt(self, endpoint))
      .flatMap(({ addresses }) => addresses.map((host) => addressOf(host, port)));
  }

  async forgetDeparted(present: readonly Peer[]): Promise<void> {
    const hasEndpoints = this.#options.endpoints.list().length > 0;
    const check = async ([address]: [string, string]): Promise<void> => {
      if (hasEndpoints || (await this.#options.isVacant(address))) this.#met.delete(address);
    };
    // Without the endpoints the answer would change nothing, and the address may be another pod's by now.
    if (!this.#options.endpoints.problem) await Promise.all(this.#metBut(present).map(check));
  }

  #metBut(present: readonly Peer[]): [string, string][] {
    return [...this.#met].filter(([address]) => !present.some((peer) => peer.address === address));
  }
}

function isAt({ name, address }: Peer, endpoint: Endpoint): boolean {
  if (endpoint.name !== undefined) return endpoint.name === name;
  return address !== undefined && endpoint.addresses.includes(hostAndPort(address).host);
}
