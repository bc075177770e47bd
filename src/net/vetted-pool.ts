import { isIP, type LookupFunction, type TcpSocketConnectOpts } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { buildConnector, Pool } from "undici";
import { serverNameOf } from "./rules.ts";

// Node gives an address up after 250 ms rather than race it with the next, which a distant source cannot meet.
const PER_ADDRESS_MS = 1200;

export interface Vetted {
  addresses: readonly string[];
  tls: Pick<
    ConnectionOptions,
    "secureContext" | "ca" | "allowPartialTrustChain" | "rejectUnauthorized" | "servername"
  >;
}

/** A pool that asks `vet` before each new connection, and dials the addresses that it gives, never the name. */
export function vettedPool(
  origin: string,
  keepAliveTimeout: number,
  vet: (hostname: string) => Promise<Vetted>,
): Pool {
  return new Pool(origin, {
    keepAliveTimeout,
    connect: (target, callback) =>
      void vet(target.hostname)
        .then((vetted) =>
          connectorFor(vetted)(
            { ...target, servername: serverNameOf(vetted.tls.servername ?? target.hostname) },
            callback,
          ),
        )
        .catch((error: Error) => callback(error, null)),
  });
}

function connectorFor({ addresses, tls }: Vetted): buildConnector.connector {
  return buildConnector({ ...tls, ...diallingOnly(addresses), maxCachedSessions: 0 });
}

/** A socket's options that make it try these addresses in turn, whatever its host's name is. */
export function diallingOnly(
  addresses: readonly string[],
): Pick<TcpSocketConnectOpts, "lookup" | "autoSelectFamily" | "autoSelectFamilyAttemptTimeout"> {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, _options, callback) => process.nextTick(callback, null, found);
  return { lookup, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: PER_ADDRESS_MS };
}
