import { messageOf } from "../telemetry/logger.ts";
import type { Connection } from "./handshake.ts";
import type { Peer } from "./messages.ts";
import type { Roster } from "./roster.ts";

export interface FindLeaderOptions {
  self: Peer;
  roster: Roster;
  election: {
    readonly holder: string | undefined;
    readonly holderAddress: string | undefined;
    readonly isOutOfTouch: boolean;
  };
  dial(address: string): Promise<Connection>;
}

/**
 * Dials the address on the Lease. A replica that cannot read the Lease tries the others too, since it has most need
 * of the leader's word, and only a leader lets it in. Rejects with the cause.
 */
export async function findLeader(options: FindLeaderOptions): Promise<Connection> {
  const { self, roster, election } = options;
  const named = election.holderAddress;
  try {
    return await dialNamed(named, options);
  } catch (error) {
    const others = election.isOutOfTouch ? roster.othersThan(self).filter((one) => one !== named) : [];
    for (const address of others) {
      const connection = await options.dial(address).catch(() => undefined);
      if (connection) return connection;
    }
    throw error;
  }
}

async function dialNamed(address: string | undefined, options: FindLeaderOptions): Promise<Connection> {
  if (!options.election.holder || (address && address === options.self.address))
    throw new Error("no replica leads");
  if (!address) throw new Error("the leader has no address; give it POD_IP or --bind-address");
  return options.dial(address).catch((error: unknown) => {
    throw new Error(`no stream from the leader at ${address}: ${messageOf(error)}`);
  });
}
