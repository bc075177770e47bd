import { percentDecoded } from "../../model/text.ts";
import { unusable } from "../../net/errors.ts";
import { hostPort, type HostPort } from "../../net/host-port.ts";

// pg's own parser reads the files that a string names, and does not know libpq's key=value form.

export const MAX_POSTGRES_HOSTS = 16;
export const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
const SESSION_KINDS = ["any", "read-write", "read-only", "primary", "standby", "prefer-standby"] as const;

export type Keywords = ReadonlyMap<string, string>;

export interface Login {
  addresses: readonly HostPort[];
  user: string;
  password: string;
  database: string;
  sslMode: (typeof SSL_MODES)[number];
  sslNegotiation: "postgres" | "direct";
  channelBinding: "prefer" | "require" | "disable";
  sessionKind: (typeof SESSION_KINDS)[number];
  /** For the server, such as `search_path`. */
  parameters: Readonly<Record<string, string>>;
}

const FILES = ["sslrootcert", "sslcert", "sslkey", "passfile", "service", "servicefile"];
const FOR_THE_CLIENT = new Set([
  ...FILES,
  ...`host port user password dbname database ssl requiressl sslmode sslnegotiation channel_binding target_session_attrs
    connect_timeout sslpassword sslsni krbspn krbsrvname min_protocol_version max_protocol_version
    statement_cache_capacity description_cache_capacity default_query_exec_mode client_encoding`.split(/\s+/),
]);

const URL_FORM = /^postgres(?:ql)?:\/\/(?:([^:/?]*)(?::([^/?]*))?@)?([^/?@]*)(?:\/([^?@]*))?(?:\?(.*))?$/s;
const PAIR = /\s*([\w.]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?!')(?:[^\s\\]|\\.)*))\s*/sy;

/** No message repeats the string: after a slip of the pen, any part of it may be the password. */
function refuse(fault: string): never {
  unusable(`the connection ${fault}`);
}

function malformed(): never {
  return refuse("is neither a postgres:// URL, with its password percent-encoded, nor key=value pairs");
}

const decoded = (text = ""): string => percentDecoded(text) ?? malformed();

function fromUrl(text: string): [string, string][] {
  const [, user, password, hosts = "", database, query] = URL_FORM.exec(text) ?? malformed();
  const servers = hosts.split(",").map((server) => /^(.*?)(?::(\d*))?$/s.exec(server) ?? []);
  const options = [...new URLSearchParams(query)];
  // In u:p@ss?word@db the host would be "ss", which would get the start of the password.
  if (options.some(([key]) => key.includes("@"))) malformed();
  return [
    ["user", decoded(user)],
    ["password", decoded(password)],
    ["host", servers.map(([, host]) => decoded(host)).join()],
    ["port", servers.map(([, , port]) => port).join()],
    ["dbname", decoded(database)],
    ...options,
  ];
}

function fromPairs(text: string): [string, string][] {
  const pairs: [string, string][] = [];
  for (PAIR.lastIndex = 0; PAIR.lastIndex < text.length;) {
    const [, key = "", inQuotes, bare = ""] = PAIR.exec(text) ?? malformed();
    pairs.push([key, (inQuotes ?? bare).replace(/\\(['\\])/g, "$1")]);
  }
  return pairs;
}

export function keywordsOf(text: string): Keywords {
  if (text.length > 16_384) refuse("is over 16,384 characters long; shorten it");
  return new Map(/^postgres(ql)?:\/\//.test(text) ? fromUrl(text) : fromPairs(text));
}

function addressesOf(keywords: Keywords): HostPort[] {
  const [hosts = [], ports = []] = ["host", "port"].map((key) => (keywords.get(key) ?? "").split(","));
  if (hosts.length > MAX_POSTGRES_HOSTS) refuse(`has over ${MAX_POSTGRES_HOSTS} hosts; name fewer`);
  return hosts.map(
    (host, at) =>
      hostPort(host, (ports[at] ?? ports[0]) || 5432) ??
      refuse("needs a host and a port; a Unix socket would be upbeat's own, and is not used"),
  );
}

/** To libpq, `ssl=true` and `requiressl=1` mean `sslmode=require`. */
function sslModeOf(written: Login["sslMode"], keywords: Keywords): Login["sslMode"] {
  // The server would refuse a slip such as sslMode, but only after a login that may be in the clear.
  if ([...keywords.keys()].some((key) => /ssl|tls/i.test(key) && !FOR_THE_CLIENT.has(key))) {
    refuse("has an option about TLS that upbeat does not know; use sslmode, in small letters");
  }
  const asked = ["ssl", "requiressl"].some((key) => !/^(false|0|)$/i.test(keywords.get(key) ?? ""));
  return asked && !written.startsWith("verify") ? "require" : written;
}

/** Nothing comes from upbeat's own variables or files, as it would with libpq. */
export function loginOf(keywords: Keywords): Login {
  const choice = <T extends string>(key: string, choices: readonly T[], otherwise: T): T =>
    choices.find((one) => one === (keywords.get(key) || otherwise)) ??
    refuse(`has a wrong ${key}; use one of ${choices.join(", ")}`);
  const systemRoots = keywords.get("sslrootcert") === "system";
  const file = FILES.find((key) => keywords.get(key) && !(systemRoots && key === "sslrootcert"));
  if (file)
    refuse(`names a file in ${file}, which upbeat does not read; use the parameters ca, cert and key`);
  if ([...keywords].flat().some((text) => text.includes("\0"))) refuse("holds a zero byte; remove it");
  const user = keywords.get("user") || refuse("has no user; add one");
  return {
    addresses: addressesOf(keywords),
    user,
    password: keywords.get("password") ?? "",
    database: keywords.get("database") || keywords.get("dbname") || user,
    sslMode: sslModeOf(systemRoots ? "verify-full" : choice("sslmode", SSL_MODES, "prefer"), keywords),
    sslNegotiation: choice("sslnegotiation", ["postgres", "direct"], "postgres"),
    channelBinding: choice("channel_binding", ["prefer", "require", "disable"], "prefer"),
    sessionKind: choice("target_session_attrs", SESSION_KINDS, "any"),
    parameters: Object.fromEntries([...keywords].filter(([key]) => key && !FOR_THE_CLIENT.has(key))),
  };
}
