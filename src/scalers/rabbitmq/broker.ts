import { unescape } from "node:querystring";
import type { TlsSettings } from "../../net/trust.ts";
import { Settings } from "../settings.ts";
import type { Credentials } from "../types.ts";
import type { Config } from "./fields.ts";
import { hostIn, type Host } from "./host.ts";
import { unusable } from "../../net/errors.ts";

/** Where a trigger's broker is and who we are to it, from the metadata, the parameters and the variables. */
export interface Broker extends Host {
  /** Absent if the URL decides. */
  vhost: string | undefined;
  login: { username: string; password: string } | undefined;
  /** Whether the login was given apart from the URL. */
  hasOwnLogin: boolean;
  tls: TlsSettings;
}

function ownLogin(settings: Settings): Broker["login"] {
  const [username, password] = ["username", "password"].map((key) =>
    settings.optional(["parameters", "environment"], key),
  );
  if (username && password) return { username, password };
  return (username ?? password) ? unusable("username and password go together; add the other") : undefined;
}

export function brokerOf(config: Config, credentials: Credentials): Broker {
  const { parameters } = credentials;
  const settings = new Settings(config, credentials);
  const host = hostIn(settings.required(["metadata", "parameters", "environment"], "host"));
  const { protocol, url } = typeof host === "string" ? unusable(`host ${host}`) : host;
  if (!["auto", protocol].includes(config.protocol ?? parameters.protocol ?? "auto")) {
    unusable(`protocol must be auto or ${protocol}, since host is an ${protocol} URL`);
  }
  const { tls = "disable", ca } = parameters;
  if (tls !== "enable" && tls !== "disable") unusable("the parameter tls must be enable or disable");
  if (tls === "enable" && url.protocol === `${protocol}:`) {
    unusable(
      `the parameter tls is enable, but host would send the login in the clear; use ${protocol}s:// or remove tls`,
    );
  }
  const own = ownLogin(settings);
  const inUrl = { username: unescape(url.username), password: unescape(url.password) };
  return {
    protocol,
    url,
    vhost: settings.optional(["metadata", "parameters"], "vhostName"),
    login: own ?? (inUrl.username || inUrl.password ? inUrl : undefined),
    hasOwnLogin: own !== undefined,
    tls: tls === "enable" ? settings.tls(config.unsafeSsl) : { ca, unsafeSsl: config.unsafeSsl },
  };
}
