import { digest } from "../net/digest.ts";
import { failureKind, SourceError, unusable } from "../net/errors.ts";
import type { Reply } from "../net/exchange.ts";
import { fieldsOf, parseJson } from "../net/json.ts";
import type { Network, RouteOptions } from "../net/network.ts";
import { Tokens, type Issued } from "../net/tokens.ts";
import type { TlsSettings } from "../net/trust.ts";
import type { Authorizer } from "./authorizer.ts";

export const FORM = "application/x-www-form-urlencoded";
export const MAX_TOKEN_LENGTH = 32_768;
const ASSUMED_LIFETIME_SECONDS = 3600;
// The codes of RFC 6749, section 5.2. No other text of a refusal is repeated.
const ERROR_CODE = /^(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type)$/;

const tokens = new Tokens<string>();

export interface OauthClient {
  tokenUrl: string;
  id: string;
  secret: string | undefined;
  scopes: readonly string[];
  /** Form-encoded. */
  extra: string | undefined;
}

/** Sends a bearer token, which all triggers with the same key share. */
export function bearerAuthorizer(
  key: string,
  issuer: string,
  fetch: (signal: AbortSignal) => Promise<Issued<string>>,
): Authorizer {
  return {
    key,
    headers: async () => ({ authorization: `Bearer ${await tokens.get(key, issuer, fetch)}` }),
    refused: () => tokens.refused(key),
  };
}

export function tokenEndpoint(address: string, name: string): URL {
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return new URL(address);
  unusable(`${name} must be an address that starts with https:// or http://`);
}

export function readToken({ status, body }: Reply, origin: string): Issued<string> {
  const { access_token: value, expires_in: seconds, error } = fieldsOf(parseJson(body));
  const issuer = `the token endpoint ${origin}`;
  if (status >= 500 || status === 429) {
    throw new SourceError(failureKind(status), `${issuer} answered ${status}`, status);
  }
  if (status >= 300) {
    const code = typeof error === "string" && ERROR_CODE.test(error) ? ` (${error})` : "";
    throw new SourceError(
      "credentials",
      `${issuer} answered ${status}${code}; check the client's credentials and scopes`,
      status,
    );
  }
  if (typeof value !== "string" || value.length > MAX_TOKEN_LENGTH || !/^[\x20-\x7e]+$/.test(value)) {
    unusable(`${issuer} sent no usable access_token; check its address`);
  }
  return { value, lifetimeMs: (Number(seconds) > 0 ? Number(seconds) : ASSUMED_LIFETIME_SECONDS) * 1000 };
}

/** The client-credentials grant. It is made here, not by a library, so that it passes the address guard. */
export function oauthAuthorizer(
  client: OauthClient,
  tls: TlsSettings,
  network: Network,
  way: Omit<RouteOptions, "tls"> = {},
): Authorizer {
  const url = tokenEndpoint(client.tokenUrl, "the OAuth token URL");
  // A trigger's author must not be able to weaken the way that someone else's client secret travels.
  const route = network.route(url, { ...way, tls: { ...tls, unsafeSsl: false } });

  function ask(inHeader: boolean, signal: AbortSignal): Promise<Reply> {
    const form = new URLSearchParams(client.extra);
    if (!form.has("grant_type")) form.set("grant_type", "client_credentials");
    if (client.scopes.length > 0) form.set("scope", client.scopes.join(" "));
    const headers: Record<string, string> = { "content-type": FORM, accept: "application/json" };
    if (inHeader) {
      const pair = [client.id, client.secret ?? ""].map(encodeURIComponent).join(":");
      headers.authorization = `Basic ${btoa(pair)}`;
    } else {
      form.set("client_id", client.id);
      if (client.secret) form.set("client_secret", client.secret);
    }
    const path = url.pathname + url.search;
    return network.request(route, { method: "POST", path, headers, body: form.toString() }, signal);
  }

  return bearerAuthorizer(digest(client, route.key), `the token endpoint ${url.origin}`, async (signal) => {
    const reply = await ask(true, signal);
    // Servers differ in where they want the client's secret, and nothing in a manifest says which.
    return readToken([400, 401, 403].includes(reply.status) ? await ask(false, signal) : reply, url.origin);
  });
}
