// MongoDB's connection string. Only the options listed here are read, so none can name a file, a proxy or an
// identity of upbeat's pod. No message repeats a part of it.
import { unescape } from "node:querystring";
import { hostPort, parseHostPort, type HostPort } from "../../net/host-port.ts";
import { unusable } from "../../net/errors.ts";

export const MAX_MONGODB_HOSTS = 50;

const MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-1", "PLAIN", "MONGODB-X509"] as const;
const READ_PREFERENCES = ["primary", "primaryPreferred", "secondary", "secondaryPreferred", "nearest"];
const PARTS = /^mongodb(\+srv)?:\/\/(?:([^:/@]*)(?::([^/]*))?@)?([^/?@]+)(?:\/([^?@]*))?(?:\?(.*))?$/s;
const FORM = "must be like mongodb://user:password@host:27017/database, with the password percent-encoded";
const FILE_OPTIONS = [
  "tlscafile",
  "tlscertificatekeyfile",
  "sslcertificateauthorityfile",
  "sslclientcertificatekeyfile",
];

export interface Deployment {
  seeds: HostPort[];
  /** The one seed is a name whose SRV and TXT records give the rest. */
  isSrv: boolean;
  username: string | undefined;
  password: string;
  mechanism: (typeof MECHANISMS)[number] | undefined;
  authSource: string | undefined;
  /** The default of `authSource`. */
  database: string;
  tls: boolean;
  checksCertificate: boolean;
  readPreference: string;
  isDirect: boolean;
  loadBalanced: boolean;
}

function refuse(fault: string): never {
  unusable(`the connection string ${fault}`);
}

export function optionsIn(query = ""): Map<string, string> {
  const pairs = new URLSearchParams(query.replaceAll(";", "&"));
  return new Map([...pairs].map(([name, value]) => [name.toLowerCase(), value]));
}

/** Undefined if neither option is given. A value such as `True` must not turn TLS off. */
function tlsIn(options: ReadonlyMap<string, string>): boolean | undefined {
  const [value, other = value] = ["tls", "ssl"].flatMap((name) => options.get(name) ?? []);
  if (value === undefined) return undefined;
  if (value === other && (value === "true" || value === "false")) return value === "true";
  return refuse("must give tls and ssl as true or false, in lower case, and both alike");
}

export function deploymentOf(text: string): Deployment {
  const [, srv, username, password = "", hosts = "", database, query] = PARTS.exec(text) ?? refuse(FORM);
  // After a bare / in the password, the login would pass for the host and its port.
  if (username === undefined && text.includes("@")) refuse(FORM);
  const options = optionsIn(query);
  const isSet = (...names: string[]): boolean => names.some((name) => options.get(name) === "true");
  const seeds = hosts
    .split(",")
    .map(
      (host) =>
        parseHostPort(host) ?? hostPort(host, 27017) ?? refuse("has a host that is no name or IP address"),
    );
  if (seeds.length > (srv ? 1 : MAX_MONGODB_HOSTS)) refuse("has too many hosts");
  if (FILE_OPTIONS.some((name) => options.has(name)))
    refuse("names a file; use the parameters ca, cert and key");
  const wanted = options.get("authmechanism")?.toUpperCase();
  const mechanism = wanted
    ? (MECHANISMS.find((one) => one === wanted) ??
      refuse(`has an authMechanism other than ${MECHANISMS.join(", ")}`))
    : undefined;
  const preference = options.get("readpreference")?.toLowerCase() ?? "primary";
  return {
    seeds,
    isSrv: Boolean(srv),
    username: username ? unescape(username) : undefined,
    password: unescape(password),
    mechanism,
    authSource: options.get("authsource"),
    database: database ? unescape(database) : "admin",
    tls: tlsIn(options) ?? Boolean(srv),
    checksCertificate: !isSet("tlsinsecure", "tlsallowinvalidcertificates", "sslinsecure"),
    readPreference:
      READ_PREFERENCES.find((one) => one.toLowerCase() === preference) ??
      refuse("has an unknown readPreference"),
    isDirect: isSet("directconnection") || options.get("connect") === "direct",
    loadBalanced: isSet("loadbalanced"),
  };
}
