import { beforeDeadline } from "../../net/deadline.ts";
import { digest } from "../../net/digest.ts";
import { failureKind, SourceError } from "../../net/errors.ts";
import type { HttpRequest, Reply } from "../../net/exchange.ts";
import type { Network, Route } from "../../net/network.ts";
import type { Authorizer } from "../../identity/authorizer.ts";
import { isValidHeader } from "../http-fields.ts";

/** A service's own account of a failed request, in words that are safe to show. */
export type Complaint = Partial<Pick<SourceError, "kind">> & { detail?: string | undefined };

/** An HTTP API whose requests differ from read to read, so that each is signed as it is sent. */
export class HttpService {
  /** A digest of the origin and the identity. */
  readonly key: string;
  readonly origin: string;
  readonly #network: Network;
  readonly #route: Route;
  readonly #authorizer: Authorizer;
  readonly #complaintIn: (reply: Reply) => Complaint;

  constructor(
    network: Network,
    route: Route,
    authorizer: Authorizer,
    complaintIn: (reply: Reply) => Complaint,
  ) {
    this.key = digest(route.key, authorizer.key);
    this.origin = route.origin;
    this.#network = network;
    this.#route = route;
    this.#authorizer = authorizer;
    this.#complaintIn = complaintIn;
  }

  /** A reply with the status 200. Anything else rejects with a `SourceError`. */
  async send(unsigned: HttpRequest, signal: AbortSignal): Promise<Reply> {
    const issuer = `the issuer of credentials for ${this.origin}`;
    const added = await beforeDeadline(this.#authorizer.headers(unsigned), signal, issuer);
    if (!Object.entries(added).every(([name, value]) => isValidHeader(name, value))) {
      throw new SourceError("credentials", "a credential holds a character that HTTP forbids; correct it");
    }
    const headers = { "user-agent": "upbeat", ...unsigned.headers, ...added };
    const reply = await this.#network.request(this.#route, { ...unsigned, headers }, signal);
    const { status } = reply;
    if (status === 200) return reply;
    const { kind = failureKind(status), detail } = this.#complaintIn(reply);
    if (kind === "unauthorized") this.#authorizer.refused();
    throw new SourceError(kind, `${this.origin} answered ${status}${detail ? `: ${detail}` : ""}`, status);
  }
}

/** For credentials that need no issuer. `identity` is all that `headers` depends on, besides the request. */
export function localAuthorizer(
  identity: readonly unknown[],
  headers: (request: HttpRequest) => Record<string, string>,
): Authorizer {
  return { key: digest(identity), headers: (request) => Promise.resolve(headers(request)), refused() {} };
}
