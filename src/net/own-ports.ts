import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";
import { SourceError } from "./errors.ts";

export function ownPortRefusal(peer: string): SourceError {
  return new SourceError(
    "forbidden",
    `${peer} is a port of upbeat's own, which no trigger may call; read its metrics through Prometheus`,
  );
}

/** Whether a connection to this address ends on this machine, or in this pod. */
export function isLocal(text: string): boolean {
  const plain = (address: string): ipaddr.IPv4 | ipaddr.IPv6 => ipaddr.process(address.replace(/%.*/, ""));
  const address = plain(text);
  if (["loopback", "unspecified"].includes(address.range())) return true;
  return Object.values(networkInterfaces()).some((list) =>
    list?.some((own) => plain(own.address).toString() === address.toString()),
  );
}
