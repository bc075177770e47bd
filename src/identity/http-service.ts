import { beforeDeadline } from "../net/deadline.ts";
import { digest } from "../net/digest.ts";
import { badReply, failureKind, SourceError, unusable } from "../net/errors.ts";
import type { HttpRequest, Reply } from "../net/exchange.ts";
import { parseJson } from "../net/json.ts";
import type { Network, Route } from "../net/network.ts";
import type { Authorizer } from "./authorizer.ts";

/** A service's own account of a failed request, in words that are safe to show. */
export type Complaint = Partial<Pick<SourceError, "kind">> & { detail?: string | undefined };

const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

/** An HTTP API that we are signed in to. Each request is signed as it is sent, and none while the API asks for rest. */
export class HttpService {
  /** A digest of the origin and the identity. */
  readonly key: string;
  readonly origin: string;
  readonly network: Network;
  readonly #route: Route;
  readonly #authorizer: Authorizer;
  readonly #complaintIn: (reply: Reply) => Complaint;

  constructor(
    network: Network,
    route: Route,
    authorizer: Authorizer,
    complaintIn: (reply: Reply) => Complaint = () => ({}),
  ) {
    this.key = digest(route.key, authorizer.key);
    this.origin = route.origin;
    this.network = network;
    this.#route = route;
    this.#authorizer = authorizer;
    this.#complaintIn = complaintIn;
  }

  /** A reply with the status 200, or 304 if it was asked for. Anything else rejects with a `SourceError`. */
  async send(unsigned: HttpRequest, signal: AbortSignal): Promise<Reply> {
    const { rateLimits } = this.network;
    rateLimits.check(this.key, this.origin);
    const issuer = `the issuer of credentials for ${this.origin}`;
    const added = await beforeDeadline(this.#authorizer.headers(unsigned), signal, issuer);
    const headers = { "user-agent": "upbeat", ...unsigned.headers, ...added };
    if (!Object.values(headers).every((value) => HEADER_VALUE.test(value))) {
      unusable("a credential holds a character that HTTP forbids; correct it");
    }
    const reply = await this.network.request(this.#route, { ...unsigned, headers }, signal);
    const { status } = reply;
    const rests = rateLimits.note(this.key, reply);
    if (status === 200 || (status === 304 && "if-none-match" in headers)) return reply;
    if (rests && status < 500) rateLimits.check(this.key, this.origin);
    const { kind = failureKind(status), detail } = this.#complaintIn(reply);
    if (kind === "unauthorized") this.#authorizer.refused();
    throw new SourceError(kind, `${this.origin} answered ${status}${detail ? `: ${detail}` : ""}`, status);
  }

  /** The JSON at a path, which may have a query string. */
  async get(path: string, signal: AbortSignal): Promise<unknown> {
    const headers = { accept: "application/json" };
    return this.documentIn(await this.send({ method: "GET", path, headers }, signal));
  }

  async post(path: string, body: unknown, signal: AbortSignal, more = {}): Promise<unknown> {
    const headers = { accept: "application/json", "content-type": "application/json", ...more };
    return this.documentIn(
      await this.send({ method: "POST", path, headers, body: JSON.stringify(body) }, signal),
    );
  }

  documentIn({ body }: Reply, mostValues?: number): unknown {
    const document = parseJson(body, mostValues);
    if (document !== undefined) return document;
    badReply(`the reply of ${this.origin} is not JSON; check the address`);
  }
}

/** For credentials that need no issuer. `identity` is all that `headers` depends on, besides the request. */
export function localAuthorizer(
  identity: readonly unknown[],
  headers: (request: HttpRequest) => Record<string, string>,
): Authorizer {
  return { key: digest(identity), headers: (request) => Promise.resolve(headers(request)), refused() {} };
}

export function headerAuthorizer(headers: Record<string, string>): Authorizer {
  return localAuthorizer([headers], () => headers);
}

/** For an API whose replies may quote a secret, so that only our own advice for each status is shown. */
export function adviceByStatus(advice: Partial<Record<number, string>>): (reply: Reply) => Complaint {
  return ({ status }) => ({ detail: advice[status] });
}

/** The path of an address, ready for more segments. */
export function basePath({ pathname }: URL): string {
  return pathname.replace(/(?<!\/)\/+$/, "");
}
