import { connect, isIPv6 } from "node:net";

const PROBE_MS = 1000;

export interface Whereabouts {
  bindAddress: string | undefined;
  podIp: string | undefined;
  port: number;
}

/** `host:port` at which other replicas reach this one. */
export function ownAddress(given: Whereabouts): string | undefined {
  const bound = /^[0:.]*$/.test(given.bindAddress ?? "") ? undefined : given.bindAddress;
  const host = bound ?? given.podIp;
  return host ? addressOf(host, given.port) : undefined;
}

export const addressOf = (host: string, port: number): string =>
  `${isIPv6(host) ? `[${host}]` : host}:${port}`;

export function hostAndPort(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(":");
  return { host: address.slice(0, colon).replace(/^\[|\]$/g, ""), port: Number(address.slice(colon + 1)) };
}

/** Whether nothing listens there any more. Silence is no proof of that. */
export function isVacant(address: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ ...hostAndPort(address), timeout: PROBE_MS });
    const end = (error?: NodeJS.ErrnoException): void => {
      socket.destroy();
      resolve(error?.code === "ECONNREFUSED");
    };
    socket.on("connect", end).on("timeout", end).on("error", end);
  });
}
