import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Where a connection goes. The host is lower-case, with no brackets and no final dot. */
export interface Destination {
  host: string;
  port: number;
  secure: boolean;
}

/** One entry of an allow list. What is left out matches anything. */
export interface Rule {
  host?: string;
  /** With its leading dot. */
  suffix?: string;
  range?: [Address, number];
  port?: number;
  secure?: boolean;
}

const RULE = /^(?:(https?):\/\/)?(\*\.)?([\w-]+(?:\.[\w-]+)*\.?|\[[\da-f:.]+\])(?::(\d{1,5}))?\/?$/;

export function bareHost(host: string): string {
  return host.toLowerCase().replace(/^\[|\]$|\.$/g, "");
}

/** The name for a TLS handshake; an address has none. Servers written in Go hang up on a final dot. */
export function serverNameOf(hostname: string): string | undefined {
  const host = bareHost(hostname);
  return isIP(host) ? undefined : host;
}

export function destinationOf(url: URL): Destination {
  const secure = url.protocol === "https:";
  return { host: bareHost(url.hostname), port: Number(url.port) || (secure ? 443 : 80), secure };
}

function rangeOf(address: string): [Address, number] {
  const parsed = ipaddr.process(address);
  return [parsed, parsed.kind() === "ipv4" ? 32 : 128];
}

export function parseRule(written: string): Rule | undefined {
  const text = written.trim().toLowerCase();
  if (ipaddr.IPv4.isValidCIDRFourPartDecimal(text) || ipaddr.IPv6.isValidCIDR(text)) {
    return { range: ipaddr.parseCIDR(text) };
  }
  if (ipaddr.IPv6.isValid(text)) return { range: rangeOf(text) };
  const [, scheme, wildcard, name, port] = RULE.exec(text) ?? [];
  if (name === undefined || Number(port) === 0 || Number(port) > 65_535) return undefined;
  const host = bareHost(name);
  const literal = ipaddr.IPv4.isValidFourPartDecimal(host) || ipaddr.IPv6.isValid(host);
  if (literal ? wildcard : /^\[|^[\d.]+$/.test(name)) return undefined;
  return {
    ...(literal ? { range: rangeOf(host) } : wildcard ? { suffix: `.${host}` } : { host }),
    ...(scheme && { secure: scheme === "https", port: scheme === "https" ? 443 : 80 }),
    ...(port && { port: Number(port) }),
  };
}

/** What is wrong with a value of `--allow-source`, if anything. */
export function sourceRuleProblem(text: string): string | undefined {
  if (parseRule(text)) return undefined;
  return `${JSON.stringify(text.slice(0, 100))} is not a source rule; write a host, *.suffix, host:port, an origin such as https://host, or a CIDR`;
}

/** `address` is the one about to be dialled, where it is known. */
export function matches(
  rule: Rule,
  { host, port, secure }: Destination,
  address: string | undefined,
): boolean {
  if ((rule.port ?? port) !== port || (rule.secure ?? secure) !== secure) return false;
  if (rule.range) return address !== undefined && within(ipaddr.process(address), rule.range);
  return rule.suffix === undefined ? host === rule.host : host.endsWith(rule.suffix);
}

export function within(address: Address, range: [Address, number]): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

/** A name is not looked up for this: its owner could point it elsewhere by the time that we dial. */
export function matchesAsWritten(rules: readonly Rule[], destination: Destination): boolean {
  const address = isIP(destination.host) ? destination.host : undefined;
  return rules.some((rule) => matches(rule, destination, address));
}
