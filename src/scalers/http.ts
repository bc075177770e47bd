import { beforeDeadline } from "../net/deadline.ts";
import { digest } from "../net/digest.ts";
import { failureKind, SourceError, unusable } from "../net/errors.ts";
import type { HttpRequest, Reply } from "../net/exchange.ts";
import type { Network, Route } from "../net/network.ts";
import { excerpt } from "../net/excerpt.ts";
import type { Authorizer } from "../identity/authorizer.ts";
import { authenticate, loginIn } from "./http-auth.ts";
import { DEFAULT_TIMEOUT_MS, headerBytes, isValidHeader, type HttpConfig } from "./http-fields.ts";
import { FORM } from "../identity/oauth.ts";
import type { Credentials } from "./types.ts";

// These describe the connection, so they are not the trigger's to set.
const RESERVED_HEADERS =
  /^(host|connection|keep-alive|content-length|transfer-encoding|upgrade|expect|proxy-authorization)$/;
const PUBLIC_PARAMETERS = /^(authModes?|method|keyParamName|customAuthHeader|awsRegion|scopes?)$/;
/** A shorter header value, such as a tenant's name, is taken for no secret. */
const SECRET_HEADER_LENGTH = 8;

export interface HttpCall {
  /** With the query string. A user and password in it are sent as basic authentication. */
  url: URL;
  /** Those of the authentication override these. */
  headers?: Readonly<Record<string, string>> | undefined;
  /** A form-encoded body, which makes the request a POST. */
  form?: string | undefined;
  sendsApiKey?: boolean;
  /** Asked only when no mode is set. */
  otherwise?: (route: Route) => Authorizer | undefined;
  /** The source's own account of a failure, if it is of a kind that may be repeated. */
  errorText?: (body: string, head: Omit<Reply, "body">) => string | undefined;
}

/** One prepared, authenticated request. Its `key`, `origin` and `timeoutMs` suit a `Source`. */
export class HttpEndpoint {
  readonly key: string;
  readonly origin: string;
  readonly timeoutMs: number;
  readonly #network: Network;
  readonly #route: Route;
  readonly #request: HttpRequest;
  readonly #authorizer: Authorizer | undefined;
  readonly #credentials: Credentials;
  readonly #errorText: HttpCall["errorText"];

  /** Does no I/O; throws a `SourceError` if the credentials will not do. */
  constructor(call: HttpCall, config: HttpConfig, credentials: Credentials, network: Network) {
    const auth = authenticate(config, credentials, network, call.sendsApiKey ?? false);
    const url = new URL(call.url);
    for (const [name, value] of Object.entries(auth.query)) url.searchParams.set(name, value);
    this.#network = network;
    this.#credentials = credentials;
    this.#errorText = call.errorText;
    this.#route = network.route(url, { tls: auth.tls, allowedSources: credentials.allowedSources });
    this.#authorizer = auth.modes.length > 0 ? auth.authorizer : call.otherwise?.(this.#route);
    this.#request = {
      method: call.form === undefined ? "GET" : "POST",
      path: url.pathname + url.search,
      headers: mergeHeaders(
        { "user-agent": "upbeat" },
        loginIn(url),
        call.headers ?? {},
        auth.headers,
        call.form === undefined ? {} : { "content-type": FORM },
      ),
      body: call.form,
    };
    this.origin = url.origin;
    this.timeoutMs = config.timeout || DEFAULT_TIMEOUT_MS;
    this.key = digest(this.#route.key, this.#request, this.#authorizer?.key, this.timeoutMs);
  }

  /** A reply with a 2xx status. Anything else rejects with a `SourceError`. */
  async send(signal: AbortSignal): Promise<Reply> {
    let request = this.#request;
    try {
      if (this.#authorizer) {
        const what = `the issuer of credentials for ${this.origin}`;
        const added = await beforeDeadline(this.#authorizer.headers(request), signal, what);
        request = { ...request, headers: { ...request.headers, ...added } };
      }
      const reply = await this.#network.request(this.#route, request, signal);
      const { status } = reply;
      const refusal = this.#authorizer?.refusalIn?.(reply);
      const said = refusal || this.#errorText?.(reply.body, reply);
      if (status < 300 && said === undefined) return reply;
      if (status === 401 || refusal !== undefined) this.#authorizer?.refused();
      const detail = said === undefined ? "" : `: ${excerpt(said, secretsOf(request, this.#credentials))}`;
      throw new SourceError(failureKind(status), `${this.origin} answered ${status}${detail}`, status);
    } catch (error) {
      throw error instanceof SourceError ? blameMissing(error, this.#credentials) : error;
    }
  }
}

function mergeHeaders(...layers: Readonly<Record<string, string>>[]): Record<string, string> {
  const merged = new Map<string, string>();
  for (const [name, value] of layers.flatMap((layer) => Object.entries(layer))) {
    if (!isValidHeader(name, value)) {
      unusable(
        "a header's name or value holds a line break or another character that HTTP forbids; correct the parameter",
      );
    }
    if (!RESERVED_HEADERS.test(name.toLowerCase())) merged.set(name.toLowerCase(), headerBytes(value));
  }
  return Object.fromEntries([...merged].sort(([a], [b]) => (a < b ? -1 : 1)));
}

function secretsOf({ headers }: HttpRequest, { parameters, environment }: Credentials): string[] {
  const [scheme, token = ""] = headers.authorization?.split(" ") ?? [];
  return [
    ...Object.entries(parameters).flatMap(([name, value]) => (PUBLIC_PARAMETERS.test(name) ? [] : value)),
    ...Object.values(environment),
    ...Object.values(headers).filter((value) => value.length >= SECRET_HEADER_LENGTH),
    token,
    scheme === "Basic"
      ? Buffer.from(token, "base64")
          .toString()
          .replace(/^[^:]*:/, "")
      : "",
  ];
}

/** An optional parameter, such as `password` or `ca`, shows that it was needed only when a request fails. */
function blameMissing(error: SourceError, { missing = {} }: Credentials): SourceError {
  const refused = error.status === 401 || error.status === 403 || error.kind === "credentials";
  const suspects = Object.keys(missing).filter((name) =>
    name === "ca" ? error.errorCode === "untrusted" : refused,
  );
  if (suspects.length === 0) return error;
  const causes = suspects.slice(0, 3).map((name) => `The parameter ${name} has no value: ${missing[name]}`);
  // A 401 stays one, so that the credentials are read again at once.
  return new SourceError(
    error.status === 401 ? error.kind : "credentials",
    [error.message, ...causes].join(". "),
    error.status,
  );
}
