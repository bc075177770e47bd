// The addresses that an authentication object's own parameters name, as rules for the address guard.
import { ADDRESS_PARAMETERS, CONNECTION_PARAMETERS } from "../model/shared-credentials.ts";
import { elasticCloudOrigin } from "../net/host-port.ts";
import { parseRule } from "../net/rules.ts";

type Parameters = Readonly<Record<string, string>>;

const URL_PARTS = /^([a-z][a-z\d+]*):\/\/(?:[^/?#]*@)?([^/?#;]*)/i;

const split = (text = ""): string[] => text.split(",").map((item) => item.trim());

/** A host that has no port of its own takes the one at its place in the list, or the only one. */
function paired(hosts: readonly string[], ports: readonly string[]): string[] {
  return hosts.map((host, at) => {
    const port = ports[at] ?? ports[0];
    return port && !/[^:]:\d+$|\//.test(host) ? `${host}:${port}` : host;
  });
}

function inUrl(url: string): string[] {
  const [, scheme = "", hosts = ""] = URL_PARTS.exec(url) ?? [];
  if (/^https?$/i.test(scheme)) return [`${scheme}://${hosts}`];
  // MongoDB's SRV records may name any host beside the one that was looked up.
  return scheme.endsWith("+srv") ? [hosts.replace(/^[^.]*/, "*")] : split(hosts);
}

/** Azure's `Name=value;…`. */
function inAzureString(text: string): string[] {
  const setting = (name: string): string | undefined =>
    new RegExp(`(?:^|;)\\s*${name}\\s*=\\s*([^;\\s]+)`, "i").exec(text)?.[1];
  const [account, suffix = "core.windows.net"] = [setting("AccountName"), setting("EndpointSuffix")];
  const storage = ["Queue", "Blob"].map(
    (service) => setting(`${service}Endpoint`) ?? (account && `${account}.${service}.${suffix}`),
  );
  return [setting("Endpoint"), ...storage].flatMap((one) =>
    one?.includes("://") ? inUrl(one) : (one ?? []),
  );
}

function inConnectionString(text: string): string[] {
  // libpq takes its keywords between spaces, or in a URL's query.
  const keyword = (name: string): string[] =>
    split(new RegExp(`(?:^|[\\s?&])${name}\\s*=\\s*'?([^\\s'&]+)`).exec(text)?.[1]);
  const mysql = /(?:^|@)tcp[46]?\(([^()]*)\)\/[^/]*$/.exec(text)?.slice(1) ?? [];
  return [...inUrl(text), ...paired(keyword("host"), keyword("port")), ...mysql, ...inAzureString(text)];
}

export function namedAddresses(parameters: Parameters): string[] {
  const ports = split(parameters.port ?? parameters.ports);
  const named = Object.entries(parameters).flatMap(([name, value]) => {
    if (CONNECTION_PARAMETERS.test(name)) return inConnectionString(value);
    if (name === "datadogSite") return `https://api.${value}`;
    if (name === "datadogMetricsService") return `${value}.${parameters.datadogNamespace}`;
    if (name === "cloudID") return elasticCloudOrigin(value);
    if (!ADDRESS_PARAMETERS.test(name)) return [];
    if (value.includes("://")) return value.split(/,\s*(?=[a-z]+:\/\/)/).flatMap(inUrl);
    return name.startsWith("host") ? paired(split(value), ports) : split(value);
  });
  return [...new Set(named.filter((rule) => parseRule(rule)))];
}
