import { unescape } from "node:querystring";
import type { Authorizer } from "../identity/authorizer.ts";
import { isListed, requireParameter } from "../identity/parameters.ts";
import { unusable } from "../net/errors.ts";
import type { Network } from "../net/network.ts";
import { contextWithKeyPair, type TlsSettings } from "../net/trust.ts";
import { splitList } from "./fields.ts";
import { modesProblem, type HttpConfig } from "./http-fields.ts";
import { MAX_TOKEN_LENGTH, oauthAuthorizer } from "../identity/oauth.ts";
import type { Credentials } from "./types.ts";

/** What `authenticate` reads for any trigger. */
export const HTTP_PARAMETERS =
  splitList(`authModes, authMode, bearerToken, token, username, password, ca, cert, key,
  customAuthHeader, customAuthValue, oauthTokenURI, clientID, clientSecret, scopes, scope, endpointParams`);

// The parameters that become part of a request.
const SENT =
  /^((bearerT|t)oken|username|password|customAuth(Header|Value)|apiKey|keyParamName|oauthTokenURI|client(ID|Secret)|scopes?|endpointParams)$/;

export interface Authentication {
  modes: readonly string[];
  headers: Record<string, string>;
  query: Record<string, string>;
  tls: TlsSettings;
  authorizer?: Authorizer;
}

export function basicHeader(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** The header for a user and a password within an address. */
export function loginIn({ username, password }: URL): Record<string, string> {
  return username || password ? { authorization: basicHeader(unescape(username), unescape(password)) } : {};
}

/** The metadata's, or else those among the parameters. */
export function modesOf(config: HttpConfig, credentials: Credentials): readonly string[] {
  if (config.authModes?.length) return config.authModes;
  if (!isListed(credentials, "authModes", "authMode")) return [];
  return splitList(requireParameter(credentials, "the trigger", "authModes", "authMode"));
}

/** What the trigger's `authModes` add to each request. */
export function authenticate(
  config: HttpConfig,
  credentials: Credentials,
  network: Network,
  sendsApiKey: boolean,
): Authentication {
  const { parameters } = credentials;
  const modes = modesOf(config, credentials);
  const problem = modesProblem(modes);
  if (problem) unusable(`authModes ${problem}`);
  const long = Object.keys(parameters).find(
    (name) => SENT.test(name) && (parameters[name]?.length ?? 0) > MAX_TOKEN_LENGTH,
  );
  if (long) unusable(`the parameter ${long} is over ${MAX_TOKEN_LENGTH} characters long; check its key`);
  const need = (mode: string, ...names: string[]): string =>
    requireParameter(credentials, `the ${mode} mode`, ...names);
  const result: Authentication = {
    modes,
    headers: {},
    query: {},
    tls: { ca: parameters.ca, unsafeSsl: config.unsafeSsl },
  };
  const { headers, query, tls } = result;

  if (modes.includes("tls")) {
    tls.cert = need("tls", "cert");
    tls.key = need("tls", "key");
    contextWithKeyPair(tls);
  }
  if (modes.includes("custom")) {
    headers[need("custom", "customAuthHeader").toLowerCase()] = need("custom", "customAuthValue");
  }
  if (modes.includes("apiKey") && sendsApiKey) {
    const key = config.apiKey ?? need("apiKey", "apiKey");
    const name = config.keyParamName ?? parameters.keyParamName;
    const method = config.method ?? parameters.method ?? "header";
    if (method === "query") query[name ?? "api_key"] = key;
    else if (method === "header") headers[name?.toLowerCase() ?? "x-api-key"] = key;
    else unusable("the parameter method must be header or query");
  }
  if (modes.includes("bearer")) headers.authorization = `Bearer ${need("bearer", "bearerToken", "token")}`;
  if (modes.includes("basic")) {
    headers.authorization = basicHeader(need("basic", "username"), parameters.password ?? "");
  }
  if (modes.includes("oauth")) {
    const client = {
      tokenUrl: need("oauth", "oauthTokenURI"),
      id: need("oauth", "clientID"),
      secret: parameters.clientSecret,
      scopes: splitList(parameters.scopes ?? parameters.scope ?? ""),
      extra: parameters.endpointParams,
    };
    result.authorizer = oauthAuthorizer(client, tls, network);
  }
  return result;
}
