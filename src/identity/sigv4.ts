import { createHash, createHmac, type BinaryLike } from "node:crypto";
import { parse } from "node:querystring";
import { SignatureV4 } from "@smithy/signature-v4";
import type { HttpRequest } from "../net/exchange.ts";

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

export interface Signing {
  credentials: AwsKeys;
  region: string;
  service: string;
  date: Date;
}

/** Node's SHA-256 in the shape that the signer asks for. */
class Sha256 {
  readonly #hash;

  constructor(secret?: unknown) {
    this.#hash = secret ? createHmac("sha256", secret as BinaryLike) : createHash("sha256");
  }

  update(data: unknown): void {
    this.#hash.update(data as BinaryLike);
  }

  digest(): Promise<Uint8Array> {
    return Promise.resolve(this.#hash.digest());
  }
}

/** The request's headers with its signature added. */
export async function sign(
  origin: string,
  { method, path, headers, body }: HttpRequest,
  { date, ...scope }: Signing,
): Promise<Record<string, string>> {
  const { protocol, host, hostname, pathname, search } = new URL(origin + path);
  const query = parse(search.slice(1)) as Record<string, string | string[]>;
  const signer = new SignatureV4({ ...scope, sha256: Sha256, applyChecksum: false });
  const request = { method, protocol, hostname, path: pathname, query, headers: { ...headers, host }, body };
  return (await signer.sign(request, { signingDate: date })).headers;
}

/** An address that carries its own signature for a GET. */
export async function presign(url: URL, expiresIn: number, { date, ...scope }: Signing): Promise<URL> {
  const { protocol, host, hostname, pathname: path, searchParams } = url;
  const request = {
    method: "GET",
    protocol,
    hostname,
    path,
    query: Object.fromEntries(searchParams),
    headers: { host },
  };
  const { query } = await new SignatureV4({ ...scope, sha256: Sha256 }).presign(request, {
    signingDate: date,
    expiresIn,
  });
  return new URL(`?${new URLSearchParams(query as Record<string, string>).toString()}`, url);
}
