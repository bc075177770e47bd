import type { HttpRequest, Reply } from "../net/exchange.ts";

/** Credentials that must be fetched or computed for a request. */
export interface Authorizer {
  /** A digest of the identity. */
  readonly key: string;
  headers(request: HttpRequest): Promise<Record<string, string>>;
  /** The source turned the headers down. */
  refused(): void;
  /** For a source that says so otherwise than by a 401: its words, if this reply does. */
  refusalIn?(reply: Reply): string | undefined;
}

/** The bare bearer token, for a protocol other than HTTP. */
export async function tokenOf(authorizer: Authorizer): Promise<string> {
  const { authorization = "" } = await authorizer.headers({ method: "GET", path: "/", headers: {} });
  return authorization.replace("Bearer ", "");
}
