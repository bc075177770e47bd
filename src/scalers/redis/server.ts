import type { Problem } from "../../model/problem.ts";
import type { Sample } from "../../model/result.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import { hostPort, parseHostPort, spell, type HostPort } from "../../net/host-port.ts";
import type { Network } from "../../net/network.ts";
import type { TlsSettings } from "../../net/trust.ts";
import { flag, problemAt, splitList, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { fromEnv, Settings, TLS_PARAMETERS, type Place } from "../settings.ts";
import type { Credentials, ParseContext, Source } from "../types.ts";
import { cluster, sentinel, single, type Topology, type Work } from "./topology.ts";

export const MAX_REDIS_ADDRESSES = 100;

export type Mode = "single" | "cluster" | "sentinel";

/** The keys of every Redis trigger. All but the last three may also be authentication parameters. */
export const SERVER_FIELDS = {
  address: {
    kind: "string",
    aliases: ["addresses"],
    description: "`host:port`, or a list: of a cluster's nodes, or of the sentinels.",
  },
  addressFromEnv: { ...fromEnv("address"), aliases: ["addressesFromEnv"] },
  host: { kind: "string", aliases: ["hosts"], description: "A host or a list, paired with the ports." },
  hostFromEnv: { ...fromEnv("host"), aliases: ["hostsFromEnv"] },
  port: { kind: "string", aliases: ["ports"], description: "One port for each host." },
  portFromEnv: { ...fromEnv("port"), aliases: ["portsFromEnv"] },
  username: { kind: "string", description: "An ACL user; the default user if absent." },
  usernameFromEnv: fromEnv("username"),
  password: { kind: "string", description: "Better kept in a Secret." },
  passwordFromEnv: fromEnv("password"),
  sentinelMaster: { kind: "string", description: "The master's name; the sentinel types need it." },
  sentinelMasterFromEnv: fromEnv("sentinelMaster"),
  sentinelUsername: { kind: "string", description: "The user at the sentinels." },
  sentinelUsernameFromEnv: fromEnv("sentinelUsername"),
  sentinelPassword: { kind: "string", description: "The password at the sentinels." },
  sentinelPasswordFromEnv: fromEnv("sentinelPassword"),
  databaseIndex: { kind: "integer", default: "0", description: "The database; a cluster ignores it." },
  enableTLS: { kind: "boolean", description: "Use TLS. Give either this or the parameter `tls`." },
  unsafeSsl: flag("Accept any server certificate."),
} as const satisfies Fields;

export const SERVER_PARAMETERS = [
  ...splitList("address, addresses, host, hosts, port, ports, username, password, tls"),
  ...splitList("sentinelMaster, sentinelUsername, sentinelPassword"),
  ...TLS_PARAMETERS,
];

export type ServerConfig = ConfigOf<typeof SERVER_FIELDS>;

// KEDA's order of precedence differs from key to key.
const PARAMETER_FIRST: readonly Place[] = ["metadata", "parameters", "environment"];
const VARIABLE_FIRST: readonly Place[] = ["metadata", "environment", "parameters"];

/** The addresses, or their fault as it continues "address …". It repeats none: a URL can hold a password. */
function addressesOf(settings: Settings): HostPort[] | string {
  const list = (places: readonly Place[], ...keys: string[]): string[] =>
    splitList(settings.get(places, ...keys) ?? "");
  const [hosts, ports] = [list(VARIABLE_FIRST, "host", "hosts"), list(VARIABLE_FIRST, "port", "ports")];
  if (hosts.length > 0 && ports.length > 0 && hosts.length !== ports.length) {
    return `needs as many ports as hosts, not ${ports.length} for ${hosts.length}`;
  }
  const all = [
    ...list(PARAMETER_FIRST, "address", "addresses").map(parseHostPort),
    ...(ports.length > 0 ? hosts : []).map((host, at) => hostPort(host, ports[at] ?? "")),
  ];
  if (all.length > MAX_REDIS_ADDRESSES) return `lists over ${MAX_REDIS_ADDRESSES} servers; name fewer`;
  if (all.every((address) => address !== undefined)) return all;
  return "must be a host and a port, such as redis.shop:6379, with no redis:// before it";
}

export function serverProblems(mode: Mode, config: ServerConfig, context: ParseContext): Problem[] {
  const problems: Problem[] = [];
  const refuse = (key: string, message: string): void => void problems.push(problemAt("error", key, message));
  const addresses = addressesOf(new Settings(config, { parameters: {}, environment: {} }));
  const mayComeLater = (pattern: RegExp): boolean =>
    context.hasAuthentication || Object.keys(config).some((key) => pattern.test(key));
  if (typeof addresses === "string") refuse("address", addresses);
  else if (addresses.length === 0 && !mayComeLater(/^(address|host|port)FromEnv$/)) {
    refuse("address", "is required, or else host and port; add it to the metadata");
  }
  if (mode === "sentinel" && !mayComeLater(/^sentinelMaster/)) {
    refuse("sentinelMaster", "is required; add it to the metadata");
  }
  if (config.databaseIndex < 0) refuse("databaseIndex", "must be 0 or more");
  return problems;
}

function tlsOf({ enableTLS, unsafeSsl }: ServerConfig, settings: Settings): TlsSettings | undefined {
  const parameter = settings.get(["parameters"], "tls");
  // A Secret that has gone missing must not turn TLS off.
  if (enableTLS === undefined && settings.whyMissing("tls")) throw settings.lacking("tls", "tls");
  if (parameter && enableTLS !== undefined) {
    unusable("both enableTLS and the parameter tls are set; remove one");
  }
  if (parameter && parameter !== "enable" && parameter !== "disable") {
    unusable("the parameter tls must be enable or disable");
  }
  return enableTLS || parameter === "enable" ? settings.tls(unsafeSsl) : undefined;
}

function topologyOf(
  mode: Mode,
  config: ServerConfig,
  settings: Settings,
  { allowedSources }: Credentials,
  { connections }: Network,
): { topology: Topology; origin: string; identity: unknown } {
  const addresses = addressesOf(settings);
  if (typeof addresses === "string") unusable(`the address ${addresses}`);
  const [first] = addresses;
  if (!first) throw settings.lacking("an address", "address", "addresses", "host", "hosts", "port", "ports");
  const origin = `redis://${spell(first)}`;
  const rules = { tls: tlsOf(config, settings), allowedSources };
  const login = {
    ...rules,
    username: settings.get(VARIABLE_FIRST, "username"),
    password: settings.get(VARIABLE_FIRST, "password"),
    database: mode === "cluster" ? 0 : config.databaseIndex,
  };
  if (mode === "single")
    return { topology: single(connections, first, login), origin, identity: [first, login] };
  if (mode === "cluster") {
    return { topology: cluster(connections, addresses, login), origin, identity: [addresses, login] };
  }
  const masterName = settings.get(PARAMETER_FIRST, "sentinelMaster");
  if (!masterName) throw settings.lacking("sentinelMaster", "sentinelMaster");
  const [username, password] = ["Username", "Password"].map((key) =>
    settings.get(PARAMETER_FIRST, `sentinel${key}`),
  );
  const sentinels = { addresses, masterName, login: { ...rules, username, password } };
  return { topology: sentinel(connections, sentinels, login), origin, identity: [sentinels, login] };
}

/** `question` is all that `work` depends on. */
export function redisSource(
  mode: Mode,
  config: ServerConfig,
  credentials: Credentials,
  network: Network,
  { question, work }: { question: readonly unknown[]; work: Work<Sample> },
): Source {
  const settings = new Settings(config, credentials);
  const { topology, origin, identity } = topologyOf(mode, config, settings, credentials, network);
  return {
    key: digest("redis", mode, identity, question),
    origin,
    timeoutMs: DEFAULT_TIMEOUT_MS,
    read: (signal) =>
      topology.run(signal, work).catch((error: unknown) => {
        throw settings.blame(error, "password", "username", "sentinelPassword", "sentinelUsername");
      }),
    retain: (signal) => topology.retain(signal),
  };
}
