import { digest } from "../../net/digest.ts";
import { bareHost, type Destination } from "../../net/rules.ts";
import { contextWithKeyPair, type TlsSettings } from "../../net/trust.ts";
import { isListed, requireParameter } from "../../identity/parameters.ts";
import type { Credentials } from "../types.ts";

export interface Address {
  /** As written, with the brackets of an IPv6 address. */
  hostname: string;
  port: number;
}

/** An external scaler and how to reach it. */
export interface Peer {
  /** Equal for peers that may share a connection. */
  key: string;
  authority: string;
  hostname: string;
  destination: Destination;
  tls: TlsSettings | undefined;
  /** The name in its certificate. Default: its host. */
  serverName?: string | undefined;
  allowedSources: readonly string[] | undefined;
}

const ADDRESS = /^(?:(?:dns|passthrough):(?:\/\/\/|(?=[^/]+:)))?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;

/** `host:port`, perhaps after `dns:///`. As in gRPC, the port is 443 if absent. */
export function parseAddress(text: string): Address | undefined {
  const [, host, port = "443"] = ADDRESS.exec(text) ?? [];
  if (host === undefined || Number(port) === 0 || !URL.canParse(`http://${host}:${port}`)) return undefined;
  return { hostname: new URL(`http://${host}`).hostname, port: Number(port) };
}

/** Throws a `SourceError` if the credentials will not do. */
export function tlsOf(
  { enableTLS, unsafeSsl }: Record<"enableTLS" | "unsafeSsl", boolean>,
  credentials: Credentials,
): TlsSettings | undefined {
  const tls: TlsSettings = { ca: credentials.parameters.caCert, unsafeSsl };
  if (isListed(credentials, "tlsClientCert", "tlsClientKey")) {
    tls.cert = requireParameter(credentials, "mutual TLS", "tlsClientCert");
    tls.key = requireParameter(credentials, "mutual TLS", "tlsClientKey");
    contextWithKeyPair(tls);
  }
  if (enableTLS || tls.cert) return tls;
  // A Secret that has gone missing must not turn TLS off.
  if (!isListed(credentials, "caCert")) return undefined;
  return { ...tls, ca: requireParameter(credentials, "TLS", "caCert") };
}

export function peerAt(
  { hostname, port }: Address,
  tls: TlsSettings | undefined,
  { allowedSources }: Credentials,
  serverName?: string,
): Peer {
  const authority = `${hostname}:${port}`;
  const destination = { host: bareHost(hostname), port, secure: tls !== undefined };
  const key = digest(authority, tls, allowedSources, serverName);
  return { key, authority, hostname, destination, tls, serverName, allowedSources };
}
