import { isIPv6 } from "node:net";

/** The host has no brackets. */
export interface HostPort {
  host: string;
  port: number;
}

/** Undefined for anything but a name or an IP address with a port, such as a socket's path. */
export function hostPort(written: string, port: string | number): HostPort | undefined {
  const host = written.replace(/^\[(.*)\]$/, "$1").toLowerCase();
  const validHost = /^[\w.-]{1,255}$/.test(host) || isIPv6(host);
  const validPort = /^\d{1,5}$/.test(`${port}`) && Number(port) > 0 && Number(port) <= 65_535;
  return validHost && validPort ? { host, port: Number(port) } : undefined;
}

export function parseHostPort(text: string): HostPort | undefined {
  const at = text.lastIndexOf(":");
  return at < 0 ? undefined : hostPort(text.slice(0, at), text.slice(at + 1));
}

export function spell({ host, port }: HostPort): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Elastic Cloud's ID is `name:base64(domain$cluster$…)`. */
export function elasticCloudOrigin(cloudID: string): string {
  const [domain, cluster] = Buffer.from(cloudID.replace(/^.*:/, ""), "base64").toString().split("$");
  return `https://${cluster}.${domain}`;
}
