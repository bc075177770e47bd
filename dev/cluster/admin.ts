import { Pool } from "undici";
import { ApiError, hasCode } from "../../src/kube/errors.ts";
import type { Method } from "../../src/kube/types.ts";

export interface Reply<T> {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** Parsed if it is JSON. */
  body: T;
}

export type Headers = Record<string, string>;

/** A plain client of kube-apiserver that shows refusals and warnings as they are. */
export class AdminClient {
  readonly #pool: Pool;
  readonly #token: string;

  constructor(server: string, ca: string, token: string) {
    this.#pool = new Pool(server, { connect: { ca }, headersTimeout: 70_000 });
    this.#token = token;
  }

  /** Any status is an answer. A PATCH is a JSON merge patch unless `headers` name another content type. */
  async send<T>(method: Method, path: string, body?: unknown, headers: Headers = {}): Promise<Reply<T>> {
    const reply = await this.#pool.request({
      method,
      path,
      body: body === undefined ? null : JSON.stringify(body),
      headers: {
        authorization: `Bearer ${this.#token}`,
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
        ...headers,
      },
    });
    const isJson = String(reply.headers["content-type"]).includes("json");
    const content = await (isJson ? reply.body.json() : reply.body.text());
    return { status: reply.statusCode, headers: reply.headers, body: content as T };
  }

  /** The body of a success; anything else throws an `ApiError`. */
  async api<T>(method: Method, path: string, body?: unknown, headers?: Headers): Promise<T> {
    const reply = await this.send<T>(method, path, body, headers);
    if (reply.status < 300) return reply.body;
    const reason = (reply.body as { message?: string }).message ?? String(reply.body);
    throw new ApiError(reply.status, `${method} ${path}: ${reply.status} ${reason}`);
  }

  /** A GET for which 404 is an answer. */
  find<T>(path: string): Promise<T | undefined> {
    return this.api<T>("GET", path).catch((error: unknown) => {
      if (hasCode(error, 404)) return undefined;
      throw error;
    });
  }

  async list<T>(path: string): Promise<T[]> {
    return (await this.api<{ items: T[] }>("GET", path)).items;
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}
