import { digest } from "../../net/digest.ts";
import { bareHost, type Destination } from "../../net/rules.ts";
import { contextWithKeyPair, type TlsSettings } from "../../net/trust.ts";
import { requireParameter } from "../../identity/parameters.ts";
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

function tlsOf(enableTLS: boolean, unsafeSsl: boolean, credentials: Credentials): TlsSettings | undefined {
  const { parameters, missing } = credentials;
  const named = (name: string): boolean => Boolean(parameters[name] ?? missing?.[name]);
  const tls: TlsSettings = { ca: parameters.caCert, unsafeSsl };
  if (named("tlsClientCert") || named("tlsClientKey")) {
    tls.cert = requireParameter(credentials, "mutual TLS", "tlsClientCert");
    tls.key = requireParameter(credentials, "mutual TLS", "tlsClientKey");
    contextWithKeyPair(tls);
  }
  if (enableTLS || tls.cert) return tls;
  // A Secret that has gone missing must not turn TLS off.
  return named("caCert") ? { ...tls, ca: requireParameter(credentials, "TLS", "caCert") } : undefined;
}

/** Throws a `SourceError` if the credentials will not do. */
export function peerOf(
  {
    address: { hostname, port },
    enableTLS,
    unsafeSsl,
  }: { address: Address; enableTLS: boolean; unsafeSsl: boolean },
  credentials: Credentials,
): Peer {
  const tls = tlsOf(enableTLS, unsafeSsl, credentials);
  const { allowedSources } = credentials;
  const authority = `${hostname}:${port}`;
  const destination = { host: bareHost(hostname), port, secure: tls !== undefined };
  return {
    key: digest(authority, tls, allowedSources),
    authority,
    hostname,
    destination,
    tls,
    allowedSources,
  };
}
