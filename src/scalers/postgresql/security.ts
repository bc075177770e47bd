import type { Authorizer } from "../../identity/authorizer.ts";
import { azureBearer } from "../../identity/azure.ts";
import { checkRecipient, isOpenedToIdentity } from "../../identity/clouds.ts";
import { isListed } from "../../identity/parameters.ts";
import { spell } from "../../net/host-port.ts";
import type { Network, Route } from "../../net/network.ts";
import type { TlsSettings } from "../../net/trust.ts";
import type { Settings } from "../settings.ts";
import type { Credentials } from "../types.ts";
import type { Login } from "./connection-string.ts";

const AZURE_SERVICE = {
  name: "PostgreSQL",
  hosts: /\.postgres\.database\.(azure\.com|usgovcloudapi\.net|chinacloudapi\.cn)$/,
};

/** A login, with what the server must show before it gets the password. */
export interface Secured {
  login: Login;
  tls: TlsSettings | undefined;
  /** Gives the password, where that is a token. */
  identity?: Authorizer;
}

/**
 * `verify-ca`, and `require` with a CA, check the chain and not the name. Anyone can get a certificate from
 * a usual root for some name, so only the trigger's own CA counts then. Without one, the name is checked.
 */
export function secured(login: Login, settings: Settings, credentials: Credentials): Secured {
  const { sslMode } = login;
  if (sslMode === "disable") return { login, tls: undefined };
  if (isListed(credentials, "ca") && (sslMode === "verify-ca" || sslMode === "require")) {
    return { login, tls: { ...settings.tls(false), onlyCa: true } };
  }
  if (!sslMode.startsWith("verify")) return { login, tls: settings.tls(true) };
  return { login: { ...login, sslMode: "verify-full" }, tls: settings.tls(false) };
}

function routesOf({ login, tls }: Secured, network: Network): Route[] {
  const insistsOnTls = login.sslMode === "require" || login.sslMode.startsWith("verify");
  return login.addresses.map((address) =>
    network.route(new URL(`${insistsOnTls ? "https" : "http"}://${spell(address)}`), { tls }),
  );
}

/** Each of Azure's clouds takes only tokens for its own domain. */
export function azureScopeOf(host: string): string {
  const [, domain = "azure.com"] = AZURE_SERVICE.hosts.exec(host) ?? [];
  return `https://ossrdbms-aad.database.${domain === "azure.com" ? "windows.net" : domain}/.default`;
}

/** Unless an administrator allows the way as written, the server needs a usual root's certificate for its name. */
export function withAzureIdentity(written: Secured, credentials: Credentials, network: Network): Secured {
  const { login, tls } = written;
  const way: Secured = routesOf(written, network).every(isOpenedToIdentity)
    ? written
    : { login: { ...login, sslMode: "verify-full" }, tls: { cert: tls?.cert, key: tls?.key } };
  for (const route of routesOf(way, network)) checkRecipient("Azure", route, AZURE_SERVICE);
  return { ...way, identity: azureBearer(credentials, azureScopeOf(login.addresses[0]?.host ?? "")) };
}
